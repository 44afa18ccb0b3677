"""How often a word's bigrams and trigrams were in the training text, judged from the model."""

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints
from asr.lm.automaton import (
    SENTENCE_END,
    SENTENCE_START,
    UNKNOWN,
    Automaton,
    LanguageModel,
    first_at_least,
)
from asr.lm.ngrams import is_ngram

_ALPHA = 0.1
_DISCOUNT = 0.75  # about what smoothing takes from a count


def local_coverage(lm: LanguageModel, numbers: Ints) -> Floats:
    """Eide's (αL2 + L3)(αR2 + R3) for each token of sentences with their start and end marks."""
    left2, left3 = ngram_counts(lm, numbers)
    return (_ALPHA * left2 + left3) * (_ALPHA * np.roll(left2, -1) + np.roll(left3, -2))


def ngram_counts(lm: LanguageModel, numbers: Ints) -> tuple[Floats, Floats]:
    """Of the bigram and the trigram that end in each token; NaN if the model has no word counts.

    A listed n-gram's count is its context's times its probability, and at least 1. Others have 0.
    """
    if lm.counts is None or not is_ngram(lm):
        return np.full(len(numbers), np.nan), np.full(len(numbers), np.nan)
    costs = np.full((2, len(numbers)), np.inf)
    _listed_costs(lm.automaton, numbers, costs)
    context = np.where(numbers == UNKNOWN, 0, lm.counts[numbers])
    counts = []
    for cost in costs:
        context = np.roll(context, 1)
        listed = np.isfinite(cost) & (context > 0) & (numbers != UNKNOWN)
        context = listed * np.maximum(np.floor(context * np.exp(-cost) + _DISCOUNT), 1)
        counts.append(context)
    return counts[0], counts[1]


@leaf_kernel
def _listed_costs(lm: Automaton, numbers: Ints, costs: Floats) -> None:
    for first in range(len(numbers)):
        state = lm.next_state[numbers[first]]
        for i in range(first + 1, min(first + 3, len(numbers))):
            if state == 0 or numbers[i] == SENTENCE_START or numbers[i - 1] == SENTENCE_END:
                break
            end = lm.first_arc[state + 1]
            arc = first_at_least(lm.word, lm.first_arc[state], end, numbers[i])
            if arc == end or lm.word[arc] != numbers[i]:
                break
            costs[i - first - 1, i] = lm.cost[arc]
            state = lm.next_state[arc]
            if state == lm.next_state[numbers[i]]:  # the bigram is no context of its own
                break
