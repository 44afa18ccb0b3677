"""From text to a smoothed n-gram model."""

import logging
import os
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats
from asr.lm.automaton import MARKERS, SENTENCE_START, LanguageModel
from asr.lm.counting import Counted, count_ngrams
from asr.lm.discounts import (
    FIXED_DISCOUNTS,
    absolute_discounts,
    katz_discounts,
    kneser_ney_discounts,
)
from asr.lm.ngrams import MAX_ORDER, Ngrams, find_suffixes, new_level, normalize, to_cost, to_lm
from asr.lm.tokens import Tokens, number_sentences

Smoothing = Literal["kneser-ney", "absolute", "katz"]

_DISCOUNTS = {
    "kneser-ney": kneser_ney_discounts,
    "absolute": absolute_discounts,
    "katz": katz_discounts,
}

log = logging.getLogger(__name__)


def estimate_lm(
    sentences: Iterable[Sequence[str]] | Tokens,
    order: int = 3,
    cutoffs: Sequence[int] = (),
    smoothing: Smoothing = "kneser-ney",
    vocabulary: Collection[str] | None = None,
) -> LanguageModel:
    """Estimate an n-gram model from sentences, each a string or a list of words.

    Words count as they are spelled, and those outside `vocabulary` become <unk>.
    N-grams seen at most `cutoffs[n - 1]` times are dropped, and the last cut-off serves all higher
    orders. What they held goes to the back-off weight.
    """
    if smoothing not in _DISCOUNTS:
        raise InputError(f"no smoothing is called {smoothing}; choose from {', '.join(_DISCOUNTS)}")
    is_file = isinstance(sentences, str) and os.path.isfile(sentences)  # noqa: PTH113 (any length)
    if is_file or isinstance(sentences, os.PathLike) or isinstance(vocabulary, str | os.PathLike):
        raise InputError("give sentences and a collection of words, not the names of files")
    cutoffs = _per_order(cutoffs, order)
    tokens = sentences if isinstance(sentences, Tokens) else number_sentences(sentences)
    if vocabulary is not None:
        tokens = tokens.limited(vocabulary)
    if cutoffs[0]:
        tokens = tokens.limited(
            {tokens.words[i] for i in np.flatnonzero(tokens.counts > cutoffs[0])}
        )
    if not tokens.counts[SENTENCE_START]:
        raise InputError("the text has no words")
    if len(tokens.words) == len(MARKERS):
        raise InputError("no word of the text is in the vocabulary and above the cut-off")
    counted = count_ngrams(tokens, cutoffs, continuation=smoothing == "kneser-ney")
    levels = [new_level(ngrams.context, ngrams.word) for ngrams in counted]
    suffixes = find_suffixes(levels)
    lower = np.array([1 / (len(tokens.words) - 1)])  # uniform over all but <s>
    for n, discounts in enumerate(_choose_discounts(counted, smoothing)):
        backs_off = smoothing == "katz" and n > 0
        lower, left = _smooth(counted[n], discounts, lower[suffixes[n]], backs_off)
        if n == 0:
            lower[SENTENCE_START] = 0
        else:
            levels[n - 1].backoff[:] = to_cost(left)
        levels[n].cost[:] = to_cost(lower)
    if smoothing == "katz":
        normalize(levels, suffixes)
    del counted, lower
    return to_lm(Ngrams(tokens.words, levels, tokens.counts), suffixes)


def _per_order(cutoffs: Sequence[int], order: int) -> list[int]:
    if order not in range(1, MAX_ORDER + 1) or isinstance(order, float):
        raise InputError(f"the order must be from 1 to {MAX_ORDER}")
    if len(cutoffs) > order:
        raise InputError(f"{len(cutoffs)} cut-offs are too many for order {order}")
    if [0, *cutoffs] != sorted([0, *cutoffs]):
        raise InputError("cut-offs must not be negative, nor fall as the order rises")
    return [*cutoffs, *[max(cutoffs, default=0)] * (order - len(cutoffs))]


def _choose_discounts(counted: Sequence[Counted], smoothing: Smoothing) -> list[Floats]:
    estimates = [_DISCOUNTS[smoothing](ngrams.tally) for ngrams in counted]
    if sparse := [str(order) for order, found in enumerate(estimates, 1) if found is None]:
        log.info("Too few rare n-grams of order %s: using fixed discounts", ", ".join(sparse))
    return [FIXED_DISCOUNTS if found is None else found for found in estimates]


def _smooth(
    ngrams: Counted, discounts: Floats, lower: Floats, backs_off: bool
) -> tuple[Floats, Floats]:
    """Each n-gram's probability, and for each context the mass that discounting frees."""
    contexts = len(ngrams.total)
    probability = ngrams.counts - discounts.take(ngrams.counts, mode="clip")
    kept = np.bincount(ngrams.context, probability, contexts)
    # Katz takes nothing from large counts, so such a context gains one count for unseen words.
    total = ngrams.total + (kept >= ngrams.total)
    left = 1 - kept / total
    probability /= total[ngrams.context]
    if backs_off:
        # Where the order below has no mass for unseen words either, none may be held back.
        full = np.bincount(ngrams.context, lower, contexts) > 1 - 1e-5
        lower = lower * full[ngrams.context]
    lower *= left[ngrams.context]
    probability += lower
    return probability, left
