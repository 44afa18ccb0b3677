"""Compressed files, by suffix. One that expands as no real data does is refused."""

import bz2
import gzip
import io
import lzma
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

MAX_RATIO = 200  # text and word graphs shrink 3 to 20 times
_ANY_RATIO_BYTES = 1 << 23
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def decompressing(file: IO[bytes], path: Path) -> IO[bytes]:
    if opener := _OPENERS.get(path.suffix.lower()):
        most = max(_ANY_RATIO_BYTES, MAX_RATIO * os.fstat(file.fileno()).st_size)
        return io.BufferedReader(_Bounded(opener(file), most), 1 << 16)
    return file


def compressing(file: IO[bytes], path: Path) -> IO[bytes]:
    opener: Any = _OPENERS.get(path.suffix.lower())
    if opener is gzip.open:  # no name or date inside, so equal content gives equal bytes
        return gzip.GzipFile("", "wb", 1, file, mtime=0)  # type: ignore[return-value]
    return opener(file, "wb") if opener else file


class _Bounded(io.RawIOBase):
    def __init__(self, file: io.BufferedIOBase, most: int) -> None:
        self._file, self._left = file, most

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._left -= count
        if self._left < 0:
            raise OSError(f"it expands over {MAX_RATIO} times; if that is right, unpack it first")
        return count
