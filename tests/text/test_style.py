from collections import Counter

import pytest

from asr.text.style import reading_style


def rewritten(sentence, times=4000, **options):
    return [" ".join(words) for words in reading_style([sentence.split()] * times, **options)]


def test_rewrites_come_at_their_probabilities():
    shares = {text: n / 4000 for text, n in Counter(rewritten("ONE HUNDRED FIVE")).items()}
    expected = {"ONE HUNDRED FIVE": 0.405, "ONE HUNDRED AND FIVE": 0.405}
    expected |= {"A HUNDRED FIVE": 0.095, "A HUNDRED AND FIVE": 0.095}
    assert shares == pytest.approx(expected, abs=0.025)


def test_contexts_and_languages_without_rules():
    assert set(rewritten("twenty one hundred men", 99)) == {"twenty one hundred men"}
    assert set(rewritten("one hundred", 99, language="de")) == {"one hundred"}


def test_the_seed_decides():
    first, again, other = (rewritten("one eighth", 99, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
