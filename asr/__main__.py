"""The process that runs the `asr` command."""

import io
import sys

from asr.base.interrupts import exit_on_signals


def run() -> None:
    exit_on_signals()  # before the imports, in which Ctrl-C would print a traceback
    from asr.cli.main import main

    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected results are as our files are
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    main()


if __name__ == "__main__":
    run()
