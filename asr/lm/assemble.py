"""From n-grams listed in any order, with gaps and repeats, to sorted and linked levels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.types import Float32s, Int32s
from asr.lm.ngrams import ABSENT, NEVER, Level, Ngrams, find, spell_out, unigram_level


class Listing(NamedTuple):
    rows: Int32s  # [n-grams, order]
    cost: Float32s  # NaN for the cost that backing off gives
    backoff: Float32s

    @classmethod
    def bare(cls, rows: Int32s) -> "Listing":
        return cls(rows, np.full(len(rows), np.nan, np.float32), np.zeros(len(rows), np.float32))

    @classmethod
    def join(cls, order: int, pieces: Sequence["Listing"]) -> "Listing":
        empty = cls.bare(np.zeros((0, order), np.int32))
        return cls(*map(np.concatenate, zip(empty, *pieces, strict=True)))


def assemble(words: Sequence[str], listings: Sequence[Listing]) -> tuple[Ngrams, list[Int32s]]:
    """Returns the n-grams and their suffixes. Of repeated entries the first counts.

    A context or suffix that is not listed is added, in a way that changes no probability.
    """
    listings = list(listings)
    unigrams = unigram_level(len(words))
    word, first = np.unique(listings[0].rows, return_index=True)
    unigrams.cost[:] = NEVER
    unigrams.cost[word] = np.fmin(listings[0].cost[first], NEVER)
    unigrams.backoff[word] = listings[0].backoff[first]
    levels, suffixes = [unigrams], [unigrams.context]
    while len(levels) < len(listings):
        order, lower, listing = len(levels) + 1, levels[-1], listings[len(levels)]
        context = np.ascontiguousarray(listing.rows[:, 0])
        for column in range(1, order - 1):
            context = find(levels[column], context, listing.rows[:, column])
        missing = listing.rows[context == ABSENT, :-1]
        if not len(missing):
            level = _sorted(Level(context, listing.rows[:, -1].copy(), *listing[1:]))
            suffix = find(lower, suffixes[-1][level.context], level.word)
            missing = spell_out([*levels, level], np.flatnonzero(suffix == ABSENT))[:, 1:]
        if len(missing):
            listings[order - 2] = Listing.join(
                order - 1, [listings[order - 2], Listing.bare(missing)]
            )
            del levels[-1], suffixes[-1]
            continue
        gaps = np.flatnonzero(np.isnan(level.cost))
        level.cost[gaps] = lower.backoff[level.context[gaps]] + lower.cost[suffix[gaps]]
        levels.append(level)
        suffixes.append(suffix)
    return Ngrams(words, levels), suffixes


def _sorted(level: Level) -> Level:
    keys = level.context.astype(np.int64) << 32 | level.word
    if (keys[1:] > keys[:-1]).all():
        return level._replace(cost=level.cost.copy())
    order = np.argsort(keys)
    first = np.minimum.reduceat(order, np.flatnonzero(np.diff(keys[order], prepend=-1)))
    return level.take(first)
