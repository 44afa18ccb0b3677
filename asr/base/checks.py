"""Checks on stored arrays. Kernels check no bounds, so damage must be refused before them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from asr.base.errors import InputError
from asr.base.types import Ints, StrPath

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, ArithmeticError


@contextmanager
def refusing_damage(path: StrPath) -> Iterator[None]:
    """Turn a failed check, or a missing or malformed entry, into a message about the file."""
    try:
        yield
    except (*_MALFORMED, SyntaxError, RecursionError) as error:  # from types and nesting in headers
        raise InputError("the file is damaged or truncated", path) from error


def require(condition: object) -> None:
    """Raise a ValueError unless the condition holds. Use it inside `refusing_damage`."""
    if not condition:
        raise ValueError("a stored value is out of range")


def checked(array: NDArray[Any], dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
    """The array, if it has this type and shape, and only finite numbers. None is any length."""
    require(array.dtype == dtype)
    require(all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)))
    require(array.dtype.kind != "f" or np.isfinite(array).all())
    return array


def in_range(values: Ints, low: int, high: int) -> bool:
    """Whether every value is at least `low` and below `high`."""
    return not values.size or bool(values.min() >= low and values.max() < high)


def is_offsets(offsets: Ints, total: int) -> bool:
    """Whether the offsets run from 0 to `total` and never fall."""
    return bool(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all())
