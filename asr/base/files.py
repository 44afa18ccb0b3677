"""Reading text, and writing files so that a kill leaves nothing half-written."""

import bz2
import gzip
import lzma
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from asr.base.errors import InputError
from asr.base.types import StrPath

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_unfinished: set[Path] = set()


def data_path(name: str) -> Path:
    """Locate a file under `lexicon/`, `lm/` or `recipes/`, in a wheel or in a checkout."""
    package = Path(__file__).parent.parent
    return (package / "data" if (package / "data").is_dir() else package.parent) / name


@contextmanager
def reading(path: StrPath, mode: str = "rb", **options: Any) -> Iterator[IO[Any]]:
    """Open a file, decompressing by its suffix. A failure to read it is an InputError."""
    try:
        with _OPENERS.get(Path(path).suffix.lower(), open)(path, mode, **options) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {reason}", path) from error


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped text) for each line that is not blank."""
    with reading(path, "rt", encoding=encoding, errors="surrogateescape") as file:
        for number, line in enumerate(file, 1):
            if not line.isascii():
                line = line.removeprefix("\ufeff")
                try:
                    line.encode()  # fails on the escapes that stand for undecodable bytes
                except UnicodeEncodeError:
                    message = f"not {encoding} text; name its encoding with --encoding"
                    raise InputError(message, path, number) from None
            if line := line.strip():
                yield number, line


@contextmanager
def writing(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` only once it is whole, compressing by its suffix."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    _unfinished.add(partial)
    try:
        with partial.open("wb") as file:
            suffix = path.suffix.lower()
            if suffix == ".gz":  # no name or date inside, so equal content gives equal bytes
                with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
                    yield packed  # type: ignore[misc]
            elif suffix in _OPENERS:
                with _OPENERS[suffix](file, "wb") as packed:
                    yield packed
            else:
                yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
        _unfinished.discard(partial)


def remove_unfinished_files() -> None:
    """For a process that is about to end without waiting for its threads."""
    for partial in _unfinished.copy():
        partial.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
