"""A folder of results. New ones replace old ones only when whole, and never the user's files."""

import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import quote

from asr.base.compression import plain_name
from asr.base.errors import InputError
from asr.base.files import check_writable, put_in_place, write_text
from asr.base.inputs import is_within, refuse_input
from asr.base.interrupts import DRAFTS, delete, draft, uninterrupted
from asr.base.ledger import PRIVATE, Ledger, LedgerEntry, is_inner_name
from asr.base.locks import is_locked, locked
from asr.base.types import StrPath

Format = TypeVar("Format", bound=str)

log = logging.getLogger(__name__)

_READ_AS_A_WHOLE = {"decode": "lattices/", "graphs": "lattices/"}  # so no other kind may be there
_RESERVED = frozenset('%/\\:*?"<>|')


class OutputFolder:
    """Collects a run's files, and moves them into `folder` when the `with` block ends cleanly.

        with OutputFolder("out", "decode", ["text"]) as out:
            out.write("text", "hello\\n")

    `kind` names the sort of results, usually after the command. A run replaces all that earlier
    runs of its kind wrote in the folder. If runs add to a folder instead, `replaces` says of an
    earlier file's name whether this run supersedes it; several such runs may work at once.

    `names` are the files that the run means to write, as far as they are known beforehand.
    They are always superseded. `inputs` are files or folders in which nothing may be replaced.

    Entering the block raises an InputError if a file that would be replaced or deleted is an
    input, or was written or edited by anyone else.
    """

    staging: Path  # an absolute path: whatever is written below it becomes a result

    def __init__(
        self,
        folder: StrPath,
        kind: str,
        names: Iterable[str] = (),
        *,
        replaces: Callable[[str], object] | None = None,
        inputs: Iterable[StrPath | None] = (),
    ) -> None:
        self.folder, self.kind = Path(folder), kind
        self._names, self._replaces = set(names), replaces
        self._inputs = [Path(each) for each in inputs if each is not None]

    def __repr__(self) -> str:
        return f"OutputFolder({str(self.folder)!r}, {self.kind!r})"

    def __enter__(self) -> Self:
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError("is a file, but the results need a folder", self.folder)
        check_writable(self.folder)
        self._ledger = Ledger(self.folder)
        self._check([*self._superseded(), *self._intruders()])
        private = self.folder.absolute() / PRIVATE
        with ExitStack() as stack:
            stack.callback(_remove_unused, private, _missing(private))
            private.mkdir(parents=True, exist_ok=True)
            if self._replaces is None:
                stack.enter_context(locked(private / file_name(self.kind, ".lock"), self.folder))
            with self._ledger.updating():
                for abandoned in private.glob(DRAFTS):
                    if not (abandoned.is_dir() and is_locked(abandoned / "lock")):
                        delete(abandoned)
                run = stack.enter_context(draft(private, is_folder=True))
                stack.enter_context(locked(run / "lock"))
            with suppress(OSError):  # a cluster's workers may run as other members of a group
                shutil.copymode(private, run)
            self.staging = run / "results"
            self.staging.mkdir()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if error_type is None:
                with self._ledger.updating():
                    self._publish()

    def path(self, name: str) -> Path:
        """Where to write the result called `name`, which may include sub-folders."""
        self._check([name])
        (path := self.staging / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, text: str) -> None:
        write_text(self.path(name), text)

    def _superseded(self) -> set[str]:
        earlier = (name for name, each in self._ledger.files.items() if each.kind == self.kind)
        return self._names.union(filter(self._replaces, earlier))

    def _intruders(self) -> list[str]:
        """Results of other kinds that would be taken for this run's."""
        inner = _READ_AS_A_WHOLE.get(self.kind, ())
        others = (name for name, each in self._ledger.files.items() if each.kind != self.kind)
        return [name for name in others if name.startswith(inner)]

    def _check(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            if not is_inner_name(name):
                raise InputError(f"{name!r} is no name for a file in this folder", self.folder)
            check_writable(path := self.folder / name)
            if not path.exists():
                continue
            refuse_input(path)
            if any(is_within(path, place) for place in self._inputs):
                raise InputError("is an input, and would be overwritten", path)
            written = self._ledger.files.get(name)
            if written and written.kind != self.kind:
                raise InputError(
                    f"is a result of another kind ({written.kind}); choose another folder", path
                )
            if not self._ledger.is_intact(name):
                cause = "was edited since asr wrote it" if written else "was not written by asr"
                raise InputError(f"{cause}; move it away, or choose another folder", path)

    def _publish(self) -> None:
        ledger = self._ledger
        new = {name: ledger.digest(self.staging / name) for name in _files_below(self.staging)}
        stale = self._superseded() - new.keys()
        try:
            self._check([*new, *stale])
        except InputError as error:
            rescued = self.staging.rename(self.folder / f"new-results-{secrets.token_hex(3)}")
            raise InputError(f"{error}. This run's results are in {rescued}") from None
        with uninterrupted():
            # Should the process be killed halfway, both old and new files are known to be ours.
            for name, digest in new.items():
                old = [ledger.digest(path)] if (path := self.folder / name).exists() else []
                ledger.files[name] = LedgerEntry(self.kind, [*old, digest])
            ledger.save()
            for name in stale:
                (self.folder / name).unlink(missing_ok=True)
                ledger.files.pop(name, None)
            for name, digest in new.items():
                put_in_place(self.staging / name, self.folder / name)
                ledger.files[name] = LedgerEntry(self.kind, [digest])
            ledger.save()
        log.debug("%s: wrote %d files and removed %d", self.folder, len(new), len(stale))
        for emptied in sorted({up for name in stale for up in Path(name).parents[:-1]})[::-1]:
            with suppress(OSError):
                (self.folder / emptied).rmdir()


def _files_below(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        paths = (Path(parent, name).relative_to(folder) for name in sorted(names))
        yield from (path.as_posix() for path in paths if not path.match(DRAFTS))


def _missing(folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if not each.exists()]


def _remove_unused(private: Path, created: list[Path]) -> None:
    """After a first run that failed, leave no folder behind."""
    with suppress(OSError):
        locks = list(private.iterdir())
        if created and all(each.suffix == ".lock" and not is_locked(each) for each in locks):
            for each in locks:
                each.unlink(missing_ok=True)
            for folder in created:
                folder.rmdir()


def choose_format(
    path: StrPath | None, asked: Format | None, suffixes: Mapping[str, Format], default: Format
) -> Format:
    """The format to write: the one that the path's suffix names, else `asked`, else `default`.

    `suffixes` maps endings such as ".srt" to formats. Case and a compression suffix are ignored.
    Asking for one format under the suffix of another is an InputError.
    """
    name = "" if path is None or Path(path).is_dir() else plain_name(Path(path)).lower()
    endings = [ending for ending in suffixes if name.endswith(ending.lower())]
    if not endings:
        return asked or default
    named = suffixes[max(endings, key=len)]
    if asked not in (None, named):
        raise InputError(f"this name is for {named}, not {asked}", path)
    return named


def file_name(id_: str, suffix: str) -> str:
    """An id as a name that stays readable and cannot leave its folder."""
    if id_.isprintable() and _RESERVED.isdisjoint(id_):
        return id_ + suffix
    return (
        "".join(c if c.isprintable() and c not in _RESERVED else quote(c, "") for c in id_) + suffix
    )
