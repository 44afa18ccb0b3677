"""Remembering the files that a command reads, so that none of its outputs replaces one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError

Identity = tuple[int, int]  # device and inode, which all links to a file share


class _Run(NamedTuple):
    inputs: set[Identity | None]
    is_written: dict[Path, bool]  # for each output that the user named


_runs: list[_Run] = []  # no context variable, since worker threads would not see it


@contextmanager
def recording_inputs(named: Iterable[Path], outputs: Iterable[Path]) -> Iterator[None]:
    """Count as inputs the `named` files and every file that is read inside the block.

    `outputs` are the paths that the user gave as outputs.
    """
    inputs = set(map(_identity, named)) - {None}
    _runs.append(_Run(inputs, dict.fromkeys(map(followed, outputs), False)))
    try:
        yield
    finally:
        _runs.pop()


def note_input(status: os.stat_result) -> None:
    """Count the file with this status as an input of the running command."""
    for run in _runs:
        run.inputs.add((status.st_dev, status.st_ino))


def refuse_input(path: Path) -> None:
    """Raise an InputError if the running command was given this file, or has read it."""
    if any(_identity(path) in run.inputs for run in _runs):
        raise InputError("is an input, and would be overwritten", path)


def note_output(path: Path) -> None:
    """Call before replacing a file. One that the user named must be no input, and is written once.

    Other files, such as caches and the parts of a model, may be read and written in one run.
    """
    for run in _runs:
        if (real := followed(path)) in run.is_written:
            if run.is_written[real]:
                raise InputError("holds another output of this command", path)
            refuse_input(path)
            run.is_written[real] = True


def followed(path: Path) -> Path:
    """The absolute path with every symbolic link followed. A circle of links is no error."""
    return Path(os.path.realpath(path))


def is_within(path: Path, place: Path) -> bool:
    """Whether `path` is the existing `place` or lies below it, as written or through links."""
    wanted = _identity(place)
    routes = followed(path), Path(os.path.abspath(path))  # noqa: PTH100 (it removes "..")
    steps = (step for route in routes for step in (route, *route.parents))
    return wanted is not None and wanted in map(_identity, steps)


def _identity(path: Path) -> Identity | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None
