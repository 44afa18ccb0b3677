"""Where the command line's messages go: to stderr, and to a log file in a work folder."""

import logging
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import typer

from asr.base.errors import printable

LOG_FILE = "asr.log"

log = logging.getLogger("asr")
_log_only = logging.getLogger("asr.log_only")  # for what the user is shown in another way


class _Console(logging.Handler):
    started = time.time()

    def emit(self, record: logging.LogRecord) -> None:
        is_verbose = self.level == logging.DEBUG
        if record.name != _log_only.name and (
            is_verbose or record.name.split(".")[0] != "distributed"
        ):
            clock = f"[{record.created - self.started:7.2f}] " * is_verbose
            with suppress(OSError):
                print(clock + printable(self.format(record)), file=sys.stderr, flush=True)


class _WorkLog(logging.Handler):
    """Lines wait until the folder exists, so that a mistyped command leaves nothing behind."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        self._path, self._waiting = path, list[str]()

    def emit(self, record: logging.LogRecord) -> None:
        self._waiting.append(printable(self.format(record)) + "\n")
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.writelines(self._waiting)
            self._waiting.clear()


_console = _Console()


def show_messages() -> None:
    """Send messages to stderr, unless a program that runs us has set up logging itself."""
    _console.setLevel(logging.INFO)
    logging.basicConfig(format="%(message)s", handlers=[_console])
    log.setLevel(logging.INFO)


def be_verbose(wanted: bool) -> None:
    if wanted:
        _console.setLevel(logging.DEBUG)
        log.setLevel(logging.DEBUG)


def report(line: str) -> None:
    """Print a line that is no log message on stderr, and keep it in the log file too."""
    print(printable(line), file=sys.stderr)
    _log_only.debug("%s", line)


def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("wordgraph-asr")
    except metadata.PackageNotFoundError:
        return "unknown"


@contextmanager
def work_log(folder: Path) -> Iterator[None]:
    """Append all messages, those of -v included, to the folder's log file."""
    handler, level = _WorkLog(folder / LOG_FILE), log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        _log_only.debug(
            "asr %s (version %s, in %s)", shlex.join(sys.argv[1:]), version(), Path.cwd()
        )
        yield
        _log_only.debug("finished")
    except typer.Exit as stop:
        _log_only.debug("finished with status %d", stop.exit_code)
        raise
    except Exception as error:
        _log_only.debug("failed: %s", error, exc_info=not isinstance(error, ValueError | OSError))
        raise
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
