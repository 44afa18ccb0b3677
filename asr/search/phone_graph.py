"""What forced alignment runs on: graphs whose edges, called units, are phones in context.

A graph does not depend on the tying, so training builds it once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, SILENCE_PHONE, Contexts, PhoneSet
from asr.base.ragged import offsets_of
from asr.base.types import Cost, Float32s, Int32s, Ints
from asr.search.vocabulary import Vocabulary

PAUSE = -1  # the token and the pronunciation of optional silence

# A place in a transcript: one word, or its readings, each as words (maybe none) and a cost.
TranscriptToken = int | Sequence[tuple[Sequence[int], Cost]]


class PhoneGraph(NamedTuple):
    """Many separate graphs, called spans, end to end.

    Junctions are numbered in time order, and units are sorted by source. A span runs from its
    first unit's source to its last unit's target.
    """

    first_unit: Int32s  # [spans + 1]
    source: Int32s  # [units]
    target: Int32s
    contexts: Contexts
    cost: Float32s  # [units], in LM units
    token: Int32s  # [units]: the place in its span's transcript, or PAUSE
    pronunciation: Ints  # [units]: in the vocabulary, or PAUSE


def chain_graph(vocabulary: Vocabulary, chosen: Ints, left: Ints, right: Ints) -> PhoneGraph:
    """A span for each chosen pronunciation, between given neighbours."""
    span, contexts = vocabulary.contexts(chosen, left, right)
    source = np.arange(len(span), dtype=np.int32) + span
    first_unit = offsets_of(np.bincount(span, minlength=len(chosen)))
    free, token = np.zeros(len(span), np.float32), np.zeros_like(span)
    return PhoneGraph(first_unit, source, source + 1, contexts, free, token, chosen[span])


def phone_spans(contexts: Contexts) -> PhoneGraph:
    """A span for each phone in context, of no pronunciation."""
    number = np.arange(len(contexts.phone) + 1, dtype=np.int32)
    source, free = 2 * number[:-1], np.zeros(len(number) - 1, np.float32)
    return PhoneGraph(number, source, source + 1, contexts, free, 0 * source, 0 * source + PAUSE)


def transcript_graph(
    transcripts: Sequence[Sequence[TranscriptToken]], vocabulary: Vocabulary, phones: PhoneSet
) -> PhoneGraph:
    """A span for each transcript, with every reading and variant, and with optional pauses.

    Words are given by their numbers in the vocabulary, and costs in LM units.
    """
    builder = _Builder(vocabulary, phones)
    lengths = [builder.add(transcript) for transcript in transcripts]
    units = np.array(builder.units, np.int32).reshape(-1, 9)
    units = units[np.argsort(units[:, 0], kind="stable")]
    source, target, left, phone, right, position, word, pronunciation, paused = units.T.copy()
    token = np.array([*(each.token for each in builder.words), PAUSE], np.int32)[word]
    reading = np.array([*(each.cost for each in builder.words), 0], np.float32)[word]
    # The cost table is a sum of a term for each side, so each end of a word takes its own.
    table = vocabulary.with_pause.cost
    before = table[pronunciation, paused & 1, 0] + reading
    after = table[pronunciation, 0, paused >> 1] - table[pronunciation, 0, 0]
    cost = np.where(position & BEGINS_WORD, before, 0) + after
    contexts = Contexts(left, phone, right, position)
    return PhoneGraph(offsets_of(lengths), source, target, contexts, cost, token, pronunciation)


_Way = tuple[int, int, int]  # into or out of a word: junction, neighbouring phone, whether paused
_Variant = tuple[int, list[int]]  # a pronunciation's number and phones


@dataclass(slots=True)
class _Word:
    """One word of one reading."""

    token: int
    cost: Cost
    variants: list[_Variant]
    ways_in: dict[int, list[_Way]]  # by its first phone, as seen across the boundary
    ways_out: dict[int, list[_Way]]  # by its last phone
    inner: int = -1  # the first of the junctions inside its variants, once known


class _Builder:
    def __init__(self, vocabulary: Vocabulary, phones: PhoneSet) -> None:
        self.vocabulary, self.across = vocabulary, phones.across.tolist()
        self.units: list[tuple[int, ...]] = []
        self.words: list[_Word] = []
        self.junctions = 0
        self._variants: dict[int, list[_Variant]] = {}

    def add(self, transcript: Sequence[TranscriptToken]) -> int:
        """Add one span, and return how many units it has."""
        units, words = len(self.units), len(self.words)
        start, resumed = self.pause()
        latest: list[_Word] = []  # the words that the next token may follow
        may_be_first = True
        for place, token in enumerate(transcript):
            readings, may_be_silent = self.readings(place, token)
            firsts = [reading[0] for reading in readings]
            for word in firsts if may_be_first else ():
                for ways in word.ways_in.values():
                    ways += (start, SILENCE_PHONE, 1), (resumed, SILENCE_PHONE, 1)
            if latest and firsts:
                self.join(latest, firsts)
            for reading in readings:
                for word, following in pairwise(reading):
                    self.join([word], [following])
            latest = [reading[-1] for reading in readings] + latest * may_be_silent
            may_be_first &= may_be_silent
        if latest:
            self.join(latest, [])
            if may_be_first:
                self.units.append((start, self.junctions - 1, *self.units[-1][2:]))
        for number in range(words, len(self.words)):
            self.spell(number)
        return len(self.units) - units

    def readings(self, place: int, token: TranscriptToken) -> tuple[list[list[_Word]], bool]:
        """The readings that have words, and whether there is one without."""
        if not isinstance(token, list | tuple):
            return [[self.word(token, place, 0.0)]], False  # type: ignore[arg-type]
        silent = [cost for words, cost in token if not words]
        free = min(silent, default=0.0)  # a silent reading has no unit to bear its cost
        return [
            [self.word(word, place, 0.0 if n else cost - free) for n, word in enumerate(words)]
            for words, cost in token
            if words
        ], bool(silent)

    def word(self, number: int, token: int, cost: Cost) -> _Word:
        if number not in self._variants:
            first, phone = self.vocabulary.first_phone, self.vocabulary.phone
            listed = range(*self.vocabulary.first_variant[number : number + 2])
            self._variants[number] = [(n, phone[first[n] : first[n + 1]].tolist()) for n in listed]
        word = _Word(token, cost, self._variants[number], {}, {})
        for _, phones in word.variants:
            word.ways_in[self.across[phones[0]]], word.ways_out[self.across[phones[-1]]] = [], []
        self.words.append(word)
        return word

    def join(self, before: list[_Word], after: list[_Word]) -> None:
        """Let any word of `after`, or else the span's end, follow any word of `before`."""
        for word in before:
            if word.inner < 0:
                word.inner = self.junctions
                self.junctions += sum(len(phones) - 1 for _, phones in word.variants)
        stopped, resumed = self.pause()
        entries = [pair for word in after for pair in word.ways_in.items()]
        for _, ways in entries:
            ways.append((resumed, SILENCE_PHONE, 1))
        exits: dict[int, list[_Way]] = {}
        for word in before:
            for last, ways_out in word.ways_out.items():
                if last not in exits:
                    exits[last] = [(stopped, SILENCE_PHONE, 1), *self.joints(last, entries)]
                    exits[last] += [] if after else [(resumed, SILENCE_PHONE, 1)]
                ways_out += exits[last]

    def joints(self, last: int, entries: list[tuple[int, list[_Way]]]) -> list[_Way]:
        """The ways from a word's last phone straight into each first phone."""
        joint: dict[int, int] = {}
        for first, ways in entries:
            ways.append((joint.setdefault(first, self.junctions + len(joint)), last, 0))
        self.junctions += len(joint)
        return [(junction, first, 0) for first, junction in joint.items()]

    def spell(self, number: int) -> None:
        word = self.words[number]
        inner = word.inner
        for variant, phones in word.variants:
            ins, outs = word.ways_in[self.across[phones[0]]], word.ways_out[self.across[phones[-1]]]
            last = len(phones) - 1
            for i, phone in enumerate(phones):
                position = (i == 0) * BEGINS_WORD + (i == last) * ENDS_WORD
                targets = ((inner + i, phones[i + 1], 0),) if i < last else outs
                for source, left, before in ((inner + i - 1, phones[i - 1], 0),) if i else ins:
                    for target, right, after in targets:
                        paused = before + 2 * after
                        self.units.append(
                            (source, target, left, phone, right, position, number, variant, paused)
                        )
            inner += last

    def pause(self) -> tuple[int, int]:
        """Add a pause between two new junctions, and return them."""
        ends, self.junctions = (self.junctions, self.junctions + 1), self.junctions + 2
        context = SILENCE_PHONE, SILENCE_PHONE, SILENCE_PHONE, BEGINS_WORD + ENDS_WORD
        self.units.append((*ends, *context, PAUSE, PAUSE, 0))
        return ends
