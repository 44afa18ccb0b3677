"""Reading Kaldi data directories, in any order of lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.base.spelling import as_field
from asr.corpus.listing import Entry, as_id, checked_span, command, locate
from asr.corpus.utterance import Recording, Skipped, Utterance

_ARCHIVE_ENTRY = re.compile(r"(.+\.ark):(\d{1,18})")


class _Row(NamedTuple):
    line: int
    value: str


def read_kaldi(
    folder: Path, encoding: str, allow_commands: bool, with_texts: bool
) -> Iterator[Entry]:
    repeated: list[Skipped] = []
    sources, segments, speakers, scored_as = (
        _table(folder / name, encoding, repeated)
        for name in ("wav.scp", "segments", "utt2spk", "reco2file_and_channel")
    )
    texts = _table(folder / "text", encoding, repeated) if with_texts else {}
    yield from repeated
    recordings = {
        name: _recording(name, row, scored_as.get(name), folder / "wav.scp", allow_commands)
        for name, row in sources.items()
    }
    listing, rows = ("segments", segments) if segments else ("wav.scp", sources)
    if speakers and not any(speakers[name].value for name in speakers.keys() & rows.keys()):
        message = f"expected lines of an id from {listing}, a space and the speaker"
        raise InputError(message, folder / "utt2spk")
    for name, row in rows.items():
        try:
            source, start, end, channel = (
                _segment(row.value) if segments else (name, 0.0, None, None)
            )
            if source not in recordings or not sources[source].value:
                raise ValueError(f"wav.scp has no audio for {source}")
        except ValueError as error:
            yield Skipped(name, f"{folder / listing}:{row.line}: {error}")
            continue
        speaker = as_field(speakers[name].value) if name in speakers else ""
        text = " ".join(texts[name].value.split()) if name in texts else None
        yield Utterance(name, recordings[source], speaker or source, text, start, end, channel)
    for name in texts.keys() - rows.keys():
        yield Skipped(name, f"{folder / 'text'}:{texts[name].line}: not listed in {listing}")


def _table(path: Path, encoding: str, repeated: list[Skipped]) -> dict[str, _Row]:
    rows: dict[str, _Row] = {}
    for number, line in read_lines(path, encoding) if path.exists() else ():
        key, *rest = line.split(maxsplit=1)
        first = rows.setdefault(key := as_id(key), _Row(number, "".join(rest)))
        if first.value != "".join(rest):
            repeated.append(Skipped(key, f"{path}:{number}: repeats the id of line {first.line}"))
    return rows


def _recording(
    name: str, row: _Row, scored_as: _Row | None, listing: Path, allow_commands: bool
) -> Recording:
    fields = scored_as.value.split() if scored_as else []
    names = (fields[0], fields[1]) if len(fields) == 2 else None
    if row.value.endswith("|"):
        source = command(row.value[:-1], allow_commands, listing, row.line)
        return Recording(name, source, scored_as=names)
    if entry := _ARCHIVE_ENTRY.fullmatch(row.value):
        return Recording(name, locate(entry[1], listing), int(entry[2]), names)
    return Recording(name, locate(row.value, listing), scored_as=names)


def _segment(value: str) -> tuple[str, float, float | None, int | None]:
    try:
        recording, start, end, *rest = value.split()
        channel = int(" ".join(rest)) if rest else None
        span = float(start), None if float(end) == -1 else float(end)
    except ValueError:
        raise ValueError("expected `utterance recording start end [channel]`") from None
    return as_id(recording), *checked_span(*span), channel
