"""Arrays set aside in memory while they are small, and on disk beyond that."""

import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from asr.base.types import Ints

_IN_MEMORY = 1 << 24  # bytes


class Spill:
    """Numbered lists of flat int32 arrays, in one temporary file that vanishes with this object."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        weakref.finalize(self, self._file.close)

    def append(self, values: Ints, key: int = 0) -> None:
        if len(values):
            self._pieces[key].append((self._file.seek(0, 2), len(values)))
            self._file.write(values.data)

    def read(self, key: int = 0) -> Iterator[Ints]:
        for offset, length in self._pieces[key]:
            values = np.empty(length, np.int32)
            self._file.seek(offset)
            self._file.readinto(values.data)
            yield values
