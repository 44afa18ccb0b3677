"""Progress: a bar on a terminal, and a plain line now and then when the command line has none."""

import logging
import math
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")

log = logging.getLogger(__name__)

_LEAST_GAP, _MOST_GAP = 10.0, 300.0  # seconds between lines
_GAP_SHARE = 0.2  # of the time so far, so that a long run does not fill its log


class _Schedule:
    """When the next line is due. One schedule serves all loops, nested or in turn."""

    started, due = 0.0, math.inf

    def postpone(self, now: float) -> None:
        self.due = now + min(max(_LEAST_GAP, _GAP_SHARE * (now - self.started)), _MOST_GAP)


_schedule = _Schedule()


@contextmanager
def plain_progress() -> Iterator[None]:
    """Inside this block, long loops log their progress when stderr is no terminal."""
    _schedule.started = monotonic()
    _schedule.postpone(_schedule.started)
    try:
        yield
    finally:
        _schedule.due = math.inf


def track(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    """Yield the items, showing how many of `total` are done and the time left."""
    started = monotonic()
    total = len(items) if total is None and isinstance(items, Sized) else total
    has_terminal = sys.stderr is not None and sys.stderr.isatty()
    yield from (_with_bar if has_terminal else _with_lines)(items, description, total)
    log.debug("%s: done in %.2f s", description, monotonic() - started)


def _with_bar(items: Iterable[Item], description: str, total: float | None) -> Iterator[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        yield from bars.track(items, total=total, description=escape(description))


def _with_lines(items: Iterable[Item], description: str, total: float | None) -> Iterator[Item]:
    started = monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := monotonic()) < _schedule.due:
            continue
        _schedule.postpone(now)
        line = f"{done} of {total:.0f}" if total else f"{done} done"
        if total and done < total:
            line += f", about {timedelta(seconds=round((now - started) * (total / done - 1)))} left"
        log.info("%s: %s", description, line)
