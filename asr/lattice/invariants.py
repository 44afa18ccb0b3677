"""Checks on a word graph's arrays. Kernels check no bounds, so no bad graph may reach them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asr.base.errors import InputError

NUMBERS, COSTS = ("source", "target", "word", "variant"), ("acoustic", "pronunciation", "language")


def checked_arrays(fields: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """A WordGraph's arrays by name, as int32 and float32. An InputError says what is wrong."""
    arrays = {name: _column(name, fields[name]) for name in ("time", *NUMBERS, *COSTS)}
    time, source, target = arrays["time"], arrays["source"], arrays["target"]
    for name in (*NUMBERS, *COSTS):
        _require(len(arrays[name]) == len(source) > 0, f"`{name}` needs a value for each edge")
    in_range = source.min() >= 0 and max(source.max(), target.max()) < len(time)
    _require(in_range, f"an edge names a node outside 0 to {len(time) - 1}")
    _require((source < target).all(), "each edge must lead to a node with a higher number")
    _require((source[1:] >= source[:-1]).all(), "edges must be sorted by source")
    _require(time[0] >= 0 and (time[1:] >= time[:-1]).all(), "times must rise from 0 or later")
    leaving, entering = (np.bincount(nodes, minlength=len(time)) for nodes in (source, target))
    _require(leaving[:-1].all() and entering[1:].all(), "a node is on no path from start to end")
    _require(arrays["word"].min() >= -1, "an edge names a word that is not in `words`")
    _require(arrays["variant"].min() >= 0, "variants count from 0")
    for name in COSTS:
        _require(arrays[name].min() > -np.inf, f"`{name}` holds NaN or minus infinity")
    _require(0 < fields["frame_step"] < np.inf, "`frame_step` must be above 0")
    return arrays


def _column(name: str, values: Any) -> NDArray[Any]:
    array, is_cost = np.asarray(values), name in COSTS
    fits = array.ndim == 1 and (array.dtype.kind in ("iuf" if is_cost else "iu") or not array.size)
    _require(fits, f"`{name}` must be one row of {'numbers' if is_cost else 'integers'}")
    return np.ascontiguousarray(array, np.float32 if is_cost else np.int32)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(f"not a word graph: {message}")
