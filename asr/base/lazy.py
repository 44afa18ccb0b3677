"""Values that are made on first use, and only once however many threads ask."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_making = threading.RLock()  # one for all, so that objects stay picklable and cannot deadlock


class locked_property(cached_property[Value]):  # noqa: N801
    """For costly values. Since Python 3.12, `cached_property` lets each thread make its own."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with _making:
            return super().__get__(instance, owner)


class Lazy(Generic[Value]):
    """Calling it gives the result of `make`."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make

    @locked_property
    def _value(self) -> Value:
        return self._make()

    def __call__(self) -> Value:
        return self._value
