"""Finding the speech in a recording of any length, and cutting it into pieces at pauses."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Ints, Seconds
from asr.corpus.audio import Audio

LONGEST: Seconds = 30.0
PAUSE: Seconds = 0.7

STEP: Seconds = 0.02
_BAND_EDGES = np.array([100, 500, 1000, 2000, 4000])  # Hz
_INAUDIBLE = 1e-11  # a band's power, well under that of one 16-bit step
_SMOOTHING: Seconds = 0.1
_STEADY: Seconds = 3.0  # a level that holds for this long is noise
_ABOVE_NOISE = 8.0  # decibels, in any band
_BELOW_SPEECH = 35.0  # decibels under the loudest sound nearby: a breath or a rustle
_MARGIN: Seconds = 0.3  # kept around speech, for its faint start and end


class Activity(NamedTuple):
    """One value for each 20 ms."""

    speech: Bools
    level: Floats  # in decibels
    duration: Seconds


class SpeechDetector:
    """Speech is what rises above the steady level of a band, whatever that level is."""

    def __init__(self) -> None:
        self._powers = [np.zeros((0, len(_BAND_EDGES) - 1), np.float32)]
        self._pending, self._steps, self._duration = np.zeros(0, np.float32), 0, 0.0

    def feed(self, block: Audio) -> None:
        self._duration += block.duration
        samples = np.concatenate([self._pending, block.samples])
        # A step need not be a whole number of samples, so each is placed on the recording's clock.
        steps = np.arange(self._steps, int(self._duration / STEP + 1e-4) + 1)
        starts = steps * block.rate // round(1 / STEP)
        starts -= starts[0]
        self._powers.append(_band_powers(samples, starts[:-1], block.rate))
        self._pending, self._steps = samples[starts[-1] :], steps[-1]

    def activity(self) -> Activity:
        return _judge(np.concatenate(self._powers), self._duration)

    def recent(self) -> Bools:
        """Speech in the last few seconds, for a stream. What came before is forgotten."""
        self._powers = [np.concatenate(self._powers)[-round(_STEADY / STEP) :]]
        return self.activity().speech


def _judge(power: Floats, duration: Seconds) -> Activity:
    if not len(power):
        return Activity(np.zeros(0, bool), np.zeros(0, np.float32), duration)
    power = _slide(np.mean, power, _SMOOTHING) + _INAUDIBLE
    bands, level = 10 * np.log10(power), 10 * np.log10(power.sum(axis=1))
    noise = _slide(np.max, _slide(np.min, bands, _STEADY), _STEADY)  # follows a sudden change too
    loud = level > _slide(np.max, level, _STEADY) - _BELOW_SPEECH
    return Activity(loud & (bands > noise + _ABOVE_NOISE).any(axis=1), level, duration)


def speech_spans(
    activity: Activity, longest: Seconds = LONGEST, pause: Seconds = PAUSE
) -> list[tuple[Seconds, Seconds]]:
    """Cut at each pause of this length, and at the quietest moments of what is still too long."""
    if not (longest >= 1 and pause > 0):
        raise InputError("pieces must be allowed at least a second, and pauses need a length")
    speech = np.flatnonzero(activity.speech)
    if not len(speech):
        return []
    gaps = np.flatnonzero(np.diff(speech) * STEP > pause)
    middles = (speech[gaps] + speech[gaps + 1]) // 2
    margin = round(_MARGIN / STEP)
    starts = np.maximum(speech[np.r_[0, gaps + 1]] - margin, np.r_[0, middles])
    ends = np.minimum(speech[np.r_[gaps, -1]] + 1 + margin, np.r_[middles, len(activity.speech)])
    level = _slide(np.mean, activity.level, _MARGIN)
    return [
        (first * STEP, min(last * STEP, activity.duration))
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        for first, last in _cut(level, start, end, int(longest / STEP))
    ]


def _cut(level: Floats, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    shortest = longest // 6
    while end - start > longest:
        choices = level[start + shortest : min(start + longest, end - shortest)]
        cut = start + shortest + int(choices.argmin())
        yield start, cut
        start = cut
    yield start, end


def _band_powers(samples: Floats, starts: Ints, rate: int) -> Floats:
    size = int(STEP * rate)
    windows = samples[starts[:, None] + np.arange(size)]
    windows -= windows.mean(axis=1, keepdims=True)
    windows *= np.hanning(size).astype(np.float32)
    spectra = np.square(np.abs(np.fft.rfft(windows, norm="forward")))
    band = np.searchsorted(_BAND_EDGES, np.fft.rfftfreq(size, 1 / rate), "right")
    return spectra @ (band[:, None] == np.arange(1, len(_BAND_EDGES))).astype(np.float32)


def _slide(reduce: Callable[..., Floats], values: Floats, width: Seconds) -> Floats:
    """Reduce a window centred on each step. Near the ends, windows move inwards."""
    size = round(width / STEP) | 1
    if size >= len(values):
        return reduce(values, axis=0, keepdims=True).repeat(len(values), axis=0)
    inner = reduce(sliding_window_view(values, size, axis=0), axis=-1)
    return inner[np.clip(np.arange(len(values)) - size // 2, 0, len(inner) - 1)]
