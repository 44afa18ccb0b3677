"""Reading Kaldi data directories, in any order of lines."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import read_lines, read_text
from asr.base.spelling import as_field
from asr.base.types import Seconds
from asr.corpus.listing import Entry, as_id, checked_span, command, locate
from asr.corpus.utterance import Recording, Skipped, StoredFeatures, Utterance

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
    _check_speakers(speakers, rows.keys(), folder / listing)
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
        speaker, text = _speaker_and_text(name, speakers, texts)
        yield Utterance(name, recordings[source], speaker or source, text, start, end, channel)
    yield from _unlisted(texts, rows.keys(), folder / listing)


def read_features(script: Path, encoding: str, with_texts: bool) -> Iterator[Entry]:
    """The utterances of a `feats.scp`. `segments` gives only their recordings and start times."""
    from asr.base.kaldi_archives import read_index

    folder, repeated = script.parent, list[Skipped]()
    entries = {as_id(key): entry for key, entry in read_index(script, encoding).items()}
    segments, speakers, scored_as = (
        _table(folder / name, encoding, repeated)
        for name in ("segments", "utt2spk", "reco2file_and_channel")
    )
    texts = _table(folder / "text", encoding, repeated) if with_texts else {}
    yield from repeated
    _check_speakers(speakers, entries.keys(), script)
    step = _frame_step(folder / "frame_shift", encoding)
    for name, entry in entries.items():
        try:
            source, start, *_ = _segment(segments[name].value) if name in segments else (name, 0.0)
        except ValueError as error:
            yield Skipped(name, f"{folder / 'segments'}:{segments[name].line}: {error}")
            continue
        features = StoredFeatures(entry._replace(path=entry.path.absolute()), step)
        recording = Recording(source, features.entry.path, scored_as=_names(scored_as.get(source)))
        speaker, text = _speaker_and_text(name, speakers, texts)
        yield Utterance(name, recording, speaker or source, text, start, features=features)
    yield from _unlisted(texts, entries.keys(), script)


def _frame_step(path: Path, encoding: str) -> Seconds:
    with suppress(ValueError):
        if 0.001 <= (step := float(read_text(path, encoding)) if path.exists() else 0.01) <= 0.2:
            return step
    raise InputError("expected the seconds from one frame to the next, from 0.001 to 0.2", path)


def _check_speakers(speakers: dict[str, _Row], ids: Set[str], listing: Path) -> None:
    if speakers and not any(speakers[name].value for name in speakers.keys() & ids):
        message = f"expected lines of an id from {listing.name}, a space and the speaker"
        raise InputError(message, listing.with_name("utt2spk"))


def _speaker_and_text(
    name: str, speakers: dict[str, _Row], texts: dict[str, _Row]
) -> tuple[str, str | None]:
    speaker = as_field(speakers[name].value) if name in speakers else ""
    return speaker, " ".join(texts[name].value.split()) if name in texts else None


def _unlisted(texts: dict[str, _Row], ids: Set[str], listing: Path) -> Iterator[Skipped]:
    for name in texts.keys() - ids:
        place = f"{listing.with_name('text')}:{texts[name].line}"
        yield Skipped(name, f"{place}: not listed in {listing.name}")


def _names(scored_as: _Row | None) -> tuple[str, str] | None:
    fields = scored_as.value.split() if scored_as else []
    return (fields[0], fields[1]) if len(fields) == 2 else None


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
    names = _names(scored_as)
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
