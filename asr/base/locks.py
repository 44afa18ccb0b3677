"""Keeping two runs out of one folder."""

import errno
import functools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from asr.base.errors import InputError
from asr.base.interrupts import DRAFTS, delete

log = logging.getLogger(__name__)

_PATIENCE = 600  # seconds
_UNSUPPORTED = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


@contextmanager
def locked(lock: Path, folder: Path | None = None, wait: bool = False) -> Iterator[bool]:
    """Hold a lock file, which the system frees if the run is killed.

    If another run holds it, wait, or raise an InputError that names `folder`. On a file system
    that has no locks, this warns and gives False.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock).acquire(timeout=_PATIENCE if wait else 0))
            is_held = True
        except Timeout:
            raise InputError("another run is using this folder", folder or lock.parent) from None
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _UNSUPPORTED:
                raise
            is_held = False
            _warn_once()
        yield is_held


@functools.cache
def _warn_once() -> None:
    log.warning("This file system has no locks, so take care that no two runs share a folder")


def is_locked(lock: Path) -> bool:
    """Whether a run holds this lock, or may hold it for all that the file system can tell."""
    try:
        with locked(lock) as is_held:
            return not is_held
    except (InputError, OSError):
        return True


@contextmanager
def exclusively(folder: Path, *inner: str) -> Iterator[None]:
    """Hold the folder, and delete what a killed run left half-written in it.

    `inner` are patterns of sub-folders to sweep too.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file, where a folder is needed", folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / ".lock"):
        for pattern in (".", *inner):
            for path in list(folder.glob(f"{pattern}/{DRAFTS}")):
                delete(path)
        yield
