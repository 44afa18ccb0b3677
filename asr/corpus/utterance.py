"""The records that every corpus layout is read into."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from asr.base.types import Seconds

if TYPE_CHECKING:
    from asr.base.kaldi_archives import ArchiveEntry
    from asr.corpus.script import Script

# What to do with several channels: split only a call, never split, always split, or take this one.
ChannelPolicy: TypeAlias = Literal["auto", "mix", "split"] | int


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    source: Path | str  # an audio file, or a shell command that the user allowed
    offset: int | None = None  # in bytes, if the file is a Kaldi archive of WAV files
    scored_as: tuple[str, str] | None = None  # file and channel, from reco2file_and_channel
    # The path below the corpus folder as the user spelled it, less the suffix: "anna/take 1".
    # No two recordings of a corpus share one. None if the corpus is a list that gives ids.
    relative_stem: str | None = field(default=None, compare=False, repr=False)


class StoredFeatures(NamedTuple):
    """Frames that another program computed for an utterance."""

    entry: "ArchiveEntry"
    step: Seconds


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    recording: Recording
    speaker: str  # the recording's id where the corpus names no speaker
    text: str | None = None  # as the corpus spells it; None if untranscribed
    start: Seconds = 0.0
    end: Seconds | None = None  # None is the end of the recording
    channel: int | None = None  # from 0; None is one signal that holds all the speech once
    # The transcript with its turns, times and markup, if `text` is only its spoken part.
    script: "Script | None" = field(default=None, compare=False, repr=False)
    features: StoredFeatures | None = None  # in place of audio; the recording is their archive

    def __repr__(self) -> str:
        end = "the end" if self.end is None else f"{self.end:g} s"
        span = f", {self.start:g} s to {end}" if self.start or self.end else ""
        side = "" if self.channel is None else f", channel {channel_name(self.channel)}"
        text = self.text if len(self.text or "") <= 40 else f"{self.text!s:.39}…"
        said = "untranscribed" if text is None else repr(text)
        return f"<Utterance {self.id} by {self.speaker}{span}{side}: {said}>"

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


def script_of(utterance: Utterance) -> "Script":
    """Its transcript as it was written, unless its text has been changed since."""
    from asr.corpus.script import parse_script  # its patterns take time to compile

    script, text = utterance.script, utterance.text or ""
    return script if script and script.text == text else parse_script(text)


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
    name: str = field(default="", compare=False)  # the last part of its path

    def __repr__(self) -> str:
        speakers = len({each.speaker for each in self.utterances})
        counts = f"utterances={len(self.utterances)} speakers={speakers}"
        return f"<Corpus {counts} skipped={len(self.skipped)}>"

    def tokens(self) -> Iterator[str]:
        """The words of all transcripts, as they are spelled."""
        return (token for each in self.utterances for token in (each.text or "").split())
