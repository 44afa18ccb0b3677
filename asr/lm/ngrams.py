"""An n-gram model as one table per order, which suits estimation, pruning and ARPA files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.ragged import offsets_of
from asr.base.types import Bools, Float32s, Floats, Int32s, Int64s, Ints
from asr.lm.automaton import NO_STATE, SENTENCE_START, Automaton, LanguageModel, first_at_least

NEVER = 99 * math.log(10)  # the cost that ARPA files give to probability zero
ABSENT = -1
MAX_ORDER = 32
_DAMAGED = "the language model is damaged: its arcs do not form n-grams"
_TINY = 1e-12  # probability mass below this is rounding error


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and then word. Unigrams list every word."""

    context: Int32s  # the n-gram without its last word, in the level below; 0 for unigrams
    word: Int32s
    cost: Float32s
    backoff: Float32s  # the cost of backing off from this n-gram as a context

    def take(self, chosen: Ints | Bools) -> "Level":
        return Level(
            self.context[chosen], self.word[chosen], self.cost[chosen], self.backoff[chosen]
        )


@dataclass(frozen=True, eq=False)
class Ngrams:
    """Each n-gram's context is listed, and so is its suffix: the n-gram without its first word."""

    words: Sequence[str]
    levels: list[Level]
    counts: Int64s | None = None


def new_level(context: Int32s, word: Int32s) -> Level:
    zeros = np.zeros(len(word), np.float32)
    return Level(context, word, zeros, np.zeros_like(zeros))


def unigram_level(size: int) -> Level:
    return new_level(np.zeros(size, np.int32), np.arange(size, dtype=np.int32))


def to_cost(probability: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.minimum(-np.log(probability, dtype=np.float32), np.float32(NEVER))


def find(level: Level, context: Ints, word: Ints) -> Int32s:
    """The position of each (context, word) in a level, or ABSENT. A context may be ABSENT."""
    first = offsets_of(np.bincount(level.context, minlength=context.max(initial=0) + 1))
    found = np.empty(len(word), np.int32)
    _find(first, level.word, context, np.ascontiguousarray(word), found)
    return found


@leaf_kernel
def _find(first: Ints, listed: Ints, context: Ints, word: Ints, found: Ints) -> None:
    for i in range(len(word)):
        found[i] = ABSENT
        if context[i] != ABSENT:
            end = first[context[i] + 1]
            at = first_at_least(listed, first[context[i]], end, word[i])
            if at < end and listed[at] == word[i]:
                found[i] = at


def find_suffixes(levels: Sequence[Level]) -> list[Int32s]:
    """For each level, the position of each n-gram's suffix in the level below."""
    suffixes = [levels[0].context, *(level.word for level in levels[1:2])]
    for lower, level in pairwise(levels[1:]):
        suffixes.append(find(lower, suffixes[-1][level.context], level.word))
        if suffixes[-1].min(initial=0) == ABSENT:
            raise InputError(_DAMAGED)
    return suffixes


def spell_out(levels: Sequence[Level], positions: Ints) -> Int32s:
    """The words of n-grams in the last of `levels`, as int32[positions, order]."""
    rows = np.empty((len(positions), len(levels)), np.int32)
    for column in reversed(range(len(levels))):
        rows[:, column] = levels[column].word[positions]
        positions = levels[column].context[positions]
    return rows


def unlisted_mass(level: Level, cost: Floats, contexts: int) -> Floats:
    """For each context, the probability that its n-grams leave over if they have these costs."""
    listed = np.bincount(level.context, np.exp(-cost, dtype=np.float64), contexts)
    return np.maximum(1 - listed, _TINY)


def normalize(levels: Sequence[Level], suffixes: Sequence[Ints]) -> None:
    """Set the back-off costs so that the distribution in each context sums to one."""
    for lower, level, suffix in zip(levels, levels[1:], suffixes[1:], strict=False):
        left = unlisted_mass(level, level.cost, len(lower.word))
        left_below = unlisted_mass(level, lower.cost[suffix], len(lower.word))
        # Where every word is listed, both are rounding errors and nothing backs off.
        lower.backoff[:] = np.where(left_below > 1e-6, np.log(left_below / left), 0)


def to_lm(ngrams: Ngrams, suffixes: Sequence[Ints]) -> LanguageModel:
    """Make each n-gram an arc, and give a state to each word and each context that matters.

    States are numbered in the order of the arcs that first lead to them.
    """
    levels = ngrams.levels
    sizes, backoff_cost = [np.array([len(ngrams.words)])], [np.zeros(1, np.float32)]
    backoff_state, next_state = [np.array([NO_STATE], np.int32)], [np.zeros(1, np.int32)]
    for order, (level, suffix) in enumerate(zip(levels, suffixes, strict=True), 1):
        target = next_state[-1][suffix]
        if order < len(levels):
            arcs = np.bincount(levels[order].context, minlength=len(level.word))
            own = np.flatnonzero((arcs > 0) | (level.backoff != 0) | (order == 1))
            backoff_state.append(target[own])
            backoff_cost.append(level.backoff[own])
            target[own] = np.arange(len(own)) + sum(map(len, sizes))
            sizes.append(arcs[own])
        next_state.append(target)
    automaton = Automaton(
        first_arc=offsets_of(np.concatenate(sizes)),
        word=np.concatenate([level.word for level in levels]),
        cost=np.concatenate([level.cost for level in levels]),
        next_state=np.concatenate(next_state[1:]),
        backoff_cost=np.concatenate(backoff_cost),
        backoff_state=np.concatenate(backoff_state),
        start=int(next_state[1][SENTENCE_START]),
    )
    return LanguageModel(ngrams.words, automaton, ngrams.counts)


def is_ngram(lm: LanguageModel) -> bool:
    """Grammars, unlike n-grams, have no state with an arc for every word and marker."""
    return bool(lm.automaton.first_arc[1] == len(lm.words))


def to_ngrams(lm: LanguageModel) -> Ngrams:
    """The inverse of `to_lm`."""
    if not is_ngram(lm):
        raise InputError("this needs an n-gram model, not a grammar")
    automaton = lm.automaton
    levels: list[Level] = []
    first, owners = 0, np.zeros(1, np.int32)  # the states of one order, and their n-grams
    while len(owners):
        end = first + len(owners)
        bounds = automaton.first_arc[first : end + 1]
        arcs = slice(bounds[0], bounds[-1])
        target = automaton.next_state[arcs]
        own: Bools = target >= end
        if not np.array_equal(target[own], np.arange(end, end + own.sum())):
            raise InputError(_DAMAGED)
        backoff = np.zeros(len(target), np.float32)
        backoff[own] = automaton.backoff_cost[target[own]]
        context = np.repeat(owners, np.diff(bounds))
        levels.append(Level(context, automaton.word[arcs], automaton.cost[arcs], backoff))
        first, owners = end, np.flatnonzero(own).astype(np.int32)
    if first != len(automaton.backoff_state) or not all(map(_is_sorted, levels)):
        raise InputError(_DAMAGED)
    return Ngrams(lm.words, levels, lm.counts)


def _is_sorted(level: Level) -> bool:
    context, word = level[:2]
    return bool(((context[1:] > context[:-1]) | (word[1:] > word[:-1])).all())
