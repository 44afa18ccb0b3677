"""The entries of a Kaldi lattice archive, text or binary, as lists of arcs."""

import math
import re
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from asr.base.errors import InputError, printable
from asr.base.files import peek, read_lines, reading
from asr.base.types import StrPath

END = -1  # the state that every final weight leads to
_BINARY = re.compile(rb"\s*\S+ (\0B)?\xd6\xfd\xb2\x7e")  # a key, then OpenFst's magic number
_TEXT = re.compile(rb"(\xef\xbb\xbf)?\s*[^\s=#]+[ \t]*\r?\n(\s*\n|\d+\s)")
_ARC_TYPE = re.compile(rb"(compact)?lattice([48])4?")
_MOST_BYTES = 1 << 26  # of one field


class Arc(NamedTuple):
    source: int
    target: int
    label: str  # "0" is no word
    graph_cost: float
    acoustic: float
    frames: int  # the number of its transition ids


Entry = tuple[str, list[Arc] | InputError]  # a key; its arcs, the start's first, or their fault


def is_archive(path: StrPath) -> bool:
    start = peek(path, 1024)
    return bool(_BINARY.match(start) or _TEXT.match(start))


def read_entries(path: StrPath) -> Iterator[Entry]:
    start = peek(path, 1024)
    if _BINARY.match(start):
        return _binary_entries(path)
    if b"\0B" in start:
        raise InputError("is a binary Kaldi archive, but not of lattices", path)
    return _text_entries(path)


def _text_entries(path: StrPath) -> Iterator[Entry]:
    """An entry is a key and the lines up to a blank one."""
    key, previous = None, -1
    lines: list[tuple[int, str]] = []
    for number, line in read_lines(path):
        if number == previous + 1:
            lines.append((number, line))
        elif len(line.split()) > 1:
            raise InputError("expected an utterance id alone on this line", path, number)
        else:
            if key is not None:
                yield key, _text_arcs(lines, path)
            key, lines = line, []
        previous = number
    if key is None:
        raise InputError("the file is empty", path)
    yield key, _text_arcs(lines, path)


def _text_arcs(lines: list[tuple[int, str]], path: StrPath) -> list[Arc] | InputError:
    arcs = []
    for number, line in lines:
        try:
            arcs.append(_text_arc(line.split()))
        except ValueError:
            return InputError("expected a Kaldi lattice's arc or final state", path, number)
    return arcs


def _text_arc(fields: list[str]) -> Arc:
    has_weight = len(fields) in (2, 5) or (len(fields) == 4 and "," in fields[3])
    cost, acoustic, *ids = fields.pop().split(",") if has_weight else ("0", "0")
    frames = ids[0].count("_") + 1 if ids and ids[0] else 0
    if len(fields) == 4:
        frames = int(int(fields.pop(2)) != 0)
    source, target, label = fields if len(fields) > 1 else (fields[0], str(END), "0")
    return Arc(int(source), int(target), label, float(cost), float(acoustic), frames)


def _binary_entries(path: StrPath) -> Iterator[Entry]:
    """After damage, the next entry cannot be found, so the damaged one is the last."""
    with reading(path) as file:
        while key := b"".join(iter(lambda: file.read(1).strip(b" "), b"")).strip():
            name = printable(key[:1000].decode(errors="replace"))
            try:
                arcs = _BinaryFst(file).arcs()
            except (struct.error, ValueError, EOFError):
                yield name, InputError("is truncated or damaged from this lattice on", path)
                return
            yield name, arcs


class _BinaryFst:
    """Reads one of OpenFst's vector FSTs with Kaldi's weights. All numbers are little-endian."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        if file.read(4).startswith(b"\0B"):
            file.read(2)
        kind, arc_type = self._run(1), _ARC_TYPE.fullmatch(self._run(1))
        _, flags, _, self._start, self._states, _ = self._numbers("<iiQqqq")
        if kind != b"vector" or not arc_type or flags & 3:  # these flags announce symbol tables
            raise ValueError("not a lattice")
        self._compact, self._costs = bool(arc_type[1]), "<ff" if arc_type[2] == b"4" else "<dd"

    def arcs(self) -> list[Arc]:
        arcs = []
        for state in range(self._states):
            if math.isfinite((final := self._weight())[0]):
                arcs.append(Arc(state, END, "0", *final))
            for _ in range(*self._numbers("<q")):
                transition, word = self._numbers("<ii")
                cost, acoustic, frames = self._weight()
                frames = frames if self._compact else int(transition != 0)
                (target,) = self._numbers("<i")
                arcs.append(Arc(state, target, str(word), cost, acoustic, frames))
        return sorted(arcs, key=lambda arc: arc.source != self._start)

    def _weight(self) -> tuple[float, float, int]:
        cost, acoustic = self._numbers(self._costs)
        return cost, acoustic, len(self._run(4)) // 4 if self._compact else 0

    def _numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self._file.read(struct.calcsize(layout)))

    def _run(self, item_size: int) -> bytes:
        """A count, and that many items."""
        size = self._numbers("<i")[0] * item_size
        if not 0 <= size <= _MOST_BYTES or len(content := self._file.read(size)) < size:
            raise ValueError("truncated")
        return content
