"""Measuring, in one pass, how loud each channel is and when two channels hold the same sound."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from asr.base.types import Bools, Floats, Seconds

STEP: Seconds = 0.05
WINDOW_STEPS = 40  # two seconds, so that a telephone's echo falls within a window

_RATE = 8000  # speech has most of its power below half of this
_STEP = round(STEP * _RATE)
_WINDOW = 1 << 14  # samples, with the padding for a quick transform
_LOWEST_BIN = 200 * _WINDOW // _RATE  # above mains hum
_LONGEST_LAG = round(0.8 * _RATE)
_SHARED_PEAK = 0.1  # 1 for a delayed copy; two voices seldom pass 0.06
_SHARED_HARMONICS = 0.2  # 0.3 to 0.7 for one voice across a room; two seldom pass 0.1
_FRAME = 1024  # samples, enough to resolve a voice's harmonics
_HARMONIC_BINS = slice(16, 256)  # 125 to 2,000 Hz
_HALF_SPACING = 8  # bins from a harmonic to about the dip beside it


class ChannelMeasures(NamedTuple):
    products: Floats  # [channels, channels], summed over all samples
    power: Floats  # [steps, channels]
    is_shared: Bools  # [windows, channels, channels]

    @property
    def correlation(self) -> Floats:
        return normalised(self.products)


def measure_channels(blocks: Iterable[Floats], channels: int, rate: int) -> ChannelMeasures:
    """Takes blocks of [frames, channels]."""
    products, power = np.zeros((channels, channels)), [np.zeros((0, channels))]
    is_shared = []
    for window in _windows(blocks, channels, rate):
        rows = np.nan_to_num(window.T, posinf=0, neginf=0).astype(np.float64, order="C")
        rows -= rows.mean(axis=1, keepdims=True)
        products += rows @ rows.T
        power.append(rows[:, : len(window) // _STEP * _STEP].reshape(channels, -1, _STEP).var(2).T)
        chance = np.sqrt(_WINDOW / len(window))  # a short window agrees more easily
        is_copy = _peaks(rows) > _SHARED_PEAK * chance
        is_shared.append(is_copy | (_harmonic_agreement(rows) > _SHARED_HARMONICS * chance))
    return ChannelMeasures(
        products,
        np.concatenate(power),
        np.array(is_shared, bool).reshape(-1, channels, channels),
    )


def _peaks(rows: Floats) -> Floats:
    """For each pair, the peak of its cross-correlation with the phase transform (GCC-PHAT).

    Whitening makes a leak show as one peak, whatever its level, its delay and the room.
    """
    ramp = np.minimum(np.arange(rows.shape[1]) / _STEP, 1)  # else the cut edges would correlate
    spectra = np.fft.rfft((rows * ramp * ramp[::-1]).astype(np.float32), _WINDOW)
    spectra[:, :_LOWEST_BIN] = 0
    size = np.abs(spectra)
    spectra /= size + 0.01 * size.mean(axis=1, keepdims=True) + 1e-20
    peaks = np.zeros((len(rows), len(rows)))
    for one, other in combinations(range(len(rows)), 2):
        lags = np.abs(np.fft.irfft(spectra[one] * spectra[other].conj()))
        peak = max(lags[:_LONGEST_LAG].max(), lags[-_LONGEST_LAG:].max())
        peaks[one, other] = peaks[other, one] = peak
    return peaks


def _harmonic_agreement(rows: Floats) -> Floats:
    """For each pair, the correlation of the harmonics in their spectrograms.

    Far microphones in a hall share no waveform, but they still hear the same pitch.
    """
    if rows.shape[1] < 4 * _FRAME:
        return np.zeros((len(rows), len(rows)))
    frames = sliding_window_view(rows, _FRAME, axis=1)[:, :: _FRAME // 2] * np.hanning(_FRAME)
    spectra = np.log(np.abs(np.fft.rfft(frames.astype(np.float32))[..., _HARMONIC_BINS]) + 1e-6)
    ripple = spectra[..., _HALF_SPACING:] - spectra[..., :-_HALF_SPACING]
    ripple = (ripple - ripple.mean(axis=1, keepdims=True)).reshape(len(rows), -1)
    return normalised(ripple @ ripple.T)


def normalised(products: Floats) -> Floats:
    """Correlations from the sums of products."""
    scale = np.sqrt(products.diagonal()) + 1e-15
    return products / np.outer(scale, scale)


def _windows(blocks: Iterable[Floats], channels: int, rate: int) -> Iterator[Floats]:
    size = WINDOW_STEPS * _STEP
    stream = soxr.ResampleStream(rate, _RATE, channels, quality="LQ")
    pending = nothing = np.zeros((0, channels), np.float32)
    for block in blocks:
        pending = np.concatenate([pending, stream.resample_chunk(np.ascontiguousarray(block))])
        whole = len(pending) // size * size
        yield from pending[:whole].reshape(-1, size, channels)
        pending = pending[whole:]
    if len(pending := np.concatenate([pending, stream.resample_chunk(nothing, last=True)])):
        yield from np.split(pending, range(size, len(pending), size))
