"""The files of another tool's model, in a folder or in a zip archive. Nothing is unpacked."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from asr.base.compression import MAX_RATIO
from asr.base.errors import InputError
from asr.base.files import reading
from asr.base.kaldi_objects import KaldiReader
from asr.base.types import StrPath

MODEL_FILE = "final.mdl"
MAX_FILE, MAX_TEXT_FILE = 500_000_000, 1_000_000  # bytes: of a model; of phones and settings
_SMALL = 1_000_000  # bytes, below which any ratio of compression is harmless
_ZIP_FAULTS = zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, OverflowError


class ModelFiles:
    """`path` is a folder or an archive that holds final.mdl, or that file itself."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).parent if Path(path).name == MODEL_FILE else Path(path)
        self.is_archive = not self.path.is_dir()
        self._members: dict[str, zipfile.ZipInfo] = {}
        if self.is_archive:
            with self._archive() as archive:
                self._members = self._beside_the_model(archive.infolist())
        self.names = set(self._members) or {each.name for each in self.path.iterdir()}
        if MODEL_FILE not in self.names:
            raise InputError(f"is not a model of Kaldi or MFA: it has no {MODEL_FILE}", path)

    def content(self, name: str, limit: int = MAX_FILE) -> bytes:
        if name not in self.names:
            raise InputError(f"lacks the file {name}", self.path)
        if not self.is_archive:
            return read_small(self.path / name, limit)
        member = self._members[name]
        if member.file_size > min(limit, _SMALL + MAX_RATIO * member.compress_size):
            limits = f"{limit:,} bytes, and {MAX_RATIO} times its packed size"
            raise InputError(f"is too large: the limits are {limits}", self.path / name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError("is packed by an unusual method; unpack it first", self.path)
        with self._archive() as archive, archive.open(member) as file:
            return file.read(member.file_size)

    def text(self, name: str) -> str:
        """Empty if there is no such file."""
        content = self.content(name, MAX_TEXT_FILE) if name in self.names else b""
        return as_text(content, self.path / name)

    def reader(self, name: str) -> KaldiReader:
        return KaldiReader(self.content(name), self.path / name).header()

    def _beside_the_model(self, members: list[zipfile.ZipInfo]) -> dict[str, zipfile.ZipInfo]:
        paths = {PurePosixPath(each.filename.replace("\\", "/")): each for each in members}
        models = [path for path in paths if path.name == MODEL_FILE]
        if len(models) != 1:
            problem = "holds several models; unpack it" if models else f"holds no {MODEL_FILE}"
            raise InputError(f"{problem}. An acoustic model of Kaldi or MFA has one", self.path)
        return {path.name: each for path, each in paths.items() if path.parent == models[0].parent}

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        with reading(self.path) as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    yield archive
            except InputError:
                raise
            except _ZIP_FAULTS as error:
                message = f"is neither a folder nor a whole zip archive: {error}"
                raise InputError(message, self.path) from None


def read_small(path: Path, limit: int = MAX_TEXT_FILE) -> bytes:
    if path.exists() and not (path.is_file() and path.stat().st_size <= limit):
        raise InputError(f"must be a file of {limit:,} bytes at most", path)
    with reading(path) as file:
        return file.read()


def as_text(content: bytes, path: Path) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError("is not UTF-8 text", path) from None


def unsupported(what: str, path: StrPath) -> InputError:
    """The error for a model that is sound, but that uses something which we do not reproduce."""
    return InputError(f"{what} cannot be imported", path)
