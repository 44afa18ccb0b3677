"""Values that are made on first use, and only once however many threads ask."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_making = threading.RLock()  # one for all, so that objects stay picklable and cannot deadlock


class locked_property(cached_property[Value]):  # noqa: N801
    """A `cached_property` that is computed once, even if several threads ask at the same time.

    Since Python 3.12, the plain one lets each thread compute its own.
    """

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with _making:
            return super().__get__(instance, owner)


class Lazy(Generic[Value]):
    """A function that calls `make` the first time, and returns the same result ever after."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make

    @locked_property
    def _value(self) -> Value:
        return self._make()

    def __call__(self) -> Value:
        return self._value
