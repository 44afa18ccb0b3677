"""Refusing, before any work is done, an output that cannot be written or that is an input."""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

from asr.base.errors import InputError

_OUTPUTS = {"output", "plot", "csv", "report", "work"}  # the names of commands' parameters


def check_destinations(app: typer.Typer) -> None:
    """Put the check in front of each command."""
    for group in app.registered_groups:
        if group.typer_instance:
            check_destinations(group.typer_instance)
    for command in app.registered_commands:
        if command.callback:
            command.callback = _checked(command.callback)


def _checked(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name in sorted(_OUTPUTS & given.keys()):
            if path := given[name]:
                _check(path, _files([given[other] for other in given.keys() - _OUTPUTS]))
        command(**given)

    return run


def _files(values: list[Any]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, list):
            yield from _files(value)
        elif isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (any length)
            yield Path(value)


def _check(path: Path, inputs: Iterator[Path]) -> None:
    from asr.base.files import is_stream

    if is_stream(path):
        return
    if path.is_file() and any(map(path.samefile, inputs)):
        raise InputError("is an input, and would be overwritten", path)
    above = (parent for parent in path.absolute().parents if parent.exists())
    folder = path if path.is_dir() else next(above)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot be written, as {folder} is not a writable folder", path)
