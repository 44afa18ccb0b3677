"""The error that users can act on."""

import re
from os import PathLike

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey, and undecodable bytes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """Unusable input. The command line prints the message alone and exits with status 2."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(printable(f"{place}: {message}" if place else message))
