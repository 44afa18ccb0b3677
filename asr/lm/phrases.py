"""Frequent pairs of short words, which speakers run together, as single words."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from asr.lm.automaton import MARKERS
from asr.lm.counting import count_ngrams
from asr.lm.tokens import Tokens

JOINER = "_"
_SELDOM = 2  # occurrences


def find_phrases(tokens: Tokens, number: int, max_letters: int = 4) -> list[tuple[str, str]]:
    """The pairs with the most mutual information in all, best first."""
    pairs = count_ngrams(tokens, [0, _SELDOM], continuation=False)[1]
    short = np.array([len(word) <= max_letters and word not in MARKERS for word in tokens.words])
    expected = tokens.counts[pairs.context] / tokens.counts.sum() * tokens.counts[pairs.word]
    gain = pairs.counts * np.log(pairs.counts / expected) * short[pairs.context] * short[pairs.word]
    best = [i for i in np.argsort(-gain, kind="stable")[:number] if gain[i] > 0]
    return [(tokens.words[pairs.context[i]], tokens.words[pairs.word[i]]) for i in best]


def join_phrases(words: Sequence[str], pairs: Collection[tuple[str, str]]) -> Iterator[str]:
    """Join pairs from left to right."""
    at = 0
    while at < len(words):
        length = 2 if tuple(words[at : at + 2]) in pairs else 1
        yield JOINER.join(words[at : at + length])
        at += length
