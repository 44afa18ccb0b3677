import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lm.estimate import estimate_lm
from asr.lm.grammar import phrase_lm
from asr.lm.interpolate import fit_weights, interpolate_lms
from asr.lm.mixture import fit_mixture
from asr.lm.scoring import perplexity
from tests.lm.oracles import assert_normalized, occurrences, probability, texts, zipf_text


@given(texts, texts, st.integers(1, 4), st.floats(0, 1))
def test_listed_ngrams_get_the_mixture_and_all_sums_to_one(first, second, order, weight):
    lms, weights = [estimate_lm(first, 3), estimate_lm(second, order)], [weight, 1 - weight]
    mixed = interpolate_lms(lms, weights)
    assert_normalized(mixed)
    for *history, word in occurrences(first, 3) + occurrences(second, order):
        expected = sum(
            share * probability(lm, [w if w in lm.index else "<unk>" for w in history], word)
            for lm, share in zip(lms, weights, strict=True)
            if word in lm.index
        )
        assert probability(mixed, history, word) == pytest.approx(expected, abs=1e-5)


def test_planted_mixture_weights_are_recovered():
    components = np.random.default_rng(0).dirichlet(np.ones(30), 3).T
    planted = [0.6, 0.3, 0.1]
    np.testing.assert_allclose(fit_mixture(components, components @ planted), planted, atol=1e-3)


def test_fitted_weights_beat_others():
    def reverse(text):
        return [sentence[::-1] for sentence in text]

    lms = [estimate_lm(zipf_text(1, words=30)), estimate_lm(reverse(zipf_text(2, words=30)))]
    dev = zipf_text(3, words=30)
    choices = (fit_weights(lms, dev), [1, 0], [1, 3])
    fitted, *others = (perplexity(interpolate_lms(lms, w), dev).perplexity for w in choices)
    assert fitted < min(others)


def test_models_in_different_case_share_words():
    mixed = interpolate_lms([estimate_lm([["GO", "ON"]]), estimate_lm([["go", "up"]])], [1, 1])
    assert mixed.words[3:] == ["GO", "ON", "up"]
    assert mixed.counts[3:].tolist() == [2, 1, 1]


def test_grammars_and_wrong_weights_are_refused():
    lm = estimate_lm([["a"]])
    for lms, weights in ([lm, phrase_lm([["a"]])], [1, 1]), ([lm], [1, 1]), ([lm], [np.nan]):
        with pytest.raises(InputError):
            interpolate_lms(lms, weights)
