"""An utterance's samples: one signal, float32, on the scale -1 to 1, at the rate asked for."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Float32s, Floats, Seconds
from asr.corpus.channels import plan_channels, plan_of
from asr.corpus.media import has_signature
from asr.corpus.samples import MAX_CHANNELS, MAX_RATE, MIN_RATE, check_channel, finite, unit_scale
from asr.corpus.sound import Sound, open_sound
from asr.corpus.utterance import Recording, Utterance

MAX_HOURS = 4  # of audio that is held whole
MIN_SECONDS = 0.05  # a phone needs three frames
MAX_OVERSHOOT = 0.5  # seconds by which a segment may outlast its recording, as in Kaldi


class Audio(NamedTuple):
    samples: Float32s  # [samples]
    rate: int
    source_rate: int  # before resampling, which adds no bandwidth

    @property
    def duration(self) -> Seconds:
        return len(self.samples) / self.rate

    def __repr__(self) -> str:
        return f"<Audio of {self.duration:.2f} s at {self.rate} Hz>"


class Probe(NamedTuple):
    duration: Seconds
    rate: int
    channels: int


def probe(item: Utterance | Recording) -> Probe:
    """The duration, rate and channels, without decoding. An utterance lasts as long as its part."""
    if isinstance(item, Utterance) and item.features:  # no band is too wide for them
        return Probe(len(item.features.entry.matrix()) * item.features.step, MAX_RATE, 1)
    with open_sound(item if isinstance(item, Recording) else item.recording) as sound:
        first, last = (0, sound.frames) if isinstance(item, Recording) else _span(item, sound)
        return Probe((last - first) / sound.rate, sound.rate, sound.channels)


def read_audio(utterance: Utterance, rate: int | None = None) -> Audio:
    """Read an utterance, and no more of its recording. By default it keeps its own rate."""
    blocks = list(read_blocks(utterance, rate, MAX_HOURS))
    return blocks[0]._replace(samples=np.concatenate([block.samples for block in blocks]))


def read_blocks(
    utterance: Utterance, rate: int | None = None, max_hours: float = math.inf
) -> Iterator[Audio]:
    """The samples of `read_audio` in blocks of about a minute, for recordings of any length."""
    source = utterance.recording.source
    if utterance.features:
        raise InputError("holds features, but audio is needed", source)
    if rate is not None and not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"a sample rate is from {MIN_RATE} to {MAX_RATE} Hz, not {rate}")
    with open_sound(utterance.recording) as sound:
        rate = rate or sound.rate
        first, last = _span(utterance, sound)
        if (seconds := (last - first) / sound.rate) > 3600 * max_hours:
            hint = "`asr transcribe` and `asr align` take any length"
            raise InputError(f"an utterance may last {max_hours} hours; {hint}", source)
        if seconds < MIN_SECONDS:
            length = f"{1000 * seconds:.0f} ms of audio is too short for speech"
            raise InputError(length if seconds else "holds no audio", source)
        stream = soxr.ResampleStream(sound.rate, rate, 1) if rate != sound.rate else None
        for block in _signal(utterance, sound, first, last):
            samples = finite(np.ascontiguousarray(block), source)
            yield Audio(stream.resample_chunk(samples) if stream else samples, rate, sound.rate)
    if stream:
        yield Audio(stream.resample_chunk(np.zeros(0, np.float32), last=True), rate, sound.rate)


def as_audio(
    samples: ArrayLike | bytes, rate: int, target_rate: int | None = None, *, is_whole: bool = True
) -> Audio:
    """One signal from an array, which has time along its longer axis, or from bytes.

    Floats run from -1 to 1, and integers of up to 32 bits fill their type. Python's integers,
    int64 and bytes (little-endian) are 16-bit samples. So is int32 that never exceeds 16 bits,
    which would else be inaudible, but only if the signal `is_whole`: a chunk may just be quiet.
    """
    for each in (rate, target_rate or rate):
        if each is None or not MIN_RATE <= each <= MAX_RATE:
            raise InputError(f"an array needs its sample rate in Hz, from {MIN_RATE} to {MAX_RATE}")
    array = finite(_scaled(samples, is_whole), None)
    if array.ndim == 2:
        array = _one_signal(array if len(array) >= array.shape[1] else array.T, rate)
    target_rate = target_rate or rate
    if target_rate != rate:
        array = soxr.resample(array, rate, target_rate)
    return Audio(np.ascontiguousarray(array), int(target_rate), int(rate))


def _scaled(samples: ArrayLike | bytes, is_whole: bool) -> Floats:
    if isinstance(samples, bytes | bytearray | memoryview):
        if has_signature((data := bytes(samples))[:12]):
            raise InputError("these bytes are a whole file, not bare samples; pass its path")
        if len(data) % 2:
            raise InputError(f"{len(data)} bytes are no whole number of 16-bit samples")
        samples = np.frombuffer(data, "<i2")
    array = np.asarray(samples)
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise InputError("samples must be an array of numbers with one or two dimensions")
    if array.dtype.kind != "f" and (array.itemsize > 4 or (is_whole and array.dtype == np.int32)):
        if not array.size or -(2**15) <= int(array.min()) <= int(array.max()) <= 2**15:
            return (array / 2**15).astype(np.float32)
        if array.itemsize > 4:
            hint = "pass wider ones as int32, or as floats from -1 to 1"
            raise InputError(f"a list of integers, or int64, must hold 16-bit samples; {hint}")
    return unit_scale(array)


def _one_signal(array: Floats, rate: int) -> Floats:
    if not array.size or array.shape[1] == 1:
        return array.ravel()
    if array.shape[1] > MAX_CHANNELS:
        raise InputError(f"an array of shape {array.shape} has too many channels to be audio")
    return plan_channels([array], array.shape[1], rate).mix(array, rate)


def _signal(utterance: Utterance, sound: Sound, first: int, last: int) -> Iterator[Floats]:
    """These frames of the utterance's channel, or of the recording as one signal."""
    channel = utterance.channel or 0
    check_channel(channel, sound.channels, utterance.recording.source)
    plan = (
        plan_of(utterance.recording) if utterance.channel is None and sound.channels > 1 else None
    )
    for block in sound.blocks(first, last):
        yield plan.mix(block, sound.rate, first) if plan else block[:, channel]
        first += len(block)


def _span(utterance: Utterance, sound: Sound) -> tuple[int, int]:
    start, end, rate = utterance.start, utterance.end, sound.rate
    duration = sound.frames / rate
    if start > duration or (end is not None and end > duration + MAX_OVERSHOOT):
        message = f"lasts {duration:.2f} s, but the segment reaches {end or start:.2f} s"
        raise InputError(message, utterance.recording.source)
    last = sound.frames if end is None else min(round(end * rate), sound.frames)
    return min(round(start * rate), last), last
