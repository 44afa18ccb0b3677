import pytest

from asr.lexicon.check import coverage, unknown_phones
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import Lexicon, Pronunciation


@pytest.fixture(scope="module")
def cmudict():
    return load_lexicon("cmudict")


def best(lexicon, *tokens):
    return {token: " ".join(found[0].phones) for token, found in lexicon.pronounce(tokens).items()}


def test_graphemes_spell_any_word_but_no_tag():
    found = best(load_lexicon("graphemes"), "«Ёж»,", "L’e\u0301te\u0301", "jɛ̃", "—", "<unk>")
    assert found == {"«Ёж»,": "ё ж", "L’e\u0301te\u0301": "l é t é", "jɛ̃": "j ɛ \u0303"}


def test_a_plain_lexicon_guesses_only_compounds():
    lexicon = Lexicon({"a": (Pronunciation(("EY",)),)}).extended({"be": (Pronunciation(("B",)),)})
    assert best(lexicon, "A!", "a-be", "a-sea", "abe") == {"A!": "EY", "a-be": "EY B"}
    assert lexicon.phones == ("B", "EY")


@pytest.mark.parametrize(
    ("word", "stem", "added"),
    [
        ("Despot’s", "despot", "S"),
        ("ostrich's", "ostrich", "IH0 Z"),
        ("giraffe'll", "giraffe", "AH0 L"),
        ("walk'd", "walk", "T"),
        ("speaketh", "speak", "AH0 TH"),
        ("colonelless", "colonel", "L AH0 S"),
    ],
)
def test_affixes_build_on_listed_stems(cmudict, word, stem, added):
    assert not cmudict.lookup(word)
    assert best(cmudict, word) == {word: f"{best(cmudict, stem)[stem]} {added}"}


def test_cmudict_guesses_with_stress_and_leaves_out_what_it_cannot(cmudict):
    found = best(cmudict, '"Zorb,"', "zörb", "1984", "привет", "[noise]", "...", "", "a" * 101)
    assert found == {'"Zorb,"': "Z AO1 R B", "zörb": "Z AO1 R B"}


def test_check_lists_missing_words_and_unknown_phones():
    lexicon = Lexicon({"a": (Pronunciation(("EY",)),), "be": (Pronunciation(("B", "IY")),)})
    covered = coverage(lexicon, ["A,", "x", "sea", "sea.", "—"])
    assert (list(covered.missing.items()), covered.missing_rate) == ([("sea", 2), ("x", 1)], 75)
    assert not coverage(load_lexicon("graphemes"), ["sea"]).missing
    assert unknown_phones(lexicon, ["EY", "B"]) == {"IY": ["be"]}
