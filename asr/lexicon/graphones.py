"""Aligning words to their pronunciations, so that each letter gets a run of phones, maybe empty."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from asr.base.types import Floats, Int32s, Ints

Graphone: TypeAlias = tuple[str, tuple[str, ...]]  # a letter and the phones it stands for

_ITERATIONS = 8
_LONGEST_RUN = 6
_TABLE_SIZE = 4_194_301  # a prime; only scripts with thousands of letters share slots


class _Batch(NamedTuple):
    """Words with the same numbers of letters and of phones."""

    rows: list[int]
    slots: list[Int32s]  # by length of run: [letters, phone at which it starts, words]


def run_lengths(pairs: Sequence[tuple[str, tuple[str, ...]]]) -> list[list[int]]:
    """How many phones each letter stands for; an empty list for a word such as `www`.

    A unigram model of graphones is fitted by EM, and each word takes its likeliest alignment.
    """
    batches = _batches(pairs)
    size = 1 + max(int(slots.max(initial=0)) for batch in batches for slots in batch.slots)
    weights = np.ones(size)
    for batch in batches:  # start from one phone a letter, which is all a tiny lexicon has to go on
        weights[batch.slots[1]] = 10.0
    for _ in range(_ITERATIONS):
        weights = np.full(size, 1e-6) + _expected_counts(batches, weights)
        weights /= weights.max()
    # Whole numbers tie exactly, so the two letters of `ll` are always treated the same way.
    scores = np.round(1024 * np.log(weights))
    lengths: list[list[int]] = [[] for _ in pairs]
    for batch in batches:
        for row, best in zip(batch.rows, _best_runs(batch, scores).tolist(), strict=True):
            lengths[row] = best
    return lengths


def _batches(pairs: Sequence[tuple[str, tuple[str, ...]]]) -> list[_Batch]:
    needed = [-(-len(phones) // len(word)) for word, phones in pairs]
    usual = int(np.quantile(needed, 0.95, method="higher"))
    longest = max(min(max(usual, 2), _LONGEST_RUN), min(needed))
    shapes = defaultdict(list)
    for row, (word, phones) in enumerate(pairs):
        if needed[row] <= longest:
            shapes[len(word), len(phones)].append(row)
    letter_of = _numbered({letter for word, _ in pairs for letter in word})
    phone_of = _numbered({phone for _, phones in pairs for phone in phones})
    batches = []
    for rows in shapes.values():
        letters = np.array([[letter_of[letter] for letter in pairs[row][0]] for row in rows]).T
        sounds = np.array([[phone_of[phone] for phone in pairs[row][1]] for row in rows]).T
        runs, slots = np.zeros((len(sounds) + 1, len(rows)), np.int64), []
        for length in range(min(longest, len(sounds)) + 1):
            keys = runs * (len(letter_of) + 1) + letters[:, None]
            slots.append(np.ascontiguousarray(keys % _TABLE_SIZE, np.int32))
            runs = (runs[:-1] * (len(phone_of) + 1) + sounds[length:]) % _TABLE_SIZE
        batches.append(_Batch(rows, slots))
    return batches


def _numbered(symbols: set[str]) -> dict[str, int]:
    return {symbol: number for number, symbol in enumerate(sorted(symbols), 1)}


def _expected_counts(batches: list[_Batch], weights: Floats) -> Floats:
    counts = np.zeros_like(weights)
    for batch in batches:
        letters, ends, words = batch.slots[0].shape
        edges = [weights[slots] for slots in batch.slots]
        forward, backward = np.zeros((2, letters + 1, ends, words))
        forward[0, 0] = backward[-1, -1] = 1
        for i, j in zip(range(letters), reversed(range(letters)), strict=True):
            for length, edge in enumerate(edges):
                forward[i + 1, length:] += forward[i, : ends - length] * edge[i]
                backward[j, : ends - length] += backward[j + 1, length:] * edge[j]
        backward /= np.maximum(forward[-1, -1], 1e-300)
        for length, edge in enumerate(edges):
            edge *= forward[:-1, : ends - length] * backward[1:, length:]
            np.add.at(counts, batch.slots[length].ravel(), edge.ravel())
    return counts


def _best_runs(batch: _Batch, scores: Floats) -> Ints:
    letters, ends, words = batch.slots[0].shape
    best, choices = np.full((ends, words), -np.inf), []
    best[0] = 0
    for i in range(letters):
        options = np.full((len(batch.slots), ends, words), -np.inf)
        for length, slots in enumerate(batch.slots):
            options[length, length:] = best[: ends - length] + scores[slots[i]]
        best = options.max(axis=0)
        choices.append(options.argmax(axis=0))
    runs, end = np.empty((words, letters), np.int64), np.full(words, ends - 1)
    for i in reversed(range(letters)):
        runs[:, i] = choices[i][end, np.arange(words)]
        end -= runs[:, i]
    return runs
