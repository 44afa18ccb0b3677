"""Reading text, and writing files so that a kill leaves nothing half-written."""

import io
import lzma
import os
import re
import shutil
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from asr.base.compression import compressing, decompressing
from asr.base.errors import InputError
from asr.base.inputs import followed, note_input, note_output
from asr.base.interrupts import draft, uninterrupted
from asr.base.types import StrPath

MAX_LINE = 20_000_000  # characters; several long novels
_BLOCK = 1 << 18  # characters
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # NUL is the mark of UTF-16; the rest did not decode
_CONTROLS = bytes(code for code in [*range(32), 127] if code not in b"\t\n")
_BLANKS = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_WIDE_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DEVICES = Path("/dev"), Path("/dev/fd")


def data_path(name: str) -> Path:
    """Locate a file under `lexicon/`, `lm/` or `recipes/`, in a wheel or in a checkout."""
    package = Path(__file__).parent.parent
    return (package / "data" if (package / "data").is_dir() else package.parent) / name


@contextmanager
def reading(path: StrPath, **text_options: Any) -> Iterator[IO[Any]]:
    """Open a file, decompressing by its suffix. A failure to read it is an InputError.

    It gives text if it has an `encoding`, and else bytes.
    """
    try:
        with Path(path).open("rb") as stored:
            note_input(os.fstat(stored.fileno()))
            file = decompressing(stored, Path(path))
            with io.TextIOWrapper(file, **text_options) if text_options else file as opened:
                yield opened
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {reason}", path) from error
    except UnicodeError:
        raise _not_text(path, text_options.get("encoding", "utf-8")) from None


def peek(path: StrPath, size: int) -> bytes:
    """The start of a file, to tell its format by."""
    if Path(path).is_fifo():
        raise InputError("is a pipe, but is read twice to tell its format; save it first", path)
    with reading(path) as file:
        return file.read(size)


def read_blocks(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield (first line's number, whole lines that each end in a newline).

    Colour codes are dropped and other control characters become spaces, so that no word can
    command a terminal.
    """
    line = 1
    with reading(path, encoding=encoding, errors="surrogateescape") as file:
        while block := file.read(_BLOCK):
            block += (rest := file.readline(MAX_LINE))
            if len(rest) == MAX_LINE:
                message = f"a line may have {MAX_LINE:,} characters at most"
                raise InputError(message, path, line + block.count("\n", 0, -1))
            block = _COLOUR.sub("", block) if "\x1b" in block else block
            try:
                content = block.replace("\ufeff", "").replace("\0", "\ud800").encode()
            except UnicodeEncodeError:
                line += _NOT_TEXT.split(block, 1)[0].count("\n")
                raise _not_text(path, encoding, line) from None
            content = content if block.isascii() else _WIDE_CONTROL.sub(b" ", content)
            block = content.translate(_BLANKS).decode()
            yield line, block if block.endswith("\n") else block + "\n"
            line += content.count(b"\n")


def _not_text(path: StrPath, encoding: str, line: int | None = None) -> InputError:
    message = f"not {encoding} text; save it as UTF-8, or name its encoding with --encoding"
    return InputError(message, path, line)


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield (line number, stripped text) for each line that is not blank."""
    for first, block in read_blocks(path, encoding):
        for number, line in enumerate(map(str.strip, block.split("\n")), first):
            if line:
                yield number, line


def read_text(path: StrPath, encoding: str = "utf-8") -> str:
    """A whole file's text, cleaned as by `read_blocks`."""
    return "".join(block for _, block in read_blocks(path, encoding))


def read_toml(path: StrPath) -> dict[str, Any]:
    """A TOML file's table. Bad syntax is an InputError."""
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not TOML: {error}", path) from None


def is_stream(path: Path) -> bool:
    """Whether it is a named pipe or a device such as /dev/stdout, which no file may replace."""
    if not os.path.exists(path) or path.is_dir():  # noqa: PTH110 (a name may be too long)
        return False
    return path.parent in _DEVICES or not path.is_file()


@contextmanager
def writing(path: StrPath, keep_links: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` only once it is whole, compressing by its suffix.

    Without `keep_links`, other names of the old file keep the old content. That suits a file
    which describes its own folder, since a copy of the folder may be made of links.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError("is a folder, where a file is needed", path)
    if is_stream(path):
        with path.open("ab") as stream, compressing(stream, path) as packed:
            yield packed
        return
    with draft((followed(path) if keep_links else path).parent) as partial:
        with partial.open("r+b") as file, compressing(file, path) as packed:
            yield packed
        put_in_place(partial, path, keep_links)


def put_in_place(new: Path, path: Path, keep_links: bool = True) -> None:
    """Move a finished file to `path`. A file that was there passes on its mode, owner and links."""
    note_output(path)
    path = followed(path) if keep_links else path
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        old = path.stat()
        if keep_links and old.st_nlink > 1:  # a rename would part it from its other names
            with uninterrupted():
                shutil.copyfile(new, path)
            return
        with suppress(OSError):  # some file systems have neither
            shutil.copymode(path, new)
            if hasattr(os, "chown"):
                os.chown(new, -1, old.st_gid)
                os.chown(new, old.st_uid, -1)
    if new.parent.stat().st_dev == path.parent.stat().st_dev:
        new.replace(path)
        return
    with draft(path.parent) as nearby:
        shutil.copy(new, nearby)
        nearby.replace(path)


def check_writable(path: Path) -> None:
    """Refuse a file that is read-only, and a file or folder that could not be made."""
    target = followed(path)
    if target.is_symlink():
        raise InputError("is a link that leads in a circle", path)
    if target.is_file() and not os.access(target, os.W_OK):
        raise InputError("is read-only", path)
    above = (parent for parent in target.parents if os.path.lexists(parent))
    folder = target if target.is_dir() else next(above)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot be written, as {folder} is not a writable folder", path)


def write_text(path: StrPath, text: str) -> None:
    """Write text as UTF-8, in the way of `writing`."""
    with writing(path) as file:
        file.write(text.encode())
