"""The one parallel map. Results come in input order, so sums do not depend on the job count."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def every_core() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """Runs work on `jobs` threads (default: every core), or on a given executor."""

    jobs: int | None = None
    executor: Executor | None = None

    @property
    def count(self) -> int:
        return self.jobs or every_core()

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        with ExitStack() as stack:
            executor = self.executor
            if executor is None:
                stack.enter_context(threadpool_limits(1))
                executor = ThreadPoolExecutor(self.count)
                stack.callback(executor.shutdown, wait=False, cancel_futures=True)
            running: deque[Future[Result]] = deque()
            for item in items:
                running.append(executor.submit(function, item))
                if len(running) > 2 * self.count:  # bounds the results that wait in memory
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
