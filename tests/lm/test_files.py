import contextlib
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.base import files
from asr.base.errors import InputError
from asr.lm.estimate import estimate_lm
from asr.lm.files import load_lm, save_lm
from asr.lm.prune import prune_lm
from asr.lm.scoring import perplexity, score_numbers, word_numbers
from tests.lm.oracles import probability, zipf_text

ODD = """This preamble mentions \\data\\ and
\\1-grams:
\\data\\
ngram  1=   1000000000
ngram 4=0

\\1-grams:
-0.5 b -2e-1
-99\t<s>\t-0.25
-1.0 </s>

-.75 a +0.125
-inf <UNK>
-3 \\end\\x
\\2-grams:
-0.3 <s> a -0.5
\\3-grams:
-0.1 b a b
-0.2 <s> a a 0
\\4-grams:
\\end\\
Text after the model.
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def load_text(folder, text):
    (folder / "model.lm").write_bytes(text.encode())
    return load_lm(folder / "model.lm")


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz", "a.bin"])
def test_a_saved_model_comes_back(tmp_path, monkeypatch, order, name):
    monkeypatch.setattr("asr.base.files._BLOCK", 300)
    lm = estimate_lm([*zipf_text(1), ["é", "\\2-grams:", "-1"]], order)
    save_lm(lm, tmp_path / name)
    loaded = load_lm(tmp_path / name)
    assert loaded.words == lm.words
    for column, expected in zip(loaded.automaton, lm.automaton, strict=True):
        np.testing.assert_allclose(column, expected, atol=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "katz"])
def test_kenlm_loads_what_we_write_and_scores_it_alike(tmp_path, smoothing):
    kenlm = pytest.importorskip("kenlm")
    lm = prune_lm(estimate_lm(zipf_text(1), 4, smoothing=smoothing), 2000)
    save_lm(lm, tmp_path / "a.arpa")
    peer = kenlm.Model(str(tmp_path / "a.arpa"))
    for sentence in zipf_text(1, 20) + zipf_text(2, 20):
        costs, _ = score_numbers(lm, word_numbers(lm, [*sentence, "</s>"]))
        scores, lengths, unknown = zip(*peer.full_scores(" ".join(sentence)), strict=True)
        np.testing.assert_allclose(-costs / math.log(10), scores, atol=1e-4)
        known = np.array(lengths)[~np.array(unknown)]
        hits = np.bincount(known, minlength=5)[1:]
        assert perplexity(lm, [sentence]).hit_rates == pytest.approx(100 * hits / hits.sum())


@pytest.mark.parametrize("text", [ODD, "\ufeff" + ODD.replace("\n", "\r\n")])
def test_an_odd_file_gives_the_probabilities_worked_by_hand(folder, text):
    lm = load_text(folder, text)
    for ngram, expected in {
        "b a b": -0.1,  # its context and its suffix are both absent
        "b a": -0.2 - 0.75,
        "a b": 0.125 - 0.5,
        "<s> a a": -0.2,
        "<s> a b": -0.5 + 0.125 - 0.5,
        "<s> </s>": -1.25,
        "\\end\\x": -3,
    }.items():
        *history, word = ngram.split()
        assert math.log10(probability(lm, history, word)) == pytest.approx(expected, abs=1e-6)
    assert "<UNK>" not in lm.words


def test_the_kaldi_sample_with_missing_backoffs(shared):
    lm = load_lm(shared / "formats/arpa/kaldi_missing_backoffs.arpa")
    assert probability(lm, ["a", "b"], "</s>") == pytest.approx(10**-0.2394, rel=1e-5)
    assert probability(lm, ["a"], "b") == pytest.approx(10**-6.756783, rel=1e-5)


@pytest.mark.parametrize("name", ["cmu_slm_100.lm.gz", "quicklm_turtle.lm"])
def test_every_trigram_of_the_cmu_samples(shared, name):
    path = shared / "formats/arpa" / name
    lm, text = load_lm(path), files.read_text(path)
    lines = text.rpartition("\\3-grams:")[2].partition("\\end\\")[0].strip().splitlines()
    assert len(lines) > 100
    for value, *history, word in (line.replace("<UNK>", "<unk>").split() for line in lines):
        assert math.log10(probability(lm, history, word)) == pytest.approx(float(value), abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 <s> a -0.5", "-0.3 <s>", ":16: expected"),
        ("-0.3 <s> a -0.5", "-0,3 <s> a", ":16: expected"),
        ("-0.3 <s> a -0.5", "0.3 <s> a", ":16: expected"),
        ("-0.3 <s> a -0.5", "-0.3 <s> a nan", ":16: expected"),
        ("\\end\\\nText after the model.", "", "truncated"),
        ("\\4-", "\\4000000-", "order"),
        ("This", "iARPA\n", "compile-lm"),
        ("</s>", "c", "sentence end"),
        ("\n\\data\\", "", "not a language model"),
    ],
)
def test_faults_are_named(folder, old, new, message):
    with pytest.raises(InputError, match=message):
        load_text(folder, ODD.replace(old, new))


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, len(ODD)), st.text("-0129.e \n\\ab", max_size=3)), max_size=4)
)
def test_a_mangled_arpa_file_gives_a_model_or_a_message(folder, edits):
    text = ODD
    for at, piece in edits:
        text = text[:at] + piece + text[at + 1 :]
    with contextlib.suppress(InputError):
        save_lm(load_text(folder, text), folder / "mangled.bin")
        assert perplexity(load_lm(folder / "mangled.bin"), [["a", "b"]]).perplexity > 0


def test_each_damaged_byte_of_a_binary_is_refused_or_harmless(tmp_path):
    lm, path = estimate_lm([["a", "b"], ["b"]]), tmp_path / "a.bin"
    save_lm(lm, path)
    content = path.read_bytes()
    for at in range(len(content)):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            path.unlink()
            path.write_bytes(damaged)
            with contextlib.suppress(InputError):
                np.testing.assert_equal(load_lm(path).automaton[:-1], lm.automaton[:-1])


@pytest.mark.parametrize("column", ["first_arc", "word", "next_state", "backoff_state", "cost"])
@pytest.mark.parametrize("value", [-2, 1000])
def test_a_binary_that_points_outside_itself_is_refused(tmp_path, column, value):
    lm = estimate_lm([["a", "b"]])
    wrong = getattr(lm.automaton, column).copy()
    wrong[2] = np.nan if column == "cost" else value
    save_lm(replace(lm, automaton=lm.automaton._replace(**{column: wrong})), tmp_path / "a.bin")
    with pytest.raises(InputError, match="damaged"):
        load_lm(tmp_path / "a.bin")


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="spaces"):
        save_lm(estimate_lm([["a b"]]), tmp_path / "a.arpa")
    with pytest.raises(InputError, match="compressed"):
        save_lm(estimate_lm([["a"]]), tmp_path / "a.bin.gz")
