"""A language model as an automaton in flat arrays, for n-grams and grammars alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.scalars import i64, u32
from asr.base.spelling import Spellings
from asr.base.types import Cost, Float32s, Int32s, Int64s, Ints

SENTENCE_START, SENTENCE_END, UNKNOWN = 0, 1, 2
MARKERS = ("<s>", "</s>", "<unk>")  # the first three words of every vocabulary
NO_STATE = -1


class Automaton(NamedTuple):
    """A deterministic automaton with back-off. An arc for SENTENCE_END makes a state final."""

    first_arc: Int32s  # [states + 1]
    word: Int32s  # [arcs], ascending within a state
    cost: Float32s  # [arcs]
    next_state: Int32s  # [arcs]
    backoff_cost: Float32s  # [states]
    backoff_state: Int32s  # [states], below the state's own number, or NO_STATE
    start: int


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """An n-gram model or a grammar: its words, and an automaton over their numbers."""

    words: Sequence[str]  # in NFC, beginning with MARKERS
    automaton: Automaton
    counts: Int64s | None = None  # [words]: occurrences in the training text, where known

    def __repr__(self) -> str:
        words, arcs = len(self.words) - len(MARKERS), len(self.automaton.word)
        return f"<LanguageModel of {words:,} words and {arcs:,} arcs>"

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.index)


@leaf_kernel
def first_at_least(values: Ints, low: int, high: int, wanted: int) -> int:
    """The first position in ascending values[low:high] that holds `wanted` or more, else high."""
    left = high - low
    while left > 1:  # by arithmetic, since a branch here would be mispredicted half the time
        half = left >> 1
        low += half & (i64(values[u32(low + half - 1)]) - wanted) >> 63
        left -= half
    return low + (left > 0 and values[u32(low)] < wanted)


@leaf_kernel
def step(lm: Automaton, state: int, word: int) -> tuple[Cost, int]:
    """The cost of `word` in `state`, and the next state; infinity and NO_STATE if it is barred."""
    cost = 0.0
    while state != NO_STATE:
        first, end = i64(lm.first_arc[state]), i64(lm.first_arc[state + 1])
        arc = first + word  # where it is among unigrams
        if arc >= end or lm.word[arc] != word:
            arc = first_at_least(lm.word, first, end, word)
        if arc < end and lm.word[arc] == word:
            return cost + lm.cost[arc], lm.next_state[arc]
        cost += lm.backoff_cost[state]
        state = lm.backoff_state[state]
    return np.inf, NO_STATE
