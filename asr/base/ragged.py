"""Ragged data as offsets plus values: row r is values[offsets[r] : offsets[r + 1]]."""

import numpy as np

from asr.base.types import Float64s, Floats, Int32s, Ints


def offsets_of(lengths: Ints | list[int]) -> Int32s:
    """The offsets of rows with these lengths.

    >>> offsets_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    offsets = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def rows_of(offsets: Ints) -> Int32s:
    """The row of each value."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def spread(starts: Ints, lengths: Ints) -> tuple[Int32s, Int32s]:
    """Write out ranges end to end. Returns, for each member, its range's number and its value.

    >>> owner, value = spread(starts=np.array([10, 50]), lengths=np.array([2, 3]))
    >>> owner.tolist(), value.tolist()
    ([0, 0, 1, 1, 1], [10, 11, 50, 51, 52])
    """
    offsets = offsets_of(lengths)
    owner = rows_of(offsets)
    return owner, np.arange(len(owner), dtype=np.int32) + (starts - offsets[:-1])[owner]


def sum_by(row: Ints, values: Floats | Ints, rows: int = 0) -> Float64s:
    """The sum of the values in each of at least `rows` rows, given the row of each value."""
    return np.bincount(row, values, rows).astype(np.float64, copy=False)
