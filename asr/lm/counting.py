"""Counting n-grams in bounded memory.

Each position of the text gives a window: the word before it, and `order` words from it on. Windows
are dealt into parts by their first two words and spilled. A part then holds every occurrence of
its n-grams, with their left neighbours, so it is counted and cut off alone, and the parts join in
sorted order. Only the n-grams that survive the cut-offs stay in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.progress import track
from asr.base.ragged import sum_by
from asr.base.types import Floats, Int32s, Ints
from asr.lm.automaton import SENTENCE_END, SENTENCE_START
from asr.lm.spill import Spill
from asr.lm.tokens import Tokens

LARGEST_TALLIED = 9
PART_SIZE = 1 << 18  # windows; small parts sort within the processor's cache
_MOST_PARTS = 512  # so that each piece spilled is worth a disk access
_SAMPLES_PER_PART = 64


class Counted(NamedTuple):
    """The surviving n-grams of one order, arranged as in a Level."""

    context: Int32s
    word: Int32s
    counts: Ints
    total: Floats  # for each context, the sum of counts before the cut-off
    tally: Ints  # how many n-grams had each count up to LARGEST_TALLIED, before the cut-off


def count_ngrams(
    tokens: Tokens, cutoffs: Sequence[int], continuation: bool, part_size: int = PART_SIZE
) -> list[Counted]:
    """Count to the order `len(cutoffs)`.

    With `continuation`, an n-gram below the top order counts its distinct left neighbours, as
    Kneser-Ney smoothing needs. Cut-offs always apply to occurrences.
    """
    size = len(tokens.words)
    counter = _Counter(cutoffs, continuation, np.zeros(size), np.zeros(size, np.int64))
    parts = [counter.count(part) for part in _parts(tokens, len(cutoffs), part_size)]
    count = counter.neighbours if continuation and parts else tokens.counts.copy()
    count[SENTENCE_START] = 0
    context, word = np.zeros(size, np.int32), np.arange(size, dtype=np.int32)
    counted = [Counted(context, word, count, np.array([float(count.sum())]), _tally(count))]
    for order in range(2, len(cutoffs) + 1):
        pieces, offset = [part.pop(0) for part in parts], 0
        for piece in pieces:
            piece.context[:] += offset
            offset += len(piece.total)
        context, word, count, total, tally = map(np.concatenate, zip(*pieces, strict=True))
        total = counter.word_total if order == 2 else total
        counted.append(Counted(context, word, count, total, tally.reshape(len(parts), -1).sum(0)))
    return counted


def _parts(tokens: Tokens, order: int, part_size: int) -> Iterator[Ints]:
    """Yield the windows of each part, as int32[windows, 1 + order]."""
    if order == 1:
        return
    length, size = int(tokens.counts.sum()), len(tokens.words)
    stride = max(max(part_size, length // _MOST_PARTS) // _SAMPLES_PER_PART, 1)
    sample = [b[:-1:stride].astype(np.int64) * size + b[1::stride] for b in tokens.blocks()]
    bounds = np.unique(np.sort(np.concatenate(sample))[_SAMPLES_PER_PART::_SAMPLES_PER_PART])
    spill = Spill()
    for block in tokens.blocks():
        windows = np.empty((len(block), order + 1), np.int32)
        ends = np.zeros(len(bounds) + 2, np.int64)
        _deal(block, size, bounds, np.empty_like(block), ends, windows)
        for part, piece in enumerate(np.split(windows, ends[:-1])[:-1]):
            spill.append(piece.reshape(-1), part)
    for part in track(range(len(bounds) + 1), "Counting"):
        if pieces := list(spill.read(part)):
            yield np.concatenate(pieces).reshape(-1, order + 1)


@leaf_kernel
def _deal(text: Ints, size: int, bounds: Ints, part: Ints, ends: Ints, windows: Ints) -> None:
    """A counting sort of windows by part. Afterwards ends[p] is where part p ends."""
    for i in range(len(text)):
        if text[i] != SENTENCE_END:
            key, low, span = text[i] * size + text[i + 1], 0, len(bounds) + 1
            while span > 1:  # a binary search whose branches need no predicting
                half = span >> 1
                low += half * (bounds[low + half - 1] <= key)
                span -= half
            part[i] = low
            ends[low + 1] += 1
    for p in range(1, len(ends)):
        ends[p] += ends[p - 1]
    for i in range(len(text)):
        if text[i] != SENTENCE_END:
            row = ends[part[i]]
            ends[part[i]] += 1
            for column in range(windows.shape[1]):
                windows[row, column] = text[min(max(i + column - 1, 0), len(text) - 1)]


@dataclass
class _Counter:
    cutoffs: Sequence[int]
    continuation: bool
    # The two statistics of single words gather from every part.
    word_total: Floats
    neighbours: Ints

    def count(self, windows: Ints) -> list[Counted]:
        """Orders from 2 up. Contexts are numbered within the part, except those of bigrams."""
        bits, counted = len(self.word_total).bit_length(), []
        rows: Ints = np.arange(len(windows))
        parent = windows[:, 1].astype(np.int64)
        survivors = np.zeros(0, bool)  # of the order below
        for order, cutoff in enumerate(self.cutoffs[1:], 2):
            keys, rows = _sort(parent << bits | windows[:, order][rows], rows)
            starts = _run_starts(keys)
            occurrences = count = np.diff(starts, append=len(keys))
            distinct = keys[starts]
            context, word = distinct >> bits, distinct & (1 << bits) - 1
            if order < len(self.cutoffs):
                parent = np.repeat(np.arange(len(starts)), occurrences)
                if self.continuation:
                    pairs = np.sort(parent << bits | windows[:, 0][rows])
                    count = np.bincount(pairs[_run_starts(pairs)] >> bits)
                    opening = windows[:, 1][rows[starts]] == SENTENCE_START
                    count[opening] = occurrences[opening]
                goes_on = keys & (1 << bits) - 1 != SENTENCE_END
                rows, parent = rows[goes_on], parent[goes_on]
            kept = np.flatnonzero(occurrences > cutoff)
            if order == 2:
                np.add.at(self.word_total, context, count.astype(np.float64))
                np.add.at(self.neighbours, word, 1)
                total: Floats = np.zeros(0)
                context = context[kept]
            else:
                total = sum_by(context, count, len(survivors))[survivors]
                context = (np.cumsum(survivors) - 1)[context[kept]]
            survivors = occurrences > cutoff
            context, word = context.astype(np.int32), word[kept].astype(np.int32)
            counted.append(
                Counted(context, word, count[kept].astype(np.uint32), total, _tally(count))
            )
        return counted


def _sort(keys: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Sort both by key. Packing them into one number, where they fit, beats argsort threefold."""
    bits = int(rows.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        return keys[order], rows[order]
    packed = keys << bits | rows
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def _run_starts(keys: Ints) -> Ints:
    starts = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=starts[1:])
    return np.flatnonzero(starts)


def _tally(count: Ints) -> Ints:
    return np.bincount(np.minimum(count, LARGEST_TALLIED + 1), minlength=LARGEST_TALLIED + 2)[:-1]
