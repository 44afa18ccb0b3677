import contextlib
import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lm import grammar
from asr.lm.files import load_lm, save_lm
from asr.lm.grammar import phrase_lm
from asr.lm.jsgf import read_jsgf
from tests.lm.oracles import distribution, language


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("grammar") / "main.gram"


def load(path, rules):
    path.write_text(f"#JSGF V1.0;\ngrammar main;\n{rules}", "utf-8")
    return load_lm(path)


def combine(parts):
    """Pairs of the same expression in JSGF and as a regular expression."""
    forms = st.sampled_from(
        [
            ("{} {}", "{}{}"),
            ("({} | {})", "(?:{}|{})"),
            ("(/3/ {} | /1/ {})", "(?:{}|{})"),
            ("[{}]", "(?:{})?"),
            ("({})*", "(?:{})*"),
            ("({})+", "(?:{})+"),
        ]
    )
    return st.builds(lambda f, x, y: [f[i].format(x[i], y[i]) for i in (0, 1)], forms, parts, parts)


atoms = st.sampled_from([("a", "a"), ("b", "b"), ("c", "c"), ("<NULL>", ""), ("[a <VOID>]", "")])


@settings(max_examples=150)
@given(st.recursive(atoms, combine, max_leaves=10))
def test_a_grammar_has_the_language_of_its_regular_expression(path, expression):
    lm = load(path, f"public <s> = {expression[0]};")
    sentences = (words for n in range(5) for words in product("abc", repeat=n))
    assert set(language(lm, 4)) == {
        " ".join(s) for s in sentences if re.fullmatch(expression[1], "".join(s))
    }
    sums = sorted(distribution(lm, state).sum() for state in range(len(lm.automaton.backoff_state)))
    assert sums == pytest.approx([0] + [1] * (len(sums) - 1), abs=1e-5)  # nothing follows the end


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("public <s> = (a)+ b | c;", {"c": 0.5, "a b": 0.25, "a a b": 0.125}),
        ("public <s> = /3/ a b | /1f/ A c | /0/ d;", {"a b": 0.75, "a c": 0.25}),
        ("public <s> = a | a <t>; <t> = b <main.s>;", {"a": 0.5, "a b a": 0.25}),
        ('public <s> = "New York" {x \\} ;} /* c */ é // d\n;', {"New York é": 1}),
        ("public <s> = a; <u> = c; public <t> = public;", {"a": 0.5, "public": 0.5}),
    ],
)
def test_probabilities_worked_by_hand(path, rules, expected):
    assert language(load(path, rules), 3) == pytest.approx(expected)


def test_imports_one_rule_and_a_declared_encoding(tmp_path):
    (tmp_path / "polite.gram").write_bytes(
        b"#JSGF V1.0 ISO8859-1 fr;\r\ngrammar com.x.polite;\r\npublic <p> = <q>; <q> = pla\xeet;"
    )
    path = tmp_path / "main.gram"
    lm = load(path, "import <com.x.polite.*>; public <s> = <p> <polite.p>; <t> = go;")
    assert set(language(lm, 3)) == {"plaît plaît"}
    assert set(language(read_jsgf(path, rule="t"), 3)) == {"go"}
    with pytest.raises(InputError, match="not public"):
        load(path, "import <com.x.polite.*>; public <s> = <q>;")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n<t> = b;", ":4: expected ; but found '='"),
        ("public <s> =\n<t>;", ":4: <t> is not defined"),
        ("public <s> = (a | );", "expected a word"),
        ("public <s> = /-1/ a;", "a weight is"),
        ("public <s> = a; <s> = b;", "already defined"),
        ("<s> = a;", "no public rule"),
        ("public <s> = a <s> b | c;", "only at its end"),
        ("public <s> = a <VOID>;", "no sentence"),
        ("import <../x.y>; public <s> = a;", "not beside it"),
        ("public <s> = " + "(" * 5000, "nested"),
        (
            "public <s> = <r0>;"
            + "".join(f"<r{i}> = <r{i + 1}>;" for i in range(2000))
            + "<r2000> = a;",
            "nested",
        ),
        ("public <s> = (a|b)* a" + " (a|b)" * 40 + ";", "too large"),
        (
            "public <r0> = a;" + "".join(f"public <r{i + 1}> = <r{i}> <r{i}>;" for i in range(40)),
            "too large",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(path, monkeypatch, rules, message):
    monkeypatch.setattr(grammar, "MAX_STEPS", 20_000)
    with pytest.raises(InputError, match=message):
        load(path, rules)


@settings(max_examples=150)
@given(
    st.lists(
        st.sampled_from([*'a|*+()[]{}/";=<>\\', "<s>", "/1/", "<x.y>", "import", " "]), max_size=8
    )
)
def test_any_text_gives_a_grammar_or_a_message(path, pieces):
    with contextlib.suppress(InputError):
        assert language(load(path, f"public <s> = a {''.join(pieces)};"), 9)


def test_a_phrase_list_as_typed_survives_the_binary_form(tmp_path):
    (tmp_path / "list.txt").write_bytes(
        "\ufeffLights on!\r\n\r\nlights off\r\nlights on\r\nstop".encode()
    )
    save_lm(load_lm(tmp_path / "list.txt"), tmp_path / "list.bin")
    expected = {"lights on": 0.5, "lights off": 0.25, "stop": 0.25}
    assert language(load_lm(tmp_path / "list.bin"), 9) == pytest.approx(expected)


def test_repeated_phrases():
    assert set(language(phrase_lm([["a"], ["a", "b"]], repeat=True), 2)) == {"a", "a a", "a b"}


@pytest.mark.parametrize("optional", ["[a] " * 45, " ".join(f"[w{n}]" for n in range(45))])
def test_no_word_is_out_of_the_beams_reach(path, optional):
    lm = load(path, f"public <s> = {optional} go {optional};")
    assert lm.automaton.cost.max() < 8 and len(lm.automaton.backoff_state) < 100
    assert distribution(lm, lm.automaton.start).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("declared", "saved", "given"),
    [
        ("JIS ja", "iso2022_jp", "utf-8"),
        ("JIS ja", "utf-8", "utf-8"),
        ("JIS ja", "shift_jis", "shift_jis"),
        ("SJIS", "shift_jis", "utf-8"),
        ("x-other", "euc_jp", "euc_jp"),
    ],
)
def test_encodings_in_the_header(path, declared, saved, given):
    path.write_bytes(f"#JSGF V1.0 {declared};\ngrammar g;\npublic <s> = 電気;".encode(saved))
    assert set(language(load_lm(path, given), 1)) == {"電気"}
