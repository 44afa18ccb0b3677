"""Frozen dataclasses of settings: checking them against their annotations, and changing them."""

from collections.abc import Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np
from msgspec import inspect

from asr.base.errors import InputError

Record = TypeVar("Record")

_PLAIN_NAMES = {
    inspect.BoolType: "true or false",
    inspect.StrType: "a string",
    inspect.DictType: "a table of lists",
}


def check_fields(record: Any) -> None:
    """For `__post_init__`: refuse a value that does not fit its field, and convert the others."""
    for field in fields(record):
        value = _converted(type(record), field.name, getattr(record, field.name))
        object.__setattr__(record, field.name, value)


def changed(record: Record, table: Mapping[str, Any]) -> Record:
    """A copy with the values in `table`. An unknown key or an unfit value is an InputError."""
    names = [field.name for field in fields(record)]  # type: ignore[arg-type]
    if unknown := [key for key in table if key not in names]:
        raise InputError(f"unknown setting {unknown[0]!r}; settings are: {', '.join(names)}")
    values = {key: _converted(type(record), key, value) for key, value in table.items()}
    return replace(record, **values)  # type: ignore[type-var]


def differences(record: Any, usual: Any) -> dict[str, Any]:
    """The table of plain values with which `changed` makes `record` out of `usual`."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    table = {name: value for name, value in values.items() if value != getattr(usual, name)}
    return msgspec.json.decode(msgspec.json.encode(table))


@cache
def _annotations(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _converted(kind: Any, name: str, value: Any) -> Any:
    annotation = _annotations(kind)[name]
    try:
        return msgspec.convert(value.item() if isinstance(value, np.generic) else value, annotation)
    except msgspec.ValidationError:
        expected = _describe(inspect.type_info(annotation))
        raise InputError(f"{name} must be {expected}, not {value!r:.40}") from None


def _describe(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType(types=types):
            return " or ".join(_describe(t) for t in types if not isinstance(t, inspect.NoneType))
        case inspect.LiteralType(values=values):
            return f"one of {', '.join(map(str, values))}"
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            number = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            bounds = f" from {low:g}" if low is not None else ""
            return number + bounds + (f" to {high:g}" if high is not None and high < 1e9 else "")
        case inspect.DataclassType(cls=cls):
            return f"a {cls.__name__}"
        case inspect.VarTupleType(item_type=item):
            return f"a list of which each is {_describe(item)}"
    return _PLAIN_NAMES.get(type(kind), "of another type")
