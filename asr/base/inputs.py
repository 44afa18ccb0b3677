"""Remembering the files that a command reads, so that none of its outputs replaces one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asr.base.errors import InputError

Identity = tuple[int, int]  # device and inode, which all links to a file share

_read: set[Identity] | None = None
_outputs: set[Identity] = set()


def identity(path: Path) -> Identity | None:
    """What all names of one file or folder have in common; None if there is no such file."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextmanager
def recording_inputs(named: Iterable[Path], outputs: Iterable[Path]) -> Iterator[None]:
    """Count as inputs the `named` files and every file that is read inside the block.

    `outputs` are the paths that the user gave as outputs.
    """
    global _read, _outputs  # not context variables, which worker threads would not see
    _read = set(filter(None, map(identity, named)))
    _outputs = set(filter(None, map(identity, outputs)))
    try:
        yield
    finally:
        _read, _outputs = None, set()


def note_input(status: os.stat_result) -> None:
    if _read is not None:
        _read.add((status.st_dev, status.st_ino))


def refuse_input(path: Path) -> None:
    """Raise an InputError if the running command has read this file."""
    if _read and identity(path) in _read:
        raise InputError("is an input, and would be overwritten", path)


def is_named_output(path: Path) -> bool:
    """Whether the user named this existing file as an output, as opposed to a cache of ours."""
    return bool(_outputs) and identity(path) in _outputs


def is_within(path: Path, place: Path) -> bool:
    """Whether `path` is `place` or lies below it, as it is written or with its links followed."""
    if (wanted := identity(place)) is None:
        return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(place))
    routes = Path(os.path.realpath(path)), Path(os.path.abspath(path))  # noqa: PTH100
    return any(identity(step) == wanted for route in routes for step in (route, *route.parents))
