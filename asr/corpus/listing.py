"""What the readers of all layouts share: ids, paths, times and the refusal of commands."""

import math
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TypeAlias

from asr.base.errors import InputError, printable
from asr.base.spelling import as_field
from asr.base.types import Seconds
from asr.corpus.utterance import Skipped, Utterance

Entry: TypeAlias = Utterance | Skipped


def as_id(name: str) -> str:
    """A name as one column of a table: in NFC, with `_` for spaces."""
    return printable(as_field(unicodedata.normalize("NFC", name)))


def distinct_ids(names: Sequence[PurePath]) -> list[str]:
    """The last part of each name or, where speakers share one, all its parts."""
    counts = Counter(as_id(name.name) for name in set(names))
    return [as_id("-".join(n.parts) if counts[as_id(n.name)] > 1 else n.name) for n in names]


def locate(name: str, listing: Path) -> Path:
    """A path from a listing: relative to the working directory, else to a folder above it."""
    for base in (Path(), *listing.absolute().parents[:4]):
        if os.path.exists(base / name):  # noqa: PTH110 (pathlib raises on a name that is too long)
            return (base / name).absolute()
    return Path(name)


def command(text: str, allowed: bool, listing: Path, line: int) -> str:
    if not allowed:
        message = "lists a shell command; if you trust the corpus, pass --allow-commands"
        raise InputError(message, listing, line)
    return text.replace("\0", "").strip()


def checked_span(start: Seconds, end: Seconds | None) -> tuple[Seconds, Seconds | None]:
    if not (0 <= start < math.inf and (end is None or start < end < math.inf)):
        raise ValueError(f"a segment cannot run from {start} to {end}")
    return start, end
