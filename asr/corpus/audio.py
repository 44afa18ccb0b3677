"""An utterance's samples: one signal, float32, on the scale -1 to 1, at the rate asked for."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds, StrPath
from asr.corpus.channels import distinct_channels, signals
from asr.corpus.sound import MAX_CHANNELS, MAX_RATE, MIN_RATE, UNKNOWN_LENGTH, Sound, open_sound
from asr.corpus.utterance import Recording, Utterance

MAX_HOURS = 4  # of audio that is held whole
MIN_SECONDS = 0.05  # a phone needs three frames
MAX_OVERSHOOT = 0.5  # seconds by which a segment may outlast its recording, as in Kaldi


class Audio(NamedTuple):
    samples: Floats  # float32[samples]
    rate: int
    source_rate: int  # before resampling, which adds no bandwidth

    @property
    def duration(self) -> Seconds:
        return len(self.samples) / self.rate


class Probe(NamedTuple):
    duration: Seconds
    rate: int
    channels: int


def probe(item: Utterance | Recording) -> Probe:
    """What the header says. An utterance's duration is that of its own part."""
    with open_sound(item if isinstance(item, Recording) else item.recording) as sound:
        first, last = (0, sound.frames) if isinstance(item, Recording) else _span(item, sound)
        frames = last - first if last < UNKNOWN_LENGTH else sum(map(len, sound.stretches(first)))
        return Probe(frames / sound.samplerate, sound.samplerate, sound.channels)


def read_audio(utterance: Utterance, rate: int | None = None) -> Audio:
    """Read an utterance, and no more of its recording. By default it keeps its own rate."""
    blocks = list(read_blocks(utterance, rate, MAX_HOURS))
    return blocks[0]._replace(samples=np.concatenate([block.samples for block in blocks]))


def read_blocks(
    utterance: Utterance, rate: int | None = None, max_hours: float = math.inf
) -> Iterator[Audio]:
    """The samples of `read_audio` in blocks of about a minute, for recordings of any length."""
    source = utterance.recording.source
    with open_sound(utterance.recording) as sound:
        source_rate, rate = sound.samplerate, rate or sound.samplerate
        channel = _channel(utterance, sound)
        stream = soxr.ResampleStream(source_rate, rate, 1) if rate != source_rate else None
        frames = 0
        first, last = _span(utterance, sound)
        for block in sound.stretches(first, last):
            if (last - first if last < UNKNOWN_LENGTH else frames) > 3600 * max_hours * source_rate:
                hint = "`asr transcribe` and `asr align` take any length"
                raise InputError(f"an utterance may last {max_hours} hours; {hint}", source)
            samples = _finite(np.ascontiguousarray(block[:, channel]), source)
            frames += len(samples)
            yield Audio(stream.resample_chunk(samples) if stream else samples, rate, source_rate)
    if frames < MIN_SECONDS * source_rate:
        length = f"{1000 * frames / source_rate:.0f} ms of audio is too short for speech"
        raise InputError(length if frames else "holds no audio", source)
    if stream:
        yield Audio(stream.resample_chunk(np.zeros(0, np.float32), last=True), rate, source_rate)


def as_audio(samples: ArrayLike, rate: int, target_rate: int | None = None) -> Audio:
    """Take an array of integers or floats, with time along its longer axis."""
    if rate is None or not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"an array needs its sample rate in Hz, from {MIN_RATE} to {MAX_RATE}")
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise InputError("samples must be an array of numbers with one or two dimensions")
    array = _finite(_unit_scale(array), None)
    if array.ndim == 2:
        array = _only_signal(array if len(array) >= array.shape[1] else array.T, rate)
    target_rate = target_rate or rate
    if target_rate != rate:
        array = soxr.resample(array, rate, target_rate)
    return Audio(np.ascontiguousarray(array), int(target_rate), int(rate))


def _unit_scale(array: Floats) -> Floats:
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    bits = min(8 * array.itemsize, 32)
    if bits > 16 and np.abs(array).max(initial=0) <= 2**15:
        return (array / 2**15).astype(np.float32)  # 16-bit samples in a wider type, as from a list
    return (array / 2 ** (bits - 1) - (array.dtype.kind == "u")).astype(np.float32)


def _only_signal(array: Floats, rate: int) -> Floats:
    if not array.size:
        return array.ravel()
    if array.shape[1] > MAX_CHANNELS:
        raise InputError(f"an array of shape {array.shape} has too many channels to be audio")
    channel, *others = distinct_channels([array], array.shape[1], rate)
    if others:
        raise InputError("the array's channels hold different signals; pass them one at a time")
    return array[:, channel]


def _finite(samples: Floats, source: StrPath | None) -> Floats:
    if not np.isfinite(samples).all():
        raise InputError("some samples are not finite numbers", source)
    return samples


def _channel(utterance: Utterance, sound: Sound) -> int:
    recording, channel = utterance.recording, utterance.channel
    if channel is None:
        channel, *others = signals(recording) if sound.channels > 1 else (0,)
        if others:
            message = (
                "its channels hold different signals, and the corpus does not say which to use"
            )
            raise InputError(message, recording.source)
    if not 0 <= channel < sound.channels:
        raise InputError(f"has no channel {channel}, counting from 0", recording.source)
    return channel


def _span(utterance: Utterance, sound: Sound) -> tuple[int, int]:
    start, end, rate = utterance.start, utterance.end, sound.samplerate
    duration = sound.frames / rate
    if start > duration or (end is not None and end > duration + MAX_OVERSHOOT):
        message = f"lasts {duration:.2f} s, but the segment reaches {end or start:.2f} s"
        raise InputError(message, utterance.recording.source)
    last = sound.frames if end is None else min(round(end * rate), sound.frames)
    return min(round(start * rate), last), last
