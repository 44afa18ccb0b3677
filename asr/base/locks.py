"""Keeping two runs out of one folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asr.base.errors import InputError
from asr.base.interrupts import delete

_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{16}\.partial")


@contextmanager
def exclusively(folder: Path, *inner: str) -> Iterator[None]:
    """Hold the folder, and delete what a killed run left half-written in it.

    `inner` are patterns of sub-folders to sweep too. The system frees the lock of a killed run.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file, where a folder is needed", folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError("another run is using this folder", folder) from None
    with held:
        for pattern in (".", *inner):
            for path in list(folder.glob(f"{pattern}/.*.partial")):
                if _HALF_WRITTEN.fullmatch(path.name):
                    delete(path)
        yield
