"""Clips of the pool with their automatic words, for a person to correct and training to take.

A clip's name ends in two digests. The first is of its place in the pool, so that a later run can
leave that piece out. The second is of its TextGrid as written, so that automatic words never pass
for a transcript. Both hold wherever the files are moved.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from asr.corpus.utterance import Utterance

TEXTGRID = ".TextGrid"

_NAME = re.compile(r".*-asr([0-9a-f]{10})([0-9a-f]{6})")
_LONGEST_ID = 40


def clip_name(piece: Utterance, textgrid: bytes) -> str:
    """The stem of the files of a piece's clip, whose TextGrid holds these bytes."""
    return f"{_readable(piece)}-asr{_place(piece)}{_digest(textgrid, 6)}"


def is_unchecked(utterance: Utterance) -> bool:
    """Whether it is a clip whose TextGrid has not been saved since it was written."""
    source = utterance.recording.source
    return isinstance(source, Path) and is_as_written(source.with_suffix(TEXTGRID))


def is_as_written(textgrid: Path) -> bool:
    with suppress(OSError):
        name = _NAME.fullmatch(textgrid.stem)
        return bool(name and name[2] == _digest(textgrid.read_bytes(), 6))
    return False


def without_corrected(pieces: Iterable[Utterance], taken: Iterable[Utterance]) -> list[Utterance]:
    """The pieces of the pool whose clips are not among the transcribed utterances `taken`."""
    sources = (Path(each.recording.source) for each in taken)
    places = {name[1] for source in sources if (name := _NAME.fullmatch(source.stem))}
    return [each for each in pieces if not places or _place(each) not in places]


def _readable(piece: Utterance) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", piece.id)[-_LONGEST_ID:]


def _place(piece: Utterance) -> str:
    return _digest(f"{piece.id} {piece.start:.2f} {piece.channel}".encode(errors="replace"), 10)


def _digest(content: bytes, digits: int) -> str:
    return hashlib.sha256(content).hexdigest()[:digits]
