"""Ragged data as offsets plus values: row r is values[offsets[r] : offsets[r + 1]]."""

import numpy as np

from asr.base.types import Ints


def offsets_of(lengths: Ints | list[int]) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(offsets: Ints) -> Ints:
    """The row of each value."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def spread(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Enumerate ranges end to end: for each member, which range it is from, and its value."""
    offsets = offsets_of(lengths)
    owner = rows_of(offsets)
    return owner, np.arange(len(owner), dtype=np.int32) + (starts - offsets[:-1])[owner]
