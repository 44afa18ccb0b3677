"""What forced alignment runs on: graphs whose edges, called units, are phones in context.

A graph does not depend on the tying, so training builds it once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, SILENCE_PHONE, Contexts, PhoneSet
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints
from asr.search.vocabulary import Vocabulary

PAUSE = -1  # the token and the pronunciation of optional silence


class PhoneGraph(NamedTuple):
    """Many separate graphs, called spans, end to end.

    Junctions are numbered in time order, and units are sorted by source. A span runs from its
    first unit's source to its last unit's target.
    """

    first_unit: Ints  # int32[spans + 1]
    source: Ints  # int32[units]
    target: Ints
    contexts: Contexts
    cost: Floats  # float32[units], in LM units
    token: Ints  # int32[units]: the word's place in its span, or PAUSE
    pronunciation: Ints  # int32[units]: in the vocabulary, or PAUSE


def chain_graph(vocabulary: Vocabulary, chosen: Ints, left: Ints, right: Ints) -> PhoneGraph:
    """A span for each chosen pronunciation, between given neighbours."""
    span, contexts = vocabulary.contexts(chosen, left, right)
    source = np.arange(len(span), dtype=np.int32) + span
    first_unit = offsets_of(np.bincount(span, minlength=len(chosen)))
    free, token = np.zeros(len(span), np.float32), np.zeros_like(span)
    return PhoneGraph(first_unit, source, source + 1, contexts, free, token, chosen[span])


def transcript_graph(
    transcripts: Sequence[Sequence[int]], vocabulary: Vocabulary, phones: PhoneSet
) -> PhoneGraph:
    """A span for each list of word numbers, with every variant and with optional pauses."""
    builder = _Builder(vocabulary, phones)
    lengths = [builder.add(transcript) for transcript in transcripts]
    units = np.array(builder.units, np.int32).reshape(-1, 9)
    units = units[np.argsort(units[:, 0], kind="stable")]
    source, target, left, phone, right, position, token, pronunciation, paused = units.T.copy()
    # The cost table is a sum of a term for each side, so each end of a word takes its own.
    table = vocabulary.with_pause.cost
    after = table[pronunciation, 0, paused >> 1] - table[pronunciation, 0, 0]
    cost = np.where(position & BEGINS_WORD, table[pronunciation, paused & 1, 0], 0) + after
    contexts = Contexts(left, phone, right, position)
    return PhoneGraph(offsets_of(lengths), source, target, contexts, cost, token, pronunciation)


class _Way(NamedTuple):
    """A way into or out of a word."""

    junction: int
    neighbour: int
    paused: int


class _Builder:
    def __init__(self, vocabulary: Vocabulary, phones: PhoneSet) -> None:
        self.vocabulary, self.base = vocabulary, phones.base.tolist()
        self.units: list[tuple[int, ...]] = []
        self.junctions = 0
        self._variants: dict[int, list[tuple[int, list[int]]]] = {}

    def add(self, transcript: Sequence[int]) -> int:
        """Add one span, and return how many units it has."""
        before = len(self.units)
        words = [self.variants(word) for word in transcript]
        start, resumed = self.junction(), self.junction()
        self.pause(start, resumed)
        entries = [_Way(start, SILENCE_PHONE, 1), _Way(resumed, SILENCE_PHONE, 1)]
        ways_in = {self.base[sounds[0]]: entries for word in words[:1] for _, sounds in word}
        for token, word in enumerate(words):
            inner = self.junctions
            self.junctions += sum(len(sounds) - 1 for _, sounds in word)
            ways_out, next_ways_in = self.boundary(word, words[token + 1 : token + 2])
            for number, sounds in word:
                ends = ways_in[self.base[sounds[0]]], ways_out[self.base[sounds[-1]]]
                self.spell(sounds, *ends, inner, token, number)
                inner += len(sounds) - 1
            ways_in = next_ways_in
        return len(self.units) - before

    def boundary(
        self, word: list[tuple[int, list[int]]], following: list[list[tuple[int, list[int]]]]
    ) -> tuple[dict[int, list[_Way]], dict[int, list[_Way]]]:
        """The ways out of a word by its last phone, and into the next by its first."""
        stopped, resumed = self.junction(), self.junction()
        self.pause(stopped, resumed)
        ways_out = {self.base[sounds[-1]]: [_Way(stopped, SILENCE_PHONE, 1)] for _, sounds in word}
        firsts = (self.base[sounds[0]] for variants in following for _, sounds in variants)
        ways_in = {first: [_Way(resumed, SILENCE_PHONE, 1)] for first in firsts}
        for last, exits in ways_out.items():
            if not following:
                exits.append(_Way(resumed, SILENCE_PHONE, 1))
            for first, entries in ways_in.items():
                joint = self.junction()
                exits.append(_Way(joint, first, 0))
                entries.append(_Way(joint, last, 0))
        return ways_out, ways_in

    def spell(
        self, sounds: list[int], ins: list[_Way], outs: list[_Way], inner: int, *labels: int
    ) -> None:
        last = len(sounds) - 1
        for i, phone in enumerate(sounds):
            position = (i == 0) * BEGINS_WORD + (i == last) * ENDS_WORD
            for source, left, before in ((inner + i - 1, sounds[i - 1], 0),) if i else ins:
                for target, right, after in ((inner + i, sounds[i + 1], 0),) if i < last else outs:
                    paused = before + 2 * after
                    self.units.append(
                        (source, target, left, phone, right, position, *labels, paused)
                    )

    def pause(self, source: int, target: int) -> None:
        context = SILENCE_PHONE, SILENCE_PHONE, SILENCE_PHONE, BEGINS_WORD + ENDS_WORD
        self.units.append((source, target, *context, PAUSE, PAUSE, 0))

    def junction(self) -> int:
        self.junctions += 1
        return self.junctions - 1

    def variants(self, word: int) -> list[tuple[int, list[int]]]:
        if word not in self._variants:
            first, phone = self.vocabulary.first_phone, self.vocabulary.phone
            numbers = range(*self.vocabulary.first_variant[word : word + 2])
            self._variants[word] = [(n, phone[first[n] : first[n + 1]].tolist()) for n in numbers]
        return self._variants[word]
