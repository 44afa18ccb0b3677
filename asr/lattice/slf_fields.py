"""The fields of an SLF file, split into its header, its nodes and its links."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asr.base.errors import InputError, printable
from asr.base.types import Bools, Floats, Ints, StrPath
from asr.lattice.slf_scanner import scan_columns

_FIELD = re.compile(
    rb"""([^\s=~]+)([=~])("(?:\\.|[^"\\])*"(?!\S)|'(?:\\.|[^'\\])*'(?!\S)|(?:\\.|\S)*)|(\S+)"""
)
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_OUR_HEADER = re.compile(rb"^asrformat=.*\n.*\nN=\d+ L=\d+\n", re.MULTILINE)
_SHORT_NAMES = {
    "NODES": "N",
    "LINKS": "L",
    "START": "S",
    "END": "E",
    "WORD": "W",
    "UTTERANCE": "U",
    "time": "t",
    "var": "v",
    "acoustic": "a",
    "language": "l",
    "ngram": "n",
}
_USED = [*"IJSEWLtvalrn", "ds", *(f"x{number}" for number in range(1, 10))]


class SlfLines(NamedTuple):
    """The node lines or the link lines, by field. An absent value is empty."""

    columns: dict[str, Any]  # lists of bytes, or arrays of numbers that are already read
    lines: Sequence[int]
    path: StrPath

    def texts(self, name: str) -> list[bytes]:
        return self.columns.get(name) or [b""] * len(self.lines)

    def numbers(self, name: str, default: float | None = math.nan) -> Floats:
        """A column as numbers. An absent value is an error, or `default`, or NaN for None."""
        if isinstance(known := self.columns.get(name), np.ndarray):
            return known
        texts = self.texts(name)
        if default is None:
            return np.where(list(map(bool, texts)), self.numbers(name, 0), math.nan)
        try:
            values = np.fromiter(map(float, texts), np.float64, len(texts))
        except ValueError:
            values = np.array([_number(text) if text else default for text in texts])
        self.require(values < 1e30, f"{name}= needs a number")
        return values

    def indices(self, name: str, count: int) -> Ints:
        values = self.numbers(name)
        valid = (values >= 0) & (values < count) & (values == values.round())
        self.require(valid, f"{name}= must be a whole number below {count}")
        return values.astype(np.int32)

    def require(self, valid: Bools, message: str) -> None:
        if not valid.all():
            raise InputError(message, self.path, self.lines[int(valid.argmin())])


class SlfFields(NamedTuple):
    header: dict[str, bytes]
    nodes: SlfLines
    links: SlfLines

    def setting(self, name: str, default: float, least: float = 1e-6) -> float:
        """A number from the header."""
        value = _number(self.header[name]) if name in self.header else default
        if not least <= value < 1e12:
            raise InputError(f"the header's {name}= is not a usable number", self.nodes.path)
        return value


def parse_slf(content: bytes, path: StrPath) -> SlfFields:
    if b"\0" in content[:4]:
        raise InputError("is UTF-16 or binary; save it as UTF-8 text", path)
    return SlfFields(*(_parse_ours(content, path) or _parse(content, path)))


def check_sizes(fields: SlfFields) -> None:
    header, nodes, links = fields
    if "SUBLAT" in header or "L" in nodes.columns:
        raise InputError("sub-lattices are not supported; expand them first", nodes.path)
    for name, kind, table in (("N", "nodes", nodes), ("L", "links", links)):
        if name not in header:
            raise InputError("is empty or not SLF: there is no N= L= line", table.path)
        if (declared := _number(header[name])) != (found := len(table.lines)):
            message = f"is truncated or damaged: it declares {declared:.0f} {kind} and has {found}"
            raise InputError(message, table.path)
        if not found:
            raise InputError(f"the lattice is empty: it has no {kind}", table.path)


def _parse(content: bytes, path: StrPath) -> tuple[dict[str, bytes], SlfLines, SlfLines]:
    header: dict[str, bytes] = {}
    rows: dict[str, dict[int, dict[str, bytes]]] = {"I": {}, "J": {}}
    for number, line in enumerate(content.splitlines(), 1):
        fields = {}
        for name, sign, value, other in _FIELD.findall(line):
            if (name or other).startswith(b"#"):
                break
            if sign != b"=" and other != b".":
                problem = "binary SLF is not supported" if sign else "expected name=value"
                raise InputError(problem, path, number)
            name = name.decode("latin-1")
            fields[_SHORT_NAMES.get(name, name)] = value
        if "J" in fields or "I" in fields:
            rows["J" if "J" in fields else "I"][number] = fields
        else:
            header |= fields
    nodes, links = (
        SlfLines(
            {
                name: [row.get(name, b"") for row in lines.values()]
                for name in _USED
                if any(name in row for row in lines.values())
            },
            list(lines),
            path,
        )
        for lines in rows.values()
    )
    return header, nodes, links


def _parse_ours(
    content: bytes, path: StrPath
) -> tuple[dict[str, bytes], SlfLines, SlfLines] | None:
    """Parse a file from `write_slf` quickly. None if it is not ours, or has been edited."""
    match = _OUR_HEADER.search(content, 0, 2000)
    if not match:
        return None
    if not content.endswith(b"\n") and content.rpartition(b"\n")[2].count(b"=") < 8:
        raise InputError("is truncated: its last line is incomplete", path)
    middle = content.find(b"\nJ=") + 1
    tables = []
    for names, begin, end in (("It", match.end(), middle), ("JSEWvalr", middle, len(content))):
        if not (scanned := scan_columns(content[begin:end], names)):
            return None
        (values, words), line = scanned, content.count(b"\n", 0, begin) + 1
        columns: dict[str, Any] = dict(zip(names, values, strict=True))
        if words:
            columns["W"] = np.array(words, object)[columns["W"].astype(int)].tolist()
        tables.append(SlfLines(columns, range(line, line + values.shape[1]), path))
    return _parse(content[: match.end()], path)[0], tables[0], tables[1]


def decoded(value: bytes, path: StrPath) -> str:
    """A field's text without HTK's quotes and escapes."""
    if len(value) > 1 and value[0] == value[-1] and value[0] in b"'\"":
        value = value[1:-1]
    if b"\\" in value:
        value = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], value)
    try:
        return printable(unicodedata.normalize("NFC", value.decode()))
    except UnicodeDecodeError:
        raise InputError(f"the word {value!r} is not UTF-8", path) from None


def _number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
