"""Ending at once on Ctrl-C, and taking what is half-written along.

KeyboardInterrupt would not do: it waits for a kernel or the compiler to return, and is lost when
it lands in a callback from C.
"""

import os
import secrets
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

DRAFTS = "." + "[0-9a-f]" * 16 + ".partial"  # the pattern of their names
_SHOW_CURSOR = b"\x1b[?25h\n"  # a progress bar hides it
_drafts: set[Path] = set()
_changing = threading.RLock()  # an interrupt keeps it, so that no draft can begin afterwards


@contextmanager
def draft(parent: Path, is_folder: bool = False) -> Iterator[Path]:
    """A new, hidden file or folder. It is deleted at the end, unless it was renamed by then."""
    path = parent / f".{secrets.token_hex(8)}.partial"
    with _changing:
        parent.mkdir(parents=True, exist_ok=True)
        path.mkdir(0o700) if is_folder else path.touch()
        _drafts.add(path)
    try:
        yield path
    finally:
        delete(path)
        with _changing:
            _drafts.discard(path)


def scratch() -> AbstractContextManager[Path]:
    """A temporary folder that an interrupt deletes too."""
    return draft(Path(tempfile.gettempdir()), is_folder=True)


def uninterrupted() -> AbstractContextManager[object]:
    """Make an interrupt wait until the block has ended. For short steps that must not be halved."""
    return _changing


def delete(path: Path) -> None:
    """Delete a file or a whole folder, ignoring any failure."""
    with suppress(OSError):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


def exit_on_signals() -> None:
    """Make an interrupt delete the drafts and end the process. Only the command line calls this.

    A signal that the parent process ignores, as under nohup, stays ignored.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    names = "SIGINT", "SIGTERM", "SIGHUP"
    fatal = {n for n in signal.Signals if n.name in names and signal.getsignal(n) != signal.SIG_IGN}
    for each in fatal:
        signal.signal(each, lambda *_: None)

    def watch() -> None:
        while (number := receiver.recv(1)[0]) not in fatal:
            pass
        _changing.acquire()
        try:
            for path in sorted(_drafts, reverse=True):  # what is inside a folder goes first
                delete(path)
            if os.isatty(2):
                os.write(2, _SHOW_CURSOR)
        finally:
            os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()
