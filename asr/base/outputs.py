"""A folder of results that never replaces a file which the user made or has since corrected."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from asr.base.errors import InputError
from asr.base.files import read_lines, write_text
from asr.base.types import StrPath

_LEDGER = ".asr-written"
_RESERVED = frozenset('%/\\:*?"<>|')


class OutputFolder:
    def __init__(self, path: StrPath, names: Iterable[str]) -> None:
        """Checks, before any work is done, that the named files may be written."""
        self.path, self._ledger = Path(path), Path(path, _LEDGER)
        if self.path.exists() and not self.path.is_dir():
            raise InputError("is a file, but the results need a folder", path)
        ours = {line for _, line in read_lines(self._ledger)} if self._ledger.exists() else set()
        for name in names:
            file = self.path / name
            if file.exists() and not (file.is_file() and _digest(file.read_bytes()) in ours):
                message = "was not written by asr, or was edited since; choose another folder"
                raise InputError(message, file)

    def write(self, name: str, text: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with self._ledger.open("a") as ledger:
            print(_digest(text.encode()), file=ledger)
        write_text(self.path / name, text)


def file_name(id_: str, suffix: str) -> str:
    """An id as a name that stays readable and cannot leave its folder."""
    if id_.isprintable() and _RESERVED.isdisjoint(id_):
        return id_ + suffix
    return (
        "".join(c if c.isprintable() and c not in _RESERVED else quote(c, "") for c in id_) + suffix
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
