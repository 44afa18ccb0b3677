"""Mel-frequency cepstral analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Seconds

BLANK = -20.0  # decibels above one 16-bit step; a quieter frame is digital silence, not sound
_FULL_SCALE = 32768.0
_FLOOR = np.finfo(np.float32).eps
_BATCH = 256  # frames whose spectra stay in the CPU cache


class Cepstra(NamedTuple):
    values: Floats  # float32[frames, cepstra]
    loudness: Floats  # float32[frames], in decibels above one 16-bit step


@dataclass(frozen=True)
class MfccSettings:
    """Frame t is centred on the middle of the t-th step. The defaults are Kaldi's."""

    rate: int = 16000
    step: Seconds = 0.01
    window: Seconds = 0.025
    window_shape: Literal["povey", "hamming"] = "povey"
    preemphasis: float = 0.97
    spectrum: Literal["power", "magnitude"] = "power"
    filters: int = 23
    filter_shape: Literal["triangle", "cosine"] = "triangle"
    low: float = 20.0  # Hz
    high: float | None = None  # Hz; the default is half the rate
    cepstra: int = 13
    energy: bool = False  # whether log energy replaces the zeroth cepstrum
    lifter: float = 22.0
    normalise: Literal["mean", "variance"] = "mean"  # by speaker; "variance" does both

    def __post_init__(self) -> None:
        if not 1000 <= self.rate <= 192000 or not 0.001 <= self.step <= self.window <= 0.2:
            raise InputError("the analysis needs 1,000 to 192,000 Hz and step <= window <= 0.2 s")
        if abs(self.step * self.rate - self.hop) > 1e-6:
            raise InputError(f"a step of {self.step} s is no whole number of samples")
        if not 1 <= self.cepstra <= self.filters <= 256:
            raise InputError("the analysis needs 1 <= cepstra <= filters <= 256")
        if not 0 <= self.low < self.top <= self.rate / 2:
            raise InputError("the analysis needs 0 <= low < high <= half the rate")
        if not (0 <= self.preemphasis <= 1 and self.lifter >= 0):
            raise InputError("the analysis needs 0 <= preemphasis <= 1 and lifter >= 0")

    @property
    def hop(self) -> int:
        return round(self.step * self.rate)

    @property
    def top(self) -> float:
        return self.high or self.rate / 2

    @property
    def margin(self) -> int:
        """The samples that a window reaches back before its step."""
        return len(self._taper) // 2 - self.hop // 2

    def __call__(self, samples: Floats) -> Cepstra:
        """Analyse a whole signal, mirrored at its ends. Samples run from -1 to 1."""
        frames = (len(samples) + self.hop // 2) // self.hop
        if frames:
            samples = np.pad(samples, (self.margin, len(self._taper)), "symmetric")
        return self.windows(samples, frames)

    def windows(self, samples: Floats, frames: int) -> Cepstra:
        """Analyse `frames` windows, the first of which starts at the first sample."""
        samples = np.ascontiguousarray(samples, np.float32)
        if frames and (frames - 1) * self.hop + len(self._taper) > len(samples):
            raise ValueError("too few samples for that many frames")
        values = np.empty((frames, self.cepstra), np.float32)
        energy = np.empty(frames, np.float32)
        buffer = np.zeros((_BATCH, self._fft_size), np.float32)
        for start in range(0, frames, _BATCH):
            batch = slice(start, min(start + _BATCH, frames))
            signal, tapered = samples[start * self.hop :], buffer[: batch.stop - start]
            _cut(signal, self.hop, self._taper, float(self.preemphasis), tapered, energy[batch])
            # Unscaled, numpy's transform would work in double precision, at a third of the speed.
            spectra = np.abs(np.fft.rfft(tapered, norm="forward")) * self._fft_size
            if self.spectrum == "power":
                spectra *= spectra
            values[batch] = np.log(np.maximum(spectra @ self._bank, _FLOOR)) @ self._cosines
        np.maximum(energy, _FLOOR, out=energy)
        if self.energy:
            values[:, 0] = np.log(energy)
        return Cepstra(values, 10 * np.log10(energy / len(self._taper)))

    @property
    def _fft_size(self) -> int:
        return 1 << (len(self._taper) - 1).bit_length()

    @cached_property
    def _taper(self) -> Floats:
        size = round(self.window * self.rate)
        shape = np.hamming(size) if self.window_shape == "hamming" else np.hanning(size) ** 0.85
        return shape.astype(np.float32)

    @cached_property
    def _bank(self) -> Floats:
        """Filters shaped on the mel scale, as Kaldi's are; librosa shapes its own in hertz."""
        hertz = np.fft.rfftfreq(self._fft_size, 1 / self.rate)
        mel, (low, high) = np.log1p(hertz / 700), np.log1p(np.array([self.low, self.top]) / 700)
        place = (mel - low) / (high - low) * (self.filters + 1)
        bank = np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, self.filters + 1)))
        if self.filter_shape == "cosine":
            bank = np.sin(bank * np.pi / 2)
        return bank.astype(np.float32)

    @cached_property
    def _cosines(self) -> Floats:
        order = np.arange(self.cepstra)
        matrix = np.cos(np.pi / self.filters * np.outer(np.arange(self.filters) + 0.5, order))
        matrix *= np.sqrt(np.where(order == 0, 1, 2) / self.filters)
        if self.lifter:
            matrix *= 1 + self.lifter / 2 * np.sin(np.pi * order / self.lifter)
        return matrix.astype(np.float32)


PRESETS = {
    "kaldi": MfccSettings(),
    "rwth": MfccSettings(
        window_shape="hamming", preemphasis=1.0, spectrum="magnitude", filters=20, low=0.0,
        cepstra=16, lifter=0.0, normalise="variance",
    ),
    "limsi": MfccSettings(
        window=0.03, window_shape="hamming", filters=26, filter_shape="cosine", low=0.0,
        cepstra=16, energy=True, lifter=0.0,
    ),
}  # fmt: skip


@leaf_kernel
def _cut(
    samples: Floats, hop: int, taper: Floats, preemphasis: float, out: Floats, energy: Floats
) -> None:
    """Cut windows, remove their offset, measure their energy, pre-emphasise and taper them."""
    size, scale, emphasis = len(taper), np.float32(_FULL_SCALE), np.float32(preemphasis)
    for frame in range(len(out)):
        window, row = samples[frame * hop : frame * hop + size], out[frame]
        offset, total = np.float32(0), np.float32(0)
        for i in range(size):
            offset += window[i]
        offset /= np.float32(size)
        for i in range(size):
            total += (window[i] - offset) * (window[i] - offset)
        energy[frame] = total * scale * scale
        row[0] = (window[0] - offset) * (np.float32(1) - emphasis) * scale * taper[0]
        for i in range(size - 1):
            change = window[i + 1] - offset - emphasis * (window[i] - offset)
            row[i + 1] = change * scale * taper[i + 1]
