"""Compressed files, by suffix. One that expands as no real data does is refused."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

MAX_RATIO = 200  # text and word graphs shrink 3 to 20 times
_SLACK = 5_000_000  # bytes
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def plain_name(path: Path) -> str:
    """The file's name without its compression suffix, if it has one."""
    return path.stem if path.suffix.lower() in _OPENERS else path.name


def decompressing(file: IO[bytes], path: Path) -> IO[bytes]:
    """An open file's bytes, decompressed if `path` ends in .gz, .xz or .bz2."""
    if opener := _OPENERS.get(path.suffix.lower()):
        return io.BufferedReader(_Bounded(opener(file), file), 1 << 16)
    return file


def compressing(file: IO[bytes], path: Path) -> IO[bytes]:
    """A writer into an open file, which compresses if `path` ends in .gz, .xz or .bz2."""
    opener: Any = _OPENERS.get(path.suffix.lower())
    if opener is gzip.open:  # no name or date inside, so equal content gives equal bytes
        return gzip.GzipFile("", "wb", 1, file, mtime=0)  # type: ignore[return-value]
    return opener(file, "wb") if opener else file


class _Bounded(io.RawIOBase):
    def __init__(self, file: io.BufferedIOBase, stored: IO[bytes]) -> None:
        self._file, self._stored, self._given = file, stored, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._file.readinto(buffer)
        self._given += count
        if self._stored.seekable() and self._given > _SLACK + MAX_RATIO * self._stored.tell():
            raise OSError(f"it expands over {MAX_RATIO} times; if that is right, unpack it first")
        return count
