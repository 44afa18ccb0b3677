from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lexicon.affixes import read_affixes
from asr.lexicon.files import load_lexicon, save_lexicon, store_lexicon
from asr.lexicon.g2p import with_g2p
from asr.lexicon.lexicon import Lexicon, Pauses, Pronunciation

fuzz = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)


@pytest.fixture
def load(tmp_path):
    def read(text, **options):
        (tmp_path / "dict").write_bytes(text.encode())
        return load_lexicon(tmp_path / "dict", **options)

    return read


def spelled(lexicon):
    return {word: [" ".join(v.phones) for v in listed] for word, listed in lexicon.entries.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff;;; x\r\n\r\na\tAH0 # why\r\n## y\r\na(2)  EY1\r\na AH0", {"a": ["AH0", "EY1"]}),
        ("#HASH HH\n;SEMI S\n(2) T\n# note", {"#HASH": ["HH"], ";SEMI": ["S"], "(2)": ["T"]}),
        ("eux 2\nun 1 n\ndeux d 2", {"eux": ["2"], "un": ["1 n"], "deux": ["d 2"]}),
        ("eux 1.0 2\nx 2 k\na 1 a", {"eux": ["2"], "x": ["2 k"], "a": ["a"]}),
        ("a 1 AH\nb 1 B IY", {"a": ["AH"], "b": ["B IY"]}),
        ("cat k { t\nhus h }: s\nx { k }", {"cat": ["k { t"], "hus": ["h }: s"], "x": ["{ k }"]}),
        ("use {Y} UW [S Z]", {"use": ["Y UW S", "Y UW Z", "UW S", "UW Z"]}),
        ("<unk> spn\n[noise] [NSN]", {"<unk>": ["SPN"], "[noise]": ["[NSN]"]}),
        ("new york\tn y\nno n\to\non\to n", {"new_york": ["n y"], "no": ["n o"], "on": ["o n"]}),
        ("e\u0301 tʰ ɛ̃", {"é": ["tʰ ɛ̃"]}),
    ],
)
def test_dialect_is_decided_by_the_file(load, text, expected):
    assert spelled(load(text)) == expected


def test_dialect_can_be_named(load):
    assert spelled(load("un 1 n", dialect="plain")) == {"un": ["1 n"]}
    limsi = load("INTEREST IntrIst In{t}XIst\nEXCUSE Ekskyu[sz]", dialect="limsi")
    assert {word: ["".join(v.phones) for v in vs] for word, vs in limsi.entries.items()} == {
        "INTEREST": ["IntrIst", "IntXIst", "InXIst"],
        "EXCUSE": ["Ekskyus", "Ekskyuz"],
    }


def test_probabilities_are_relative_to_the_best_variant(load):
    assert load("a 0.4 0.3 1.5 1 AH\na 0,1 EY").entries["a"] == (
        Pronunciation(("AH",), 1.0, Pauses(0.3, 1.5, 1.0)),
        Pronunciation(("EY",), 0.25),
    )


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("b", "has no phones"),
        ("b 0.5", "has no phones"),
        ("b 0.0 B", "has the probability 0.0"),
        ("b 0.5 0.5 B", "needs 0, 1 or 4 numbers"),
        ("b 0.5 1.5 1.0 1.0 B", "has a silence probability"),
        ("b {B} [IY", "has an unmatched"),
        ("b" + " {B}" * 99, "has more than 1024 variants"),
    ],
)
def test_errors_name_file_line_and_word(load, line, reason):
    with pytest.raises(InputError, match=f"dict:2: the word 'b' {reason}"):
        load(f"a AH\n{line}")


def test_samples(shared):
    mfa = load_lexicon(shared / "formats/lexicon/mfa_mixed.txt")
    assert mfa.lookup("This,") == (Pronunciation(("dh", "ih", "s"), 1, Pauses(0.43, 1.23, 0.85)),)
    assert spelled(mfa)["'m"] == ["m"] and all(map(str.isalpha, mfa.phones))
    assert spelled(load_lexicon(shared / "formats/lexicon/sphinx_turtle.dic"))["a"] == ["AH", "EY"]


def test_cmudict():
    cmudict = load_lexicon("cmudict")
    assert (len(cmudict.entries), len(cmudict.phones)) == (126_052, 69)
    assert [v.phones for v in cmudict.lookup("READ")] == [("R", "EH1", "D"), ("R", "IY1", "D")]
    assert cmudict.lookup("aalto")[0].phones == ("AA1", "L", "T", "OW2")


@pytest.mark.parametrize(
    "text", ["un 1 n\neux 2", "un 1.0 1 n", "a 1.0 AH\na 0.00001 EY", "a 1.0 0.2 1.5 0.5 AH"]
)
def test_text_round_trip(load, tmp_path, text):
    lexicon = load(text)
    save_lexicon(lexicon, tmp_path / "out.gz")
    assert load_lexicon(tmp_path / "out.gz").entries == lexicon.entries


@pytest.fixture
def stored(load, tmp_path):
    lexicon = with_g2p(load("cat 1.0 0.2 1.5 0.5 K AE T\ncat 0.5 K AH T\ntacks T AE K S"))
    lexicon = replace(lexicon, affixes=read_affixes("english"))
    store_lexicon(lexicon, tmp_path / "model")
    return lexicon, tmp_path / "model"


def test_stored_lexicon_keeps_its_means_of_guessing(stored):
    lexicon, folder = stored
    words = ["cat", "cat's", "act"]
    assert load_lexicon(folder).entries == lexicon.entries
    assert load_lexicon(folder).pronounce(words) == lexicon.pronounce(words)
    assert list(lexicon.pronounce(words)) == words
    store_lexicon(load_lexicon("graphemes"), folder)
    assert load_lexicon(folder).pronounce(["cat"])["cat"][0].phones == ("c", "a", "t")


@pytest.mark.parametrize("name", ["lexicon.bin", "g2p.bin"])
def test_damaged_store_gives_a_lexicon_or_an_input_error(stored, name):
    path = stored[1] / name
    content, chance, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in [*chance.integers(len(content), size=60), *range(len(content) - 12, len(content))]:
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        try:
            assert load_lexicon(stored[1]).pronounce(["cat", "cat's", "act"])
        except InputError:
            refused += 1
    assert refused == 72


PIECES = ["a", "1", "0.5", "1e999", "1e-999", "٣", "{", "}", "{a}", "[a b]", "[", "#", "(2)"]


@fuzz
@given(
    st.lists(st.sampled_from([*PIECES, " ", " ", " ", "\t", "\n"])).map("".join),
    st.sampled_from([None, "plain", "weighted", "graph", "limsi"]),
)
def test_any_text_gives_a_lexicon_or_an_input_error(load, text, dialect):
    with suppress(InputError):
        for variants in load(text, dialect=dialect).entries.values():
            assert all(variant.phones for variant in variants)
            assert max(variant.probability for variant in variants) == 1


ROWS = "hello\tHH AH L OW\nread\tR IY D\nred\tR EH D\n"


@pytest.mark.parametrize(
    "heading", ["word phones\n", "My lexicon, 2\n\nWord Pronunciation\n", "Dictionary\n"]
)
def test_a_heading_is_left_out_with_a_warning(load, caplog, heading):
    assert load(heading + ROWS).entries == load(ROWS).entries
    assert "dict:1: taken for a heading" in caplog.text


@pytest.mark.parametrize(
    "first",
    [
        "<noise> NOISE",
        "silence SILENCE",
        "sil silence\ncough vocnoise",
        "um filler",
        "a LONGA\nb B\nc LONGA",
    ],
)
def test_long_phone_names_are_no_heading(load, first):
    assert len(load(f"{first}\n{ROWS}").entries) == 4 + first.count("\n")


@pytest.mark.parametrize("row", ["red,R EH D", "red;1.0;R EH D", '"red"\t"R EH D"'])
def test_csv_is_refused(load, row):
    with pytest.raises(InputError, match="is CSV"):
        load(row)


def reshaped(template):
    rows = enumerate((row.split("\t") for row in ROWS.splitlines()), 1)
    return "".join(template.format(n=n, w=word, p=phones) + "\n" for n, (word, phones) in rows)


@pytest.mark.parametrize(
    "text",
    [
        "word\tphones\n" + ROWS,
        "Export,,\nWord,Notes,Pronunciation\n" + reshaped('{w},"a, b",{p}'),
        "ARPAbet\theadword\n" + reshaped("{p}\t{w}"),
        "word;prob;phones\n" + reshaped("{w};1,0;{p}"),
        "| word | phones |\n|--|--|\n" + reshaped("| {w} | {p} |"),
        reshaped("{n}. {w} {p}"),
        reshaped("- {w}\t{p}"),
        ROWS.replace(" ", "\t"),
    ],
)
def test_tables_and_lists_give_the_same_entries(load, text):
    assert load(text).entries == load(ROWS).entries


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (reshaped("{p}\t{w}"), "swapped"),
        (reshaped("{p} {w}"), "swapped"),
        (reshaped("{p}\t{w}").lower(), "swapped"),
        ("h ə l oʊ hello\nw ɝ l d world\nl oʊ n alone", "swapped"),
        (reshaped("{w}\tnoun\t{p}"), "is a table"),
        (reshaped("{n}\t{w}\t{p}"), "is a table"),
        ("hello həloʊw\nwater wɔtərr\nlittle lɪtəl", "no phones"),
        ("1\n00:00:01,000 --> 00:00:02,000\nhello there\n", "subtitles"),
    ],
)
def test_other_layouts_are_refused_with_the_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize(
    "text", ["你好 ni hao\n中国 zh ong guo\n我们 w o meng", "yes YES\nseven SEVEN\nthree THREE"]
)
def test_syllables_and_whole_words_may_be_phones(load, text):
    assert len(load(text).entries) == 3


@pytest.mark.parametrize("noise", ["spn", "SPN"])
def test_written_text_suits_the_aligner_that_it_came_from(load, tmp_path, noise):
    text = f"<unk>\t1.0\t{noise}\na\t1.0\tAH\na\t0.00001\tEY\n"
    save_lexicon(load(text), tmp_path / "out")
    assert (tmp_path / "out").read_text() == text


@pytest.mark.parametrize(
    "entries",
    ["words.dict", {"a": "AH"}, {"a": ()}, {"a": (("AH",),)}, {"a": (Pronunciation("A H"),)}],
)
def test_a_lexicon_checks_its_entries(entries):
    with pytest.raises(InputError):
        Lexicon(entries)
