"""The records that every corpus layout is read into."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from asr.base.types import Seconds


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    source: Path | str  # an audio file, or a shell command that the user allowed


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    recording: Recording
    speaker: str  # the recording's id where the corpus names no speaker
    text: str | None = None  # as the corpus spells it; None if untranscribed
    start: Seconds = 0.0
    end: Seconds | None = None  # None is the end of the recording
    channel: int | None = None  # from 0; None if the recording is one signal


class Skipped(NamedTuple):
    """An utterance that was left out, and why."""

    id: str
    reason: str


@dataclass(frozen=True)
class Corpus:
    utterances: tuple[Utterance, ...]  # sorted by id
    skipped: tuple[Skipped, ...] = ()  # entries that the layout lists but that cannot be used
