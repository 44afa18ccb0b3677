"""The record of which files in a folder asr wrote, so that it can tell them from the user's."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.locks import locked
from asr.base.unlisted import OLD_LEDGER, unlisted_results

PRIVATE = ".asr-output"  # holds the ledger, the locks and unfinished results
_FORMAT, _VERSION = "asr output ledger", 1


class LedgerEntry(NamedTuple):
    """What the ledger knows of one file."""

    kind: str  # of the run that wrote the file
    digests: list[str]  # the old and the new content's while the file is being replaced


class Ledger:
    """The files that asr wrote in `folder`, by their names relative to it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / PRIVATE / "ledger.json"
        self._digests: dict[tuple[int, ...], str] = {}
        self._nameless: set[str] = set()
        self.files: dict[str, LedgerEntry] = {}
        self.load()

    def load(self) -> None:
        """Read the ledger. If it is missing or damaged, recognise the results by their names."""
        with suppress(OSError):
            self._nameless = set((self.folder / OLD_LEDGER).read_text("latin-1").split())
        try:
            stored = json.loads(self._path.read_bytes())
            version, files = int(stored["version"]), stored["files"].items()
            self.files = {name: LedgerEntry(*each) for name, each in files if is_inner_name(name)}
        except (OSError, ValueError, TypeError, LookupError, AttributeError):
            found = unlisted_results(self.folder, lambda path: self.digest(path) in self._nameless)
            version, self.files = _VERSION, {}
            for kind, path, is_intact in found:
                name = path.relative_to(self.folder).as_posix()
                self.files[name] = LedgerEntry(kind, [self.digest(path)] if is_intact else [])
        if version > _VERSION:
            raise InputError("was written by a newer release of asr", self.folder)

    def save(self) -> None:
        stored = {"format": _FORMAT, "version": _VERSION, "files": self.files}
        with writing(self._path, keep_links=False) as file:
            file.write(json.dumps(stored).encode())

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Wait for other runs to finish their changes, and see what they wrote."""
        with locked(self._path.with_suffix(".lock"), wait=True):
            if self._path.exists():
                self.load()
            yield

    def add(self, name: str, kind: str) -> None:
        """Record a file that has just been written."""
        self._path.parent.mkdir(exist_ok=True)
        with self.updating():
            self.files[name] = LedgerEntry(kind, [self.digest(self.folder / name)])
            self.save()

    def is_intact(self, name: str) -> bool:
        """Whether this file is as asr wrote it."""
        path, written = self.folder / name, self.files.get(name)
        known = written.digests if written else self._nameless
        return bool(known) and path.is_file() and self.digest(path) in known

    def digest(self, path: Path) -> str:
        """The start of a file's SHA-256. It is computed again only if the file has changed."""
        status = path.stat()
        key = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if key not in self._digests:
            with path.open("rb") as file:
                self._digests[key] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return self._digests[key]


def find_entry(path: Path) -> tuple[Ledger, str] | None:
    """The nearest ledger that lists a file, and the file's name in it. `path` is absolute."""
    for folder in path.parents:
        if os.path.isdir(folder / PRIVATE):  # noqa: PTH112 (a folder above may be closed to us)
            ledger, name = Ledger(folder), path.relative_to(folder).as_posix()
            if name in ledger.files:
                return ledger, name
    return None


def is_inner_name(name: str) -> bool:
    """Whether a relative name stays inside its folder."""
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name
