"""The guard around every command: no output replaces an input, a recording or another output.

Folders of results are guarded file by file, in `asr.base.outputs`.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.inputs import followed, is_within, recording_inputs, refuse_input

OUTPUTS = "output", "plot", "csv", "report", "work", "graphs"  # the names of commands' parameters
_MAY_SHARE = {"output", "work"}, {"output", "graphs"}
_MODEL_DEPTH = 3  # of folders, above a model's deepest file


@contextmanager
def guarding(command: str, given: Mapping[str, Any]) -> Iterator[None]:
    """Check a command's outputs before its work. Its other parameters may name inputs."""
    from asr.base.files import check_writable, is_stream

    named = {name: Path(given[name]) for name in OUTPUTS if given.get(name)}
    outputs = {name: path for name, path in named.items() if not is_stream(path)}
    if not outputs:
        yield
        return
    for (name, path), (other, again) in combinations(outputs.items(), 2):
        if followed(path) == followed(again) and {name, other} not in _MAY_SHARE:
            raise InputError(f"is given for both --{name} and --{other}", path)
    inputs = list(_paths(value for name, value in given.items() if name not in OUTPUTS))
    folders = [path for path in inputs if path.is_dir()]
    with recording_inputs(inputs, outputs.values()), ExitStack() as stack:
        for path in outputs.values():
            check_writable(path)
            if not path.is_dir():
                stack.enter_context(_guarding_file(path, f"asr {command}", folders))
        yield


def _paths(values: Iterable[Any]) -> Iterator[Path]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _paths(value)
        elif isinstance(value, str | Path) and os.path.exists(value):  # noqa: PTH110 (any length)
            yield Path(value)


@contextmanager
def _guarding_file(path: Path, kind: str, inputs: list[Path]) -> Iterator[None]:
    """A file among the inputs, or in a model, is replaced only if a ledger shows it to be ours."""
    from asr.base.ledger import Ledger, find_entry

    real = followed(path)
    home = next((each for each in [*inputs, *_models_around(real)] if is_within(path, each)), None)
    ledger, name = find_entry(real) or (home and Ledger(real.parent), real.name)
    written = ledger.files.get(name) if ledger else None
    if path.is_file():
        refuse_input(path)
        if _is_recording(path):
            raise InputError("is a recording, and would be overwritten", path)
        if ledger and written and not ledger.is_intact(name):
            raise InputError("was edited since asr wrote it; move it away first", path)
        if home and not (written and written.kind == kind):
            raise InputError(f"is part of {home}, and would be overwritten", path)
    before = _state(path)
    try:
        yield
    finally:
        if ledger and path.is_file() and _state(path) != before:
            ledger.add(name, written.kind if written else kind)


def _is_recording(path: Path) -> bool:
    from asr.corpus.media import HEADERLESS_SUFFIXES, is_media

    if path.suffix.lower() in HEADERLESS_SUFFIXES:  # people also call text `corpus.raw`
        with suppress(OSError, UnicodeError), path.open(encoding="utf-8", newline="") as file:
            head = file.read(4096)
            return not ("\n" in head and "".join(head.split()).isprintable())
    return is_media(path)


def _models_around(path: Path) -> Iterator[Path]:
    for folder in path.parents[:_MODEL_DEPTH]:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if json.loads((folder / "model.json").read_bytes())["format"].startswith("asr"):
                yield folder


def _state(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
