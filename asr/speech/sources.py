"""Audio to recognise or align: an utterance of a corpus, or samples in memory."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds, StrPath
from asr.corpus.audio import MIN_SECONDS, Audio, as_audio, probe, read_audio, read_blocks
from asr.corpus.folders import audio_sides
from asr.corpus.utterance import ChannelPolicy, Recording, Utterance

_BLOCK = 1 << 20  # samples


class AudioSource(NamedTuple):
    utterance: Utterance
    duration: Seconds
    rate: int
    samples: Floats | None = None  # of an array; otherwise the utterance is read

    @classmethod
    def of(cls, utterance: Utterance) -> "AudioSource":
        return cls(utterance, *probe(utterance)[:2])

    def whole(self, rate: int) -> Audio:
        if self.samples is None:
            return read_audio(self.utterance, rate)
        return as_audio(self.samples, self.rate, rate)

    def blocks(self, rate: int) -> Iterable[Audio]:
        """The samples at this rate, about a minute at a time."""
        if self.samples is None:
            return read_blocks(self.utterance, rate)
        audio = self.whole(rate)
        starts = range(0, len(audio.samples), _BLOCK)
        return (audio._replace(samples=audio.samples[at : at + _BLOCK]) for at in starts)


def open_sources(
    audio: StrPath | ArrayLike, rate: int | None, channel: ChannelPolicy = "auto"
) -> list[AudioSource]:
    """Of a file, one for each channel that the policy keeps apart; of an array, one."""
    if isinstance(audio, str | PathLike):
        return [AudioSource.of(side) for side in audio_sides(Path(audio), channel=channel)]
    signal = as_audio(audio, rate)  # type: ignore[arg-type]
    if signal.duration < MIN_SECONDS:
        raise InputError(f"{1000 * signal.duration:.0f} ms of audio is too short for speech")
    utterance = Utterance("audio", Recording("audio", Path("audio")), "audio")
    return [AudioSource(utterance, signal.duration, signal.rate, signal.samples)]
