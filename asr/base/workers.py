"""The one parallel map. Results come in input order, so sums do not depend on the job count."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.types import Seconds

Item = TypeVar("Item")
Result = TypeVar("Result")
Submit = Callable[[Any], Callable[[], Any]]  # starts an item, and returns what waits for its result

# A sum can cost as much to send as to compute. 12 items make 8 runs, and 600 make 60.
_RUN_FACTOR, _MOST_RUNS = 6, 128


def every_core() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs work on `jobs` threads (default: every core)."""

    remote = False  # whether functions, items and results travel to other processes

    def __init__(self, jobs: int | None = None) -> None:
        is_count = isinstance(jobs, Integral) and not isinstance(jobs, bool) and jobs >= 1
        if jobs is not None and not is_count:
            raise InputError(f"jobs must be a whole number from 1, or None, not {jobs!r}")
        self.jobs = jobs and int(jobs)

    def __repr__(self) -> str:
        return f"Workers(jobs={self.jobs})"

    @property
    def count(self) -> int:
        """How many items can be worked on at once."""
        return self.jobs or every_core()

    def cpu_seconds(self) -> Seconds:
        """A clock that counts this process and all work done for it."""
        return time.process_time()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the function's result for each item, in order, working a few items ahead."""
        with self._running(function) as submit:
            waiting: deque[Callable[[], Result]] = deque()
            for item in items:
                waiting.append(submit(item))
                if len(waiting) > 2 * self.count:  # bounds the results that wait in memory
                    yield waiting.popleft()()
            while waiting:
                yield waiting.popleft()()

    def sum(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Result:
        """The sum of the function's results for all items.

        Each task adds up a run of items. The runs depend only on the number of items, so the
        rounding is the same for any number of workers.
        """
        if not len(items):
            raise InputError("there are no items to add up")
        count = min(len(items), math.isqrt(_RUN_FACTOR * len(items)), _MOST_RUNS)
        bounds = pairwise(len(items) * number // count for number in range(count + 1))
        runs = (items[low:high] for low, high in bounds)
        return _total(self.map(partial(_add_up, function), runs))

    @contextmanager
    def _running(self, function: Callable[[Any], Any]) -> Iterator[Submit]:
        threads = ThreadPoolExecutor(self.count)
        try:
            with one_blas_thread():
                yield lambda item: threads.submit(function, item).result
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _add_up(function: Callable[[Item], Result], items: Iterable[Item]) -> Result:
    return _total(map(function, items))


def _total(results: Iterator[Any]) -> Any:
    """In place, and letting go of each result before the next is made: they can be large."""
    total = next(results)
    for result in results:
        total += result
        del result
    return total
