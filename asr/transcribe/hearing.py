"""From files and arrays to pieces of speech as cepstra, reading each sample once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Floats, Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.audio import MIN_SECONDS, Audio, as_audio, probe, read_blocks
from asr.corpus.folders import audio_sides
from asr.corpus.utterance import Recording, Skipped, Utterance
from asr.frontend.extraction import check_bandwidth
from asr.frontend.mfcc import Cepstra, MfccSettings
from asr.recognize.recognizer import Mapper
from asr.recognize.segmentation import LONGEST, SpeechDetector, speech_spans

Item = TypeVar("Item")
Result = TypeVar("Result")
Tracker = Callable[[list[Any]], Iterable[Any]]  # shows progress over batches, or is `iter`

ADAPTED_TOGETHER: Seconds = 600.0  # this bounds memory, and more would add little
_BLOCK = 1 << 20  # samples
_TRIMMED: Seconds = 1.0  # a shorter clip may have no pause to tell its speech from


class Source(NamedTuple):
    utterance: Utterance
    duration: Seconds
    rate: int
    samples: Floats | None = None  # of an array; otherwise the utterance is read

    @classmethod
    def of_file(cls, utterance: Utterance) -> "Source":
        return cls(utterance, *probe(utterance)[:2])

    @classmethod
    def of_array(cls, samples: ArrayLike, rate: int | None) -> "Source":
        audio = as_audio(samples, rate)  # type: ignore[arg-type]
        if audio.duration < MIN_SECONDS:
            raise InputError(f"{1000 * audio.duration:.0f} ms of audio is too short for speech")
        utterance = Utterance("audio", Recording("audio", Path("audio")), "audio")
        return cls(utterance, audio.duration, audio.rate, audio.samples)

    def blocks(self, rate: int) -> Iterable[Audio]:
        if self.samples is None:
            return read_blocks(self.utterance, rate)
        audio = as_audio(self.samples, self.rate, rate)
        starts = range(0, len(audio.samples), _BLOCK)
        return (audio._replace(samples=audio.samples[at : at + _BLOCK]) for at in starts)


def one_source(audio: StrPath | ArrayLike, rate: int | None) -> Source:
    if not isinstance(audio, str | PathLike):
        return Source.of_array(audio, rate)
    utterance, *others = audio_sides(Path(audio))
    if others:
        raise InputError("its channels hold different signals; pass it as a corpus", audio)
    return Source.of_file(utterance)


class Piece(NamedTuple):
    start: Seconds  # on the recording's clock
    duration: Seconds
    cepstra: Cepstra


class OnlineMfcc:
    """Analyses a signal as it arrives."""

    def __init__(self, mfcc: MfccSettings) -> None:
        self.mfcc, self._pending = mfcc, np.zeros(mfcc.margin, np.float32)

    def feed(self, samples: Floats) -> Cepstra:
        mfcc, samples = self.mfcc, np.concatenate([self._pending, samples])
        frames = max((len(samples) - round(mfcc.window * mfcc.rate)) // mfcc.hop + 1, 0)
        self._pending = samples[frames * mfcc.hop :]
        return mfcc.windows(samples, frames)


def join(parts: Iterable[Cepstra]) -> Cepstra:
    return Cepstra(*map(np.concatenate, zip(*parts, strict=True)))


def frames_of(cepstra: Cepstra, start: int, end: int | None = None) -> Cepstra:
    return Cepstra(cepstra.values[start:end], cepstra.loudness[start:end])


def hear(
    source: Source, mfcc: MfccSettings, surely_speech: bool = False, whole: Seconds = LONGEST
) -> list[Piece]:
    """A recording over `whole` is cut at pauses. A shorter one is one piece, if it has speech."""
    detector, running, parts = SpeechDetector(), OnlineMfcc(mfcc), []
    origin, is_short = source.utterance.start, source.duration <= whole
    if is_short:
        blocks = list(source.blocks(mfcc.rate))
        audio = blocks[0]._replace(samples=np.concatenate([block.samples for block in blocks]))
        check_bandwidth(audio, mfcc)
        if not surely_speech and audio.duration > _TRIMMED:
            detector.feed(audio)
            if not detector.activity().speech.any():
                return []
        return [Piece(origin, source.duration, mfcc(audio.samples))]
    for block in source.blocks(mfcc.rate):
        check_bandwidth(block, mfcc)
        detector.feed(block)
        parts.append(running.feed(block.samples))
    cepstra, step = join(parts), mfcc.step
    spans = np.rint(np.array(speech_spans(detector.activity())) / step).astype(int).tolist()
    pieces = ((start * step, frames_of(cepstra, start, end)) for start, end in spans)
    return [Piece(origin + start, len(part.values) * step, part) for start, part in pieces]


def batches(
    items: Sequence[Item], seconds: Sequence[Seconds], longest: Seconds = ADAPTED_TOGETHER
) -> list[list[Item]]:
    """Runs of about equal length, each adapted to as one voice."""
    ends = np.cumsum([0, *seconds]) + 1e-9
    count = np.ceil(ends[-1] / longest)
    runs = defaultdict(list)
    for item, middle in zip(items, (ends[:-1] + ends[1:]) / 2, strict=True):
        runs[int(middle / ends[-1] * count)].append(item)
    return list(runs.values())


def by_speaker(
    work: Callable[[list[Source], Mapper, Tracker], list[Result]],
    utterances: Sequence[Utterance],
    is_narrow: Callable[[int], bool],
    workers: Workers,
    description: str,
) -> Iterator[Result | Skipped]:
    """Run `work` on groups of one speaker and one bandwidth."""
    voices = defaultdict(list)
    for utterance in utterances:
        source = attempt(Source.of_file, utterance, utterance)
        if isinstance(source, Skipped):
            yield source
        else:
            voices[utterance.speaker, is_narrow(source.rate)].append(source)
    groups = [
        group for voice in voices.values() for group in batches(voice, [s.duration for s in voice])
    ]
    if len(groups) == 1:
        yield from work(groups[0], workers.map, lambda parts: track(parts, description, len(parts)))
        return
    if len(groups) >= 4 * workers.count:
        results = workers.map(lambda group: work(group, map, iter), groups)
    else:  # too few groups to keep the threads busy, so they share each one's pieces
        results = (work(group, workers.map, iter) for group in groups)
    for found in track(results, description, len(groups)):
        yield from found


def attempt(function: Callable[[Item], Result], item: Item, name: Utterance) -> Result | Skipped:
    try:
        return function(item)
    except InputError as error:
        return Skipped(name.id, str(error))
