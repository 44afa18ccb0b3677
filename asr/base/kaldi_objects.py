"""Kaldi's encoding of tokens, numbers, vectors and matrices, in binary and as text.

Every count is checked against the bytes that remain, so a damaged file cannot claim much memory.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints, StrPath

_BINARY = b"\0B"
_TOKEN = re.compile(rb"\s*(\S{1,1000})(?:\s|\Z)")
_OPENING = re.compile(rb"\s*\[")
_SIZED_INTEGER = np.dtype([("size", "i1"), ("value", "<i4")])
_QUARTILE_CODES = 0, 64, 192, 255  # the bytes that stand for a compressed column's percentiles


class KaldiReader:
    """Reads the objects that follow `offset`. Their header says whether they are binary."""

    def __init__(self, content: bytes | mmap, path: StrPath, offset: int = 0) -> None:
        self.content, self.path, self.offset = content, path, offset
        self.binary = False

    def header(self) -> "KaldiReader":
        """Read the mark that tells binary from text, and return this reader.

        Call it at the start of a file, and of each value in an archive.
        """
        self.binary = self.content[self.offset : self.offset + 2] == _BINARY
        self.offset += 2 * self.binary
        return self

    def error(self, problem: str) -> InputError:
        """An InputError that names the file and the current byte."""
        return InputError(f"{problem} at byte {self.offset:,}", self.path)

    def peek(self) -> str:
        """The next token, which is not consumed; empty if there is none."""
        found = _TOKEN.match(self.content, self.offset)
        return found[1].decode(errors="replace") if found else ""

    def token(self) -> str:
        if not (found := _TOKEN.match(self.content, self.offset)):
            raise self.error("is truncated, or not in Kaldi's format,")
        self.offset = found.end()
        return found[1].decode(errors="replace")

    def expect(self, *tokens: str) -> str:
        """Read the next token, which must be one of these."""
        if (token := self.token()) not in tokens:
            raise self.error(f"has {token[:30]!r} in place of {' or '.join(tokens)}")
        return token

    def integer(self) -> int:
        if self.binary:
            size, value = struct.unpack("<bi", self._take(5))
            if abs(size) != 4:  # the sign says whether the type has one
                raise self.error("lacks an integer")
            return value
        with self._parsing():
            return int(np.int32(int(self.token())))

    def real(self) -> float:
        with self._parsing():
            if not self.binary:
                return float(self.token())
            kind = {b"\4": "<f4", b"\10": "<f8"}[self._take(1)]
            return float(self._array(kind, 1)[0])

    def integers(self) -> Ints:
        """A list of integers inside a model."""
        if not self.binary:
            with self._parsing():
                return np.array(self._bracketed().split(), np.int32)
        return self._array("<i4", self.integer())

    def alignment(self) -> Ints:
        """A list of integers that is an archive's value."""
        if self.binary:
            items = self._array(_SIZED_INTEGER, self.integer())
            if (items["size"] != 4).any():
                raise self.error("lacks a list of integers")
            return items["value"].copy()
        self.offset -= self.content[self.offset - 1 : self.offset] == b"\n"  # an empty list
        end = self.content.find(b"\n", self.offset)
        line = self._take((len(self.content) if end < 0 else end) - self.offset)
        with self._parsing():
            return np.array(line.split(), np.int32)

    def vector(self) -> Floats:
        if not self.binary:
            with self._parsing():
                return np.array(self._bracketed().split(), np.float64)
        kind = self.expect("FV", "DV")
        return self._array("<f4" if kind == "FV" else "<f8", self.integer())

    def matrix(self) -> Floats:
        """Read a matrix: float64 if it was stored so or as text, and else float32."""
        if not self.binary:
            rows = [row for line in self._bracketed().split(b"\n") if (row := line.split())]
            with self._parsing():
                return np.array(rows, np.float64).reshape(len(rows), -1 if rows else 0)
        kind = self.expect("FM", "DM", "CM", "CM2", "CM3")
        if kind.startswith("CM"):
            with np.errstate(all="ignore"):  # from a damaged range
                return self._compressed(kind)
        return self._array("<f4" if kind == "FM" else "<f8", self.integer(), self.integer())

    def _compressed(self, kind: str) -> Floats:
        least, span, rows, columns = struct.unpack("<ffii", self._take(16))
        least, span = np.float32(least), np.float32(span)
        if kind != "CM":
            codes = self._array("<u2" if kind == "CM2" else "u1", rows, columns)
            return least + span / np.float32(np.iinfo(codes.dtype).max) * codes
        quartiles = least + span / np.float32(65535) * self._array("<u2", columns, 4)
        codes = self._array("u1", columns, rows)
        values = np.empty((rows, columns), np.float32)
        for column in range(columns):
            values[:, column] = np.interp(codes[column], _QUARTILE_CODES, quartiles[column])
        return values

    def _array(self, kind: str | np.dtype, *shape: int) -> np.ndarray:
        if min(shape) < 0 or (shape[0] and not shape[-1]):
            raise self.error("has an impossible size")
        content = self._take(np.dtype(kind).itemsize * int(np.prod(shape, dtype=object)))
        return np.frombuffer(content, kind).reshape(shape).copy()

    def _take(self, size: int) -> bytes:
        if self.offset + size > len(self.content):
            raise self.error("is truncated")
        self.offset += size
        return self.content[self.offset - size : self.offset]

    def _bracketed(self) -> bytes:
        if not (found := _OPENING.match(self.content, self.offset)):
            raise self.error("lacks a vector or a matrix")
        if (end := self.content.find(b"]", found.end())) < 0:
            raise self.error("is truncated")
        self.offset = end + 1
        return self.content[found.end() : end]

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, OverflowError, KeyError):
            raise self.error("has malformed numbers") from None


def encode(values: np.ndarray, compress: bool = False) -> bytes:
    """A matrix, a vector or a list of integers, as a binary file or archive holds it.

    `compress` stores a matrix in two bytes a value, to 1 part in 65,535 of its range.
    """
    if values.dtype.kind in "iu" and values.ndim == 1:
        items = np.full(len(values) + 1, 4, _SIZED_INTEGER)
        items["value"] = np.append(len(values), values)
        return _BINARY + items.tobytes()
    if values.dtype.kind != "f" or values.ndim not in (1, 2):
        raise ValueError("Kaldi stores matrices, vectors and lists of integers")
    shape = values.shape if values.size else (0,) * values.ndim  # Kaldi has one empty matrix
    if compress and values.ndim == 2 and values.size:
        least, span = values.min(), np.ptp(values) or 1.0
        codes = np.rint((values - least) / span * 65535).astype("<u2")
        return _BINARY + b"CM2 " + struct.pack("<ffii", least, span, *shape) + codes.tobytes()
    letter, kind = ("D", "<f8") if values.itemsize == 8 else ("F", "<f4")
    sizes = b"".join(struct.pack("<bi", 4, size) for size in shape)
    token = f"{letter}{'VM'[values.ndim - 1]} ".encode()
    return _BINARY + token + sizes + values.astype(kind).tobytes()
