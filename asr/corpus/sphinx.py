"""CMU Sphinx corpora: `etc/NAME.fileids`, `etc/NAME.transcription` and audio under `wav/`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.corpus.listing import Entry, as_id, distinct_ids
from asr.corpus.media import MEDIA_SUFFIXES
from asr.corpus.utterance import Recording, Skipped, Utterance

_LABELLED = re.compile(r"(.*?)(?:(?<!\S)\(([^()]+)\))?")
_MARKUP = re.compile(r"^(</?s>|<sil>)$|(?<=.)\(\d+\)$", re.IGNORECASE)


def read_sphinx(path: Path, encoding: str, with_texts: bool) -> Iterator[Entry]:
    names = [PurePath(line) for _, line in read_lines(path, encoding)]
    transcription = path.with_suffix(".transcription")
    has_texts = with_texts and transcription.exists()
    texts = _texts(transcription, encoding, names) if has_texts else [None] * len(names)
    above = path.absolute().parent.parent
    roots = (above / "wav", path.parent / "wav", path.parent, above)
    suffixes = ("", *MEDIA_SUFFIXES, ".WAV", ".SPH", ".raw")
    for name, id_, text in zip(names, distinct_ids(names), texts, strict=True):
        candidates = (f"{root / name}{suffix}" for root in roots for suffix in suffixes)
        if audio := next(filter(os.path.isfile, candidates), None):
            yield Utterance(id_, Recording(id_, Path(audio)), as_id(name.parent.name) or id_, text)
        else:
            yield Skipped(id_, f"{roots[0] / name}: no audio file of this name")


def _texts(path: Path, encoding: str, names: list[PurePath]) -> list[str | None]:
    """Transcripts by their labels where these are distinct, else by position."""
    rows = [row for _, line in read_lines(path, encoding) if (row := _LABELLED.fullmatch(line))]
    texts = [" ".join(filter(None, (_MARKUP.sub("", w) for w in row[1].split()))) for row in rows]
    labelled = {row[2]: text for row, text in zip(rows, texts, strict=True) if row[2]}
    if len(labelled) == len(rows):
        return [labelled.get(name.as_posix(), labelled.get(name.name)) for name in names]
    if len(rows) != len(names):
        raise InputError(f"has {len(rows)} lines for {len(names)} files, and no distinct ids", path)
    return list(texts)
