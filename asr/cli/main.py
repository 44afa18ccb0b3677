"""The `asr` command. Command modules import the library inside functions, to start quickly."""

import atexit
import errno
import gc
import logging
import os
import sys
from typing import NoReturn

from asr.base.errors import InputError, printable
from asr.base.progress import plain_progress
from asr.cli.assembly import assemble
from asr.cli.messages import show_messages

log = logging.getLogger(__name__)

_BAD_PATH = errno.EACCES, errno.EPERM, errno.EROFS, errno.ENAMETOOLONG


def main() -> None:
    # Our threads are the parallelism; idle BLAS threads would only burn CPU.
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage, and collecting at exit frees nothing that matters.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    show_messages()
    try:
        with plain_progress():
            assemble(needed=sys.argv[1:])(prog_name="asr")
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        _fail(message or str(error), 2 if error.errno in _BAD_PATH else 1)
    except MemoryError:
        _fail("out of memory; fewer --jobs or smaller inputs need less", 1)


def _fail(message: str, status: int) -> NoReturn:
    if status == 1:
        log.debug("where the error arose", exc_info=True)
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(status)
