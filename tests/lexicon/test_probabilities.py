import random

import pytest

from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.probabilities import estimate_probabilities

ONE, TWO = Pronunciation(("A",)), Pronunciation(("B",))
LEXICON = Lexicon({"a": (ONE, TWO), "b": (ONE,), "c": (ONE, TWO)})


def test_hand_worked_case():
    # Six gaps, two of them pauses: <s> _ a b </s>, and <s> a _ b </s>.
    said = [[None, ("a", 0), ("b", 0)], [("A,", 0), None, None, ("b", 0)], [None]]
    entries = estimate_probabilities(LEXICON, said).entries
    assert [variant.probability for variant in entries["a"]] == [1, 1 / 3]
    after_a, after_b = (1 + 2 / 3) / 4, (0 + 2 / 3) / 4
    before = (1 + 2) / (2 * after_a + 2), (1 + 2) / (2 * (1 - after_a) + 2)
    assert entries["b"][0].pauses == pytest.approx((after_b, *before))
    assert [(v.probability, v.pauses) for v in entries["c"]] == [(1, (1 / 3, 1, 1))] * 2


def test_planted_probabilities_are_recovered():
    chance, said = random.Random(0), []
    for word in chance.choices(["a", "b", "unlisted"], k=9000):
        said.append((word, int(word == "a" and chance.random() < 0.2)))
        said += [None] * (chance.random() < (0.7 if word == "b" else 0.1))
    entries = estimate_probabilities(LEXICON, [said]).entries
    assert entries["a"][1].probability == pytest.approx(0.25, abs=0.03)
    assert entries["b"][0].pauses == pytest.approx((0.7, 1, 1), abs=0.05)
    assert entries["a"][0].pauses == pytest.approx((0.1, 1, 1), abs=0.05)
    assert "unlisted" not in entries


def test_no_alignments_change_nothing():
    assert estimate_probabilities(LEXICON, []) is LEXICON
