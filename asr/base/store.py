"""The one binary container: a JSON header, then arrays that memory-map. Loading runs no code.

Layout: the magic bytes, the header's length as 8 little-endian bytes, the header, and each array
in C order at a multiple of 64 bytes.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asr.base.errors import InputError
from asr.base.files import peek, writing
from asr.base.types import StrPath

MAGIC = b"\x93ASRDATA"
_PREFIX = len(MAGIC) + 8
_ALIGNMENT = 64


class Format(NamedTuple):
    name: str
    version: int


class Stored(NamedTuple):
    arrays: dict[str, NDArray[Any]]
    facts: dict[str, Any]
    version: int


def is_store(path: StrPath) -> bool:
    return peek(path, len(MAGIC)) == MAGIC


def save_arrays(
    path: StrPath, kind: Format, arrays: Mapping[str, NDArray[Any]], **facts: Any
) -> None:
    """Write arrays, and facts that JSON can hold, atomically."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    header = json.dumps(
        {"format": kind.name, "version": kind.version, "arrays": layout, "facts": facts}
    ).encode()
    with writing(path) as file:
        file.write(MAGIC + len(header).to_bytes(8, "little") + header)
        for array in arrays.values():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def load_arrays(path: StrPath, kind: Format) -> Stored:
    """Map a file written by `save_arrays`. The caller checks what the arrays hold."""
    if not is_store(path):
        raise InputError(f"not a {kind.name} file", path)
    # Copy-on-write keeps the arrays writable, so that kernels need only one signature.
    content = np.asarray(np.memmap(Path(path), mode="c"))
    try:
        end = _PREFIX + int.from_bytes(content[len(MAGIC) : _PREFIX].tobytes(), "little")
        header = json.loads(content[_PREFIX:end].tobytes())
        name, version, arrays = header["format"], int(header["version"]), {}
        for key, (dtype, shape) in header["arrays"].items():
            start = end + -end % _ALIGNMENT
            end = start + math.prod(map(int, shape)) * np.dtype(dtype).itemsize
            arrays[key] = content[start:end].view(dtype).reshape(shape)
        facts = dict(header["facts"])
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError("the file is damaged or truncated", path) from None
    if name != kind.name:
        raise InputError(f"holds a {name}, not a {kind.name}", path)
    if version > kind.version:
        raise InputError(f"{name} format {version} needs a newer release of asr", path)
    return Stored(arrays, facts, version)
