"""Serialised tasks: a function and the model that it holds, as a file that other machines read.

Arrays are memory-mapped on arrival, so the processes of one machine share one copy. The rest is
a pickle, which is only opened if it has the digest that came with the task.
"""

import functools
import hashlib
import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays

_FORMAT = Format("serialised task", 1, summed=False)
_LEAST_MAPPED_BYTES = 4096
_CACHED_FUNCTION = type(functools.cache(len))


class SerialisedTask(NamedTuple):
    """Where the file is, and the digest of its pickle."""

    path: Path
    digest: str


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED_FUNCTION) and "<locals>" in value.__qualname__:
            return functools.cache, (value.__wrapped__,)  # pickle would look it up by name
        return super().reducer_override(value)


def pack(value: object, path: Path) -> SerialisedTask:
    """Write a value to `path`, and return what another process needs to `unpack` it."""
    buffers = []

    def is_inline(buffer: pickle.PickleBuffer) -> bool:
        if small := buffer.raw().nbytes < _LEAST_MAPPED_BYTES:
            return small
        buffers.append(np.frombuffer(buffer.raw(), np.uint8))
        return False

    _Pickler(stream := io.BytesIO(), 5, is_inline).dump(value)
    arrays = [np.frombuffer(stream.getbuffer(), np.uint8), *buffers]
    save_arrays(path, _FORMAT, {str(number): array for number, array in enumerate(arrays)})
    return SerialisedTask(path, hashlib.sha256(stream.getbuffer()).hexdigest())


def unpack(serialised: SerialisedTask) -> Any:
    """The value that `pack` wrote. A missing or changed file is an InputError."""
    if not serialised.path.exists():
        message = "a worker cannot see this folder; a cluster needs a shared file system"
        raise InputError(message, serialised.path.parent)
    mapped, *buffers = load_arrays(serialised.path, _FORMAT).arrays.values()
    stream = mapped.tobytes()
    if hashlib.sha256(stream).hexdigest() != serialised.digest:
        raise InputError("the file was changed on its way to a worker", serialised.path)
    return pickle.loads(stream, buffers=[buffer.data for buffer in buffers])
