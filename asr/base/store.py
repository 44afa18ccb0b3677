"""The one binary container: a JSON header, then arrays that memory-map. Loading runs no code.

Layout: the magic bytes, the header's length as 8 little-endian bytes, the header, each array
in C order at a multiple of 64 bytes, and optionally a checksum at the next such multiple.
"""

import json
import math
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asr.base.checks import refusing_damage, require
from asr.base.errors import InputError
from asr.base.files import peek, writing
from asr.base.types import StrPath

MAGIC = b"\x93ASRDATA"
_PREFIX = len(MAGIC) + 8
_ALIGNMENT = 64


class Format(NamedTuple):
    """A kind of stored file: its name, and the newest version that this release knows."""

    name: str
    version: int
    summed: bool = True  # not for caches, of which a run reads only a part


class Stored(NamedTuple):
    """What `load_arrays` found in a file: its arrays, its JSON facts and its format's version."""

    arrays: dict[str, NDArray[Any]]
    facts: dict[str, Any]
    version: int


def is_store(path: StrPath) -> bool:
    """Whether the file starts as those of `save_arrays` do."""
    return peek(path, len(MAGIC)) == MAGIC


def save_arrays(
    path: StrPath, kind: Format, arrays: Mapping[str, NDArray[Any]], **facts: Any
) -> None:
    """Write arrays, and facts that JSON can hold, atomically."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = json.dumps(
        {"format": kind.name, "version": kind.version, "arrays": layout, "facts": facts}
    ).encode()
    pieces = chain(
        [np.frombuffer(MAGIC + len(header).to_bytes(8, "little") + header, np.uint8)],
        (np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in arrays.values()),
    )
    with writing(path) as file:
        total = size = 0
        for piece in pieces:
            size += file.write(bytes(-size % _ALIGNMENT)) + file.write(piece.data)
            total += kind.summed and _sum(piece)
        if kind.summed:
            file.write(bytes(-size % _ALIGNMENT) + (total % 2**64).to_bytes(8, "little"))


def _sum(content: NDArray[np.uint8]) -> int:
    """Of 64-bit words. It catches stray bytes at the speed of memory, which no hash does."""
    whole = len(content) // 8 * 8
    return int(content[:whole].view("<u8").sum()) + int.from_bytes(content[whole:].data, "little")


def load_arrays(path: StrPath, kind: Format) -> Stored:
    """Map a file written by `save_arrays`. The caller checks what the arrays hold."""
    if not is_store(path):
        raise InputError(f"not a {kind.name} file", path)
    # Copy-on-write keeps the arrays writable, so that kernels need only one signature.
    content = np.asarray(np.memmap(Path(path), mode="c"))
    with refusing_damage(path):
        end = _PREFIX + int.from_bytes(content[len(MAGIC) : _PREFIX].tobytes(), "little")
        header = json.loads(content[_PREFIX:end].tobytes())
        name, version, arrays = header["format"], int(header["version"]), {}
        for key, (dtype, shape) in header["arrays"].items():
            start = end + -end % _ALIGNMENT
            end = start + math.prod(map(int, shape)) * np.dtype(dtype).itemsize
            arrays[key] = content[start:end].view(dtype).reshape(shape)
        facts = dict(header["facts"])
        if len(content) != end:
            require(len(content) == end + -end % _ALIGNMENT + 8)
            require(_sum(content[:-8]) == _sum(content[-8:]))
    if name != kind.name:
        raise InputError(f"holds a {name}, not a {kind.name}", path)
    if version > kind.version:
        raise InputError(f"{name} format {version} needs a newer release of asr", path)
    return Stored(arrays, facts, version)
