"""The records that every corpus layout is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from asr.base.types import Seconds


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    source: Path | str  # an audio file, or a shell command that the user allowed
    offset: int | None = None  # in bytes, if the file is a Kaldi archive of WAV files
    scored_as: tuple[str, str] | None = None  # file and channel, from reco2file_and_channel


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    recording: Recording
    speaker: str  # the recording's id where the corpus names no speaker
    text: str | None = None  # as the corpus spells it; None if untranscribed
    start: Seconds = 0.0
    end: Seconds | None = None  # None is the end of the recording
    channel: int | None = None  # from 0; None if the recording is one signal

    @property
    def file_and_channel(self) -> tuple[str, str]:
        """The first two columns of this utterance's lines in a CTM or STM file."""
        return self.recording.scored_as or (self.recording.id, channel_name(self.channel or 0))

    def anchored(self) -> "Utterance":
        """With a path that holds in a process that has another working directory."""
        source = self.recording.source
        if isinstance(source, str) or source.is_absolute():
            return self
        return replace(self, recording=replace(self.recording, source=source.absolute()))


def channel_name(channel: int) -> str:
    return chr(ord("A") + channel) if channel < 26 else str(channel + 1)


class Skipped(NamedTuple):
    """An utterance that was left out, and why."""

    id: str
    reason: str


@dataclass(frozen=True)
class Corpus:
    utterances: tuple[Utterance, ...]  # sorted by id
    skipped: tuple[Skipped, ...] = ()  # entries that the layout lists but that cannot be used

    def tokens(self) -> Iterator[str]:
        """The words of all transcripts, as they are spelled."""
        return (token for each in self.utterances for token in (each.text or "").split())
