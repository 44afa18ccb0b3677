"""Choosing the words of a recogniser from several texts."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.ragged import sum_by
from asr.base.spelling import fold
from asr.base.types import Floats, StrPath
from asr.lm.automaton import MARKERS
from asr.lm.lists import read_words
from asr.lm.mixture import as_shares, fit_mixture
from asr.lm.tokens import Tokens

_FACTORS = (1 / 16, 16, 1 / 4, 4, 1 / 2, 2)  # by which the search tries to change each weight


class Ranking(NamedTuple):
    words: list[str]  # the most useful first
    weights: Floats  # of each text's relative frequencies


def rank_words(
    texts: Sequence[Tokens],
    dev: Tokens | None = None,
    weights: Sequence[float] | None = None,
    size: int | None = None,
) -> Ranking:
    """Rank the texts' words by weighted relative frequency; the first `size` are the vocabulary.

    Without `weights`, they are fitted to leave the fewest unknown words in `dev`, which adds no
    word of its own. With neither, the texts are pooled.
    """
    spelling: dict[str, str] = {}
    for text in texts:
        for word in text.words[len(MARKERS) :]:
            spelling.setdefault(fold(word), word)
    index = {folded: number for number, folded in enumerate(spelling)}
    counts = np.stack([_counts(text, index) for text in texts], axis=1)
    if not counts.any(axis=0).all():
        raise InputError("a text has no words")
    frequencies = counts / counts.sum(axis=0)
    if weights is not None or dev is None:
        shares = as_shares(counts.sum(axis=0) if weights is None else weights, len(texts))
    else:
        shares = _fit(frequencies, _counts(dev, index), size or len(index))
    words = list(spelling.values())
    order = np.argsort(-(frequencies @ shares), kind="stable")
    return Ranking([words[number] for number in order], shares)


def unknown_rates(words: Sequence[str], text: Tokens, sizes: Iterable[int]) -> list[float]:
    """The coverage curve: the percentage of a text outside the first words, for each size."""
    if not (total := text.counts[len(MARKERS) - 1 :].sum()):
        raise InputError("the text has no words")
    rank = {fold(word): number for number, word in reversed(list(enumerate(words)))}
    counts = _counts(text, rank)
    return [float(100 * (1 - counts[:size].sum() / total)) for size in sizes]


def read_vocabulary(path: StrPath, encoding: str = "utf-8") -> dict[str, None]:
    """The distinct words of a word list, in NFC and in order."""
    return dict.fromkeys(unicodedata.normalize("NFC", word) for word in read_words(path, encoding))


def _counts(text: Tokens, index: dict[str, int]) -> Floats:
    size = max(index.values(), default=-1) + 1
    numbers = np.array([index.get(fold(word), size) for word in text.words[len(MARKERS) :]], int)
    return sum_by(numbers, text.counts[len(MARKERS) :], size + 1)[:size]


def _fit(frequencies: Floats, dev_counts: Floats, size: int) -> Floats:
    """Start from the likeliest mixture, which frequent words decide, and search for coverage."""

    def covered(shares: Floats) -> float:
        return float(dev_counts[np.argsort(-(frequencies @ shares), kind="stable")[:size]].sum())

    best = fit_mixture(frequencies[dev_counts > 0], dev_counts[dev_counts > 0])
    best = as_shares(np.maximum(best, 1e-3), len(best))  # or no factor could revive a text
    most = covered(best)
    for factor, text in product(_FACTORS, range(len(best))):
        trial = as_shares(np.where(np.arange(len(best)) == text, best * factor, best), len(best))
        if (coverage := covered(trial)) > most:
            best, most = trial, coverage
    return best
