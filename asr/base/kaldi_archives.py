"""Kaldi's archives (.ark) of keyed values, and the script files (.scp) that point into them."""

import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from asr.base.compression import plain_name
from asr.base.errors import InputError
from asr.base.files import read_lines, reading
from asr.base.kaldi_objects import KaldiReader, encode
from asr.base.types import Floats, Ints, StrPath

_RANGE = r"(:|\d{1,10}:\d{1,10})"
_LOCATION = re.compile(rf"(.+?)(?::(\d{{1,18}}))?(?:\[{_RANGE}(?:,{_RANGE})?\])?")
_OVERSHOOT = 3  # rows that Kaldi lets a range reach past the end


class ArchiveEntry(NamedTuple):
    """Where one value is stored. Each method reads it anew, so threads and workers may share it."""

    path: Path
    offset: int = 0
    rows: tuple[int, int] | None = None  # the first and the last
    columns: tuple[int, int] | None = None

    def matrix(self) -> Floats:
        """The value as a matrix: float32[rows, columns]."""
        with _opened(self.path, self.offset) as reader:
            values = reader.header().matrix()
        rows = self._part(self.rows, len(values), _OVERSHOOT)
        columns = self._part(self.columns, values.shape[1], 0)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(values[rows, columns], np.float32)

    def vector(self) -> Floats:
        """The value as a float32 vector."""
        with _opened(self.path, self.offset) as reader:
            return reader.header().vector().astype(np.float32)

    def alignment(self) -> Ints:
        """The value as a vector of integers."""
        with _opened(self.path, self.offset) as reader:
            return reader.header().alignment()

    def _part(self, ends: tuple[int, int] | None, size: int, slack: int) -> slice:
        if ends and not (ends[0] <= ends[1] < size + slack and ends[0] < size):
            raise InputError(f"the range {ends[0]}:{ends[1]} lies outside a matrix", self.path)
        return slice(ends[0], ends[1] + 1) if ends else slice(None)


def read_index(
    path: StrPath,
    encoding: str = "utf-8",
    value: Callable[[KaldiReader], object] = KaldiReader.matrix,
) -> dict[str, ArchiveEntry]:
    """The entries of a script file by key, or of an archive if the name ends in `.ark`.

    An archive is read through once, with `value`, to find where its entries lie.
    """
    path, entries = Path(path), dict[str, ArchiveEntry]()
    listed = _scan(path, value) if path.suffix == ".ark" else _script(path, encoding)
    for line, key, entry in listed:
        if key in entries:
            raise InputError(f"the key {key[:80]} occurs twice", path, line)
        entries[key] = entry
    return entries


class ArchiveWriter:
    """Appends values to an open binary file. `name` is the path that the script file gives it."""

    def __init__(self, file: IO[bytes], name: StrPath, compress: bool = False) -> None:
        self._file, self._name, self._compress = file, name, compress
        self._size, self._offsets = 0, dict[str, int]()

    def write(self, key: str, values: np.ndarray) -> None:
        """Append a float matrix, a float vector or an integer vector under a new key."""
        if key.split() != [key] or key in self._offsets:
            raise InputError(f"{key!r} cannot be a key of a Kaldi archive: keys are distinct words")
        self._offsets[key] = self._size + self._file.write(f"{key} ".encode())
        self._size = self._offsets[key] + self._file.write(encode(values, self._compress))

    def script(self) -> str:
        """The text of the script file, sorted as Kaldi wants it."""
        return "".join(f"{key} {self._name}:{at}\n" for key, at in sorted(self._offsets.items()))


def _script(path: Path, encoding: str) -> Iterator[tuple[int | None, str, ArchiveEntry]]:
    files: dict[str, Path] = {}
    for number, line in read_lines(path, encoding):
        key, *rest = line.split(maxsplit=1)
        if not rest or not (found := _LOCATION.fullmatch(rest[0])):
            raise InputError("a line needs a key and a file, as in `id a.ark:12`", path, number)
        if rest[0].endswith("|"):
            raise InputError("commands are not run; use copy-feats to store them", path, number)
        name, offset, *ranges = found.groups()
        if name not in files:
            files[name] = _locate(name, path)
        yield number, key, ArchiveEntry(files[name], int(offset or 0), *map(_ends, ranges))


def _ends(text: str | None) -> tuple[int, int] | None:
    first, _, last = (text or ":").partition(":")
    return (int(first), int(last)) if first else None


def _locate(name: str, script: Path) -> Path:
    """Kaldi's paths start at the recipe's folder, which is the current one or above the script."""
    folders = Path.cwd(), *script.absolute().parents
    places = [*(folder / name for folder in folders), folders[1] / Path(name).name]
    return next(filter(os.path.isfile, places), places[0])


def _scan(
    path: Path, value: Callable[[KaldiReader], object]
) -> Iterator[tuple[int | None, str, ArchiveEntry]]:
    with _opened(path, 0) as reader:
        while reader.peek():
            yield None, reader.token(), ArchiveEntry(path.absolute(), reader.offset)
            value(reader.header())
        if reader.content[reader.offset : reader.offset + 4096].strip():
            raise reader.error("is not a Kaldi archive")


@contextmanager
def _opened(path: Path, offset: int) -> Iterator[KaldiReader]:
    if path.exists() and not path.is_file():
        raise InputError("is no regular file, which an archive must be", path)
    if plain_name(path) != path.name:
        raise InputError("unpack it first, since values are read from the middle", path)
    with reading(path) as file:
        if not os.fstat(file.fileno()).st_size:
            yield KaldiReader(b"", path, offset)
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield KaldiReader(content, path, offset)
