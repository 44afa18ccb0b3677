"""Names for cached results, made from everything that the results depend on."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def fingerprint(*parts: object) -> str:
    """A digest of plain values, arrays, and records, lists and mappings of those."""
    return hashlib.sha256(repr(_plain(parts)).encode()).hexdigest()[:20]


def _plain(value: Any) -> Any:
    """The value in a form whose `repr` shows all that it holds."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, np.ndarray):
        flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return value.dtype.str, value.shape, hashlib.sha256(flat.data).hexdigest()
    if is_dataclass(value):
        return [_plain(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Mapping):
        return _plain(list(value.items()))
    return [_plain(each) for each in value] if isinstance(value, tuple | list) else value
