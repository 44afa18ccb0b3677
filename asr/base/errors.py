"""The error that users can act on."""

from os import PathLike


class InputError(ValueError):
    """Unusable input. The command line prints the message alone and exits with status 2."""

    def __init__(
        self, message: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{place}: {message}" if place else message)
