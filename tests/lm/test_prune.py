import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lm.estimate import estimate_lm
from asr.lm.ngrams import Level, Ngrams, find_suffixes, normalize, to_lm, to_ngrams
from asr.lm.prune import _losses, context_masses, prune_lm
from asr.lm.scoring import perplexity
from tests.lm.oracles import assert_normalized, distribution, texts, zipf_text


@given(texts, st.integers(1, 5), st.floats(0, 1))
def test_a_pruned_model_has_the_size_asked_for_and_sums_to_one(text, order, share):
    lm = estimate_lm(text, order)
    size = len(lm.words) + int(share * (len(lm.automaton.word) - len(lm.words)))
    pruned = prune_lm(lm, size)
    assert len(pruned.automaton.word) == size
    assert_normalized(pruned)


def test_context_masses_are_the_stationary_distribution():
    lm = estimate_lm(zipf_text(1, 60, 12), 2)
    moves = np.array([distribution(lm, word + 1) for word in range(len(lm.words))])
    moves[:, 0], moves[:, 1] = moves[:, 1].copy(), 0  # one sentence's end starts the next
    levels = to_ngrams(lm).levels
    expected = np.linalg.matrix_power(moves, 200)[0]
    np.testing.assert_allclose(
        context_masses(levels, find_suffixes(levels))[0], expected, atol=0.01
    )


def test_each_loss_is_the_relative_entropy_of_dropping_that_ngram():
    lm = estimate_lm(zipf_text(1, 30, 12), 2)
    unigrams, bigrams = levels = to_ngrams(lm).levels
    suffixes = find_suffixes(levels)
    mass = context_masses(levels, suffixes)[0]
    for dropped, loss in enumerate(_losses(levels, suffixes)[1]):
        fewer = [unigrams._replace(backoff=unigrams.backoff.copy())]
        fewer.append(Level(*(np.delete(column, dropped) for column in bigrams)))
        normalize(fewer, find_suffixes(fewer))
        context = bigrams.context[dropped]
        before = distribution(lm, context + 1)
        after = distribution(to_lm(Ngrams(lm.words, fewer), find_suffixes(fewer)), context + 1)
        assert loss == pytest.approx(mass[context] * before @ np.log(before / after), abs=1e-6)


def test_perplexity_falls_as_more_is_kept():
    text = zipf_text(1)
    lm = estimate_lm(text, 3)
    figures = [perplexity(prune_lm(lm, size), text).perplexity for size in (400, 1000, 2000, 10**6)]
    assert figures == sorted(set(figures), reverse=True)
    with pytest.raises(InputError, match="words alone"):
        prune_lm(lm, 10)
