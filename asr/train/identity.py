"""Names for cached results, made from everything that the results depend on."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asr.corpus.utterance import Utterance


def fingerprint(*parts: object) -> str:
    """Of plain values, whose `repr` shows all that they hold."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def contents(value: Any) -> Any:
    """Plain values that stand for arrays, or for records that hold arrays."""
    if isinstance(value, np.ndarray):
        flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return value.dtype.str, value.shape, hashlib.sha256(flat.data).hexdigest()
    if is_dataclass(value):
        return [contents(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return contents(list(value.items()))
    return [contents(each) for each in value] if isinstance(value, tuple | list) else value


def audio_of(utterance: Utterance) -> tuple[object, ...]:
    """Which samples an utterance is. A file counts as changed when its size or time does."""
    source: object = utterance.recording.source
    if isinstance(source, Path):
        try:
            status = source.stat()
            source = str(source.resolve()), status.st_size, status.st_mtime_ns
        except (OSError, ValueError):  # reading it will give the reason
            source = str(source)
    return source, utterance.recording.offset, utterance.start, utterance.end, utterance.channel
