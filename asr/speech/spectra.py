"""A description of any sound, 20 ms at a time, that is the same at every sample rate.

Speech, voices, bandwidth and clipping are all judged from it, whatever the acoustic model is.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.base.types import Bools, Floats, Ints, Seconds

STEP: Seconds = 0.02

# The columns of a frame. Levels are in decibels from full scale.
BANDS = slice(0, 32)  # mel bands within the telephone's range
VOICING = slice(32, 43)  # periodicity, pitch, and how sharp and steady the partials are
PERIODICITY, PITCH = 32, 33
LEVEL = 43  # of all those bands together
HIGH_BANDS = slice(44, 53)  # mel bands from there to 7 kHz
BELOW_CUT, ABOVE_CUT = 53, 54  # the levels on either side of a telephone's upper limit
PEAK, NEAR_PEAK = 55, 56  # the largest sample's level, and the share of samples that come close
COLUMNS = 57
SILENCE = -150.0

_WINDOW: Seconds = 0.04
_HERTZ = np.arange(281) / _WINDOW  # of the bins up to 7 kHz
_TELEPHONE = 153  # bins
_CUT = (2400, 3400), (4400, 7000)  # Hz
_PARTIALS = slice(3, 40), slice(40, 104)  # bins, parted at 1 kHz
_PERIODS = np.arange(10, 132) / 8000  # from 800 Hz down to 61
_LOOKS_BACK = 1, 3, 8  # frames
_CLOSE = 0.8  # to the peak
_BATCH = 256  # frames whose spectra stay in the CPU cache
_SAMPLE = 60  # frames at least
_TINY = np.float32(10 ** (SILENCE / 10))


class SpectrumAnalyser:
    """Frame t is centred on the middle of the t-th step. Blocks may have any size."""

    def __init__(self, rate: int, step: Seconds = STEP) -> None:
        self._hop, self._taper = step * rate, np.hanning(round(_WINDOW * rate)).astype(np.float32)
        self._pending = np.zeros(round((len(self._taper) - self._hop) / 2), np.float32)
        self._partials = np.zeros((max(_LOOKS_BACK), _PARTIALS[1].stop), np.float32)
        self._frames = 0

    def feed(self, samples: Floats) -> Floats:
        """float16[frames, COLUMNS], for the windows that these samples complete."""
        samples = np.concatenate([self._pending, samples], dtype=np.float32)
        # A step need not be a whole number of samples, so each is placed on the recording's clock.
        steps = self._frames + np.arange(int(len(samples) / self._hop) + 2)
        starts = np.rint(steps * self._hop).astype(int) - round(self._frames * self._hop)
        count = int(np.searchsorted(starts, len(samples) - len(self._taper), "right"))
        frames = np.empty((count, COLUMNS), np.float16)
        for first in range(0, count, _BATCH):
            batch = slice(first, min(first + _BATCH, count))
            frames[batch] = self._describe(samples, starts[batch])
        self._pending, self._frames = samples[starts[count] :].copy(), self._frames + count
        return frames

    def sample(self, samples: Floats) -> Floats:
        """Some frames of a whole clip, evenly spread: enough for its bandwidth and clipping."""
        starts = np.arange(0, len(samples) - len(self._taper) + 1, round(self._hop))
        if not (stride := len(starts) // _SAMPLE):
            return self.feed(samples)
        return self._describe(samples, starts[::stride]).astype(np.float16)

    def _describe(self, samples: Floats, starts: Ints) -> Floats:
        windows, tables = sliding_window_view(samples, len(self._taper))[starts], _tables()
        frames = np.empty((len(starts), COLUMNS), np.float32)
        sizes = np.abs(windows[:, : int(self._hop)])
        peak = sizes.max(axis=1)
        frames[:, PEAK] = 10 * np.log10(peak * peak + _TINY)
        frames[:, NEAR_PEAK] = (sizes > _CLOSE * peak[:, None]).mean(axis=1, dtype=np.float32)
        windows -= windows.mean(axis=1, keepdims=True)
        windows *= self._taper
        spectra = np.abs(np.fft.rfft(windows, norm="forward")[:, : len(_HERTZ)])
        spectra = np.pad(spectra, ((0, 0), (0, len(_HERTZ) - spectra.shape[1])))
        levels = 10 * np.log10(np.square(spectra) @ tables.bank + _TINY)
        frames[:, BANDS], frames[:, LEVEL:PEAK] = levels[:, BANDS], levels[:, BANDS.stop :]
        frames[:, VOICING] = self._voicing(spectra[:, : _PARTIALS[1].stop], tables)
        return frames

    def _voicing(self, spectra: Floats, tables: "_Tables") -> Floats:
        """The partials of speech glide, those of music hold still, and noise has none."""
        envelope = spectra @ tables.smoothing
        # What is far below the strongest part, such as the band that a filter removed, is ignored.
        floor = 0.01 * envelope.max(axis=1, keepdims=True) + np.sqrt(_TINY)
        partials = (spectra - envelope) / (envelope + floor)
        history = np.concatenate([self._partials, partials])
        self._partials, count = history[len(partials) :], len(partials)
        correlation = partials @ tables.combs
        best = correlation.argmax(axis=1)
        columns = [correlation[np.arange(count), best], -np.log2(200 * _PERIODS[best])]
        for part in (history[:, bins] for bins in _PARTIALS):
            size = np.sqrt(np.vecdot(part, part) + 1e-3)
            columns.append(size[-count:] / np.sqrt(part.shape[1]))
            for back in _LOOKS_BACK:
                then = slice(-count - back, -back)
                columns.append(np.vecdot(part[-count:], part[then]) / (size[-count:] * size[then]))
        columns.append(np.abs(spectra[:, 1:] - spectra[:, :-1]).sum(1) / (envelope + floor).sum(1))
        return np.stack(columns, axis=1)


def nearby_maximum(values: Floats, reach: int) -> Floats:
    """The largest of the values within `reach` places of each."""
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1).max(axis=1)


def smoothed(values: Floats | Bools, reach: int) -> Floats:
    """The mean of the values within `reach` places of each."""
    window = np.full(2 * reach + 1, 1 / (2 * reach + 1), np.float32)
    return np.convolve(np.pad(values.astype(np.float32), reach, "edge"), window, "valid")


class _Tables(NamedTuple):
    bank: Floats  # from bins to BANDS, LEVEL, HIGH_BANDS, BELOW_CUT and ABOVE_CUT
    smoothing: Floats  # from bins to their envelope
    combs: Floats  # from bins to periods


@cache
def _tables() -> _Tables:
    mel = np.log1p(_HERTZ / 700)

    def triangles(low: int, high: int, columns: slice) -> Floats:
        count = columns.stop - columns.start
        place = (mel - mel[low]) / (mel[high] - mel[low]) * (count + 1)
        return np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, count + 1)))

    bands, high_bands = triangles(2, _TELEPHONE, BANDS), triangles(_TELEPHONE - 9, -1, HIGH_BANDS)
    sides = [(low <= _HERTZ) & (high > _HERTZ) for low, high in _CUT]
    bank = np.column_stack([bands, bands.sum(axis=1), high_bands, *sides])
    hertz = _HERTZ[: _PARTIALS[1].stop, None]
    smoothing = np.maximum(0, 1 - np.abs(hertz - hertz.T) / 400)
    weight = (hertz >= 75) / (1 + hertz / 1000)
    combs = np.cos(2 * np.pi * hertz * _PERIODS) * weight / weight.sum()
    tables = bank, smoothing / smoothing.sum(axis=0), combs
    return _Tables(*(table.astype(np.float32) for table in tables))
