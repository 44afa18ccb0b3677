"""The one LM interface: integer states in flat arrays, for n-grams and grammars alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.spelling import Spellings
from asr.base.types import Cost, Floats, Ints

SENTENCE_START, SENTENCE_END, UNKNOWN = 0, 1, 2
MARKERS = ("<s>", "</s>", "<unk>")  # the first three words of every vocabulary
NO_STATE = -1


class Automaton(NamedTuple):
    """A deterministic automaton with back-off. An arc for SENTENCE_END makes a state final."""

    first_arc: Ints  # int32[states + 1]
    word: Ints  # int32[arcs], ascending within a state
    cost: Floats  # float32[arcs]
    next_state: Ints  # int32[arcs]
    backoff_cost: Floats  # float32[states]
    backoff_state: Ints  # int32[states], below the state's own number, or NO_STATE
    start: int


@dataclass(frozen=True, eq=False)
class LanguageModel:
    words: Sequence[str]  # in NFC, beginning with MARKERS
    automaton: Automaton
    counts: Ints | None = None  # int64[words]: occurrences in the training text, where known

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.index)


@leaf_kernel
def first_at_least(values: Ints, low: int, high: int, wanted: int) -> int:
    """The first position in ascending values[low:high] that holds `wanted` or more, else high."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@leaf_kernel
def step(lm: Automaton, state: int, word: int) -> tuple[Cost, int]:
    """The cost of `word` in `state`, and the next state; infinity and NO_STATE if it is barred."""
    cost = 0.0
    while state != NO_STATE:
        end = lm.first_arc[state + 1]
        arc = first_at_least(lm.word, lm.first_arc[state], end, word)
        if arc < end and lm.word[arc] == word:
            return cost + lm.cost[arc], lm.next_state[arc]
        cost += lm.backoff_cost[state]
        state = lm.backoff_state[state]
    return np.inf, NO_STATE
