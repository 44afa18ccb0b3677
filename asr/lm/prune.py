"""Entropy pruning (Stolcke 1998), with each context weighed by how often it truly occurs."""

from collections.abc import Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Ints
from asr.lm.automaton import SENTENCE_END, SENTENCE_START, LanguageModel
from asr.lm.ngrams import (
    Level,
    Ngrams,
    find_suffixes,
    normalize,
    to_lm,
    to_ngrams,
    unlisted_mass,
)


def prune_lm(lm: LanguageModel, ngrams: int) -> LanguageModel:
    """Keep at most `ngrams` n-grams in all. Every word stays."""
    levels = to_ngrams(lm).levels
    if ngrams >= len(lm.automaton.word):
        return lm
    if ngrams < len(lm.words):
        raise InputError(f"the model's {len(lm.words)} words alone are more than {ngrams} n-grams")
    suffixes = find_suffixes(levels)
    renumbered = np.zeros(1, np.int32)
    with np.errstate(all="ignore"):
        losses = _losses(levels, suffixes)
    if not all(np.isfinite(loss).all() for loss in losses[1:]):
        raise InputError("the model's probabilities add up to far more than one")
    for n, keep in enumerate(_most_useful(losses, ngrams)):
        context, word, cost, backoff = levels[n].take(keep)
        levels[n] = Level(renumbered[context], word, cost, np.zeros_like(backoff))
        suffixes[n] = renumbered[suffixes[n][keep]]
        renumbered = np.cumsum(keep, dtype=np.int32) - 1
    normalize(levels, suffixes)
    return to_lm(Ngrams(lm.words, levels, lm.counts), suffixes)


def _losses(levels: Sequence[Level], suffixes: Sequence[Ints]) -> list[Floats]:
    """The rise in relative entropy from dropping each n-gram alone."""
    losses = [np.full(len(levels[0].word), np.inf, np.float32)]
    for n, mass in enumerate(context_masses(levels, suffixes), 1):
        level, lower_cost = levels[n], levels[n - 1].cost[suffixes[n]]
        here, below = np.exp(-level.cost), np.exp(-lower_cost)
        left, left_below = (
            unlisted_mass(level, cost, len(mass)).astype(np.float32)[level.context]
            for cost in (level.cost, lower_cost)
        )
        weight_change = np.log1p(here / left) - np.log1p(below / left_below)
        gain = lower_cost - level.cost - np.log(left / left_below) - weight_change
        losses.append(mass[level.context] * (here * gain - left * weight_change))
    for n in reversed(range(2, len(levels))):  # an n-gram needs its context and its suffix
        np.maximum.at(losses[n - 1], levels[n].context, losses[n])
        np.maximum.at(losses[n - 1], suffixes[n], losses[n])
    return losses


def context_masses(levels: Sequence[Level], suffixes: Sequence[Ints]) -> list[Floats]:
    """How often the history ends in each n-gram below the top order, in the model's own text.

    This is the automaton's stationary distribution, by power iteration. The usual product of
    lower-order probabilities is far off for Kneser-Ney, whose lower orders are not marginals.
    """
    probability = [np.exp(-level.cost) for level in levels]
    weight = [np.exp(-level.backoff) for level in levels]
    taken = [probability[0], *(np.zeros_like(level.cost) for level in levels[1:])]

    def pass_down(n: int, mass: Floats) -> Floats:
        return np.bincount(suffixes[n], mass, len(taken[n - 1])).astype(np.float32)

    for _ in levels:
        arriving, overruled = taken[-1], np.zeros(1, np.float32)
        for n in reversed(range(1, len(levels))):
            arriving = taken[n - 1] + pass_down(n, arriving * weight[n])
            if n == 1:
                arriving[SENTENCE_START], arriving[SENTENCE_END] = arriving[SENTENCE_END], 0
            taken[n] = np.maximum(arriving[levels[n].context] - overruled, 0) * probability[n]
            # Mass that backs off cannot take a word that the longer context lists.
            overruled = pass_down(n, (arriving * weight[n - 1])[levels[n].context])
        taken[0] = np.maximum((arriving * weight[0]).sum() - overruled, 0) * probability[0]
    for n in reversed(range(1, len(levels))):
        taken[n - 1] += pass_down(n, taken[n])
    taken[0][SENTENCE_START], taken[0][SENTENCE_END] = taken[0][SENTENCE_END], 0
    return taken[:-1]


def _most_useful(losses: Sequence[Floats], size: int) -> list[Bools]:
    """Mark the n-grams to keep. Ties go to the lower order, on which the higher depends."""
    loss = np.concatenate(losses)
    threshold = np.partition(loss, -size)[-size]
    keep = loss > threshold
    keep[np.flatnonzero(loss == threshold)[: size - np.count_nonzero(keep)]] = True
    return np.split(keep, np.cumsum([len(level) for level in losses[:-1]]))
