"""From samples to cepstra: MFCC or PLP, with pitch if it is asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.types import Float32s, Floats, Seconds
from asr.frontend.filters import FilterShape, WindowShape, mel_filters, taper
from asr.frontend.nccf import PitchSearch
from asr.frontend.pitch import PITCH_FEATURES, Tracker, pitch_features
from asr.frontend.plp import plp_cepstra

BLANK = -20.0  # decibels above one 16-bit step; a quieter frame is digital silence, not sound
MAX_OUTSIDE_DIMENSIONS = 1024
_UNKNOWN_LOUDNESS = 60.0
_FULL_SCALE = 32768.0
_FLOOR = np.finfo(np.float32).eps
_BATCH = 256  # frames whose spectra stay in the CPU cache


class Cepstra(NamedTuple):
    values: Float32s  # [frames, dimensions]
    loudness: Float32s  # [frames], in decibels above one 16-bit step


@dataclass(frozen=True)
class MfccSettings:
    """How audio becomes frames. Calling it on samples gives their cepstra.

    Frame t is centred on the middle of the t-th step, unless `snip_edges` is set.
    """

    rate: int = 16000
    step: Seconds = 0.01
    window: Seconds = 0.025
    window_shape: WindowShape = "povey"
    preemphasis: float = 0.97
    spectrum: Literal["power", "magnitude"] = "power"
    filters: int = 23
    filter_shape: FilterShape = "triangle"
    low: float = 20.0  # Hz
    high: float | None = None  # Hz; the default is half the rate
    cepstra: int = 13
    energy: bool = False  # whether log energy replaces the zeroth cepstrum
    lifter: float = 22.0
    normalise: Literal["mean", "variance", "none"] = "mean"  # by speaker; "variance" does both
    normalise_over: Literal["loud", "all"] = "loud"  # which frames count
    kind: Literal["mfcc", "plp", "outside"] = "mfcc"  # "outside" features come from archives
    snip_edges: bool = False  # whether window t starts at step t and lies wholly in the signal
    dither: float = 0.0  # in 16-bit steps. Its mean power is added, so nothing is random
    energy_floor: float = 0.0
    pitch: Tracker = "none"  # adds three dimensions
    lowest_pitch: float = 50.0  # Hz
    highest_pitch: float = 400.0
    pitch_penalty: float = 0.1  # for jumps, in Kaldi's tracker
    pitch_resolution: float = 0.005  # the relative step between its candidates
    normalise_pitch: bool = True  # whether the speaker's normalisation covers those dimensions

    def __post_init__(self) -> None:
        if not 1000 <= self.rate <= 192000 or not 0.001 <= self.step <= self.window <= 0.2:
            raise InputError("the analysis needs 1,000 to 192,000 Hz and step <= window <= 0.2 s")
        if self.kind == "outside":
            if not 1 <= self.cepstra <= MAX_OUTSIDE_DIMENSIONS or self.pitch != "none":
                limit = f"{MAX_OUTSIDE_DIMENSIONS:,}"
                raise InputError(f"outside features need 1 to {limit} dimensions, and no `pitch`")
            return
        if abs(self.step * self.rate - self.hop) > 1e-6:
            raise InputError(f"a step of {self.step} s is no whole number of samples")
        if not 1 <= self.cepstra <= self.filters <= 256:
            raise InputError("the analysis needs 1 <= cepstra <= filters <= 256")
        if not 0 <= self.low < self.top <= self.rate / 2:
            raise InputError("the analysis needs 0 <= low < high <= half the rate")
        if not (0 <= self.preemphasis <= 1 and 0 <= self.lifter < 1e6):
            raise InputError("the analysis needs 0 <= preemphasis <= 1 and lifter >= 0")
        if not (0 <= self.dither <= 1000 and 0 <= self.energy_floor < 1e12):
            raise InputError("the analysis needs 0 <= dither <= 1,000 and energy_floor >= 0")
        if not (20 <= self.lowest_pitch <= self.highest_pitch / 2 <= 750):
            raise InputError("the range of pitch needs an octave or more, within 20 to 1,500 Hz")
        if not (0.001 <= self.pitch_resolution <= 0.1 and 1e-6 <= self.pitch_penalty <= 1e3):
            raise InputError("pitch needs a resolution of 0.001 to 0.1, and a penalty above 0")

    @property
    def dimensions(self) -> int:
        """The values in a frame."""
        return self.cepstra + PITCH_FEATURES * (self.pitch != "none")

    @property
    def hop(self) -> int:
        return round(self.step * self.rate)

    @property
    def top(self) -> float:
        return self.high or self.rate / 2

    @property
    def margin(self) -> int:
        """The samples that a window reaches back before its step."""
        return 0 if self.snip_edges else len(self._taper) // 2 - self.hop // 2

    @property
    def fft_size(self) -> int:
        return 1 << (len(self._taper) - 1).bit_length()

    @cached_property
    def filter_bank(self) -> Floats:
        """float32[frequency bins, filters]."""
        shape, band = self.filter_shape, (self.low, self.top)
        return mel_filters(shape, self.rate, self.fft_size, self.filters, *band)

    def with_filter_bank(self, bank: Floats) -> "MfccSettings":
        """A copy that uses stored filters, which saves importing librosa to make them."""
        copy = replace(self)
        vars(copy)["filter_bank"] = bank
        return copy

    def __call__(self, samples: Floats) -> Cepstra:
        """Analyse a whole signal, mirrored at its ends. Samples run from -1 to 1."""
        if self.kind == "outside" and len(samples):
            raise InputError("the model was trained on outside features; give it a feats.scp")
        samples = padded = np.ascontiguousarray(samples, np.float32)
        if self.snip_edges:
            frames = max((len(samples) - len(self._taper)) // self.hop + 1, 0)
        elif frames := (len(samples) + self.hop // 2) // self.hop:
            padded = np.pad(samples, (self.margin, len(self._taper)), "symmetric")
        values, loudness = self._windows(padded, frames)
        if self.pitch != "none":
            search = PitchSearch(
                *(self.rate, self.step, self.window, self.snip_edges),
                *(self.lowest_pitch, self.highest_pitch, self.pitch_penalty, self.pitch_resolution),
            )
            values = np.hstack([values, pitch_features(samples, frames, self.pitch, search)])
        return Cepstra(values, loudness)

    def given(self, features: Floats) -> Cepstra:
        """Frames that another program computed, [frames, dimensions], in the form of our own."""
        if not len(features):
            raise InputError("the features have no frames")
        if features.shape[1] != self.dimensions:
            sizes = f"{features.shape[1]} dimensions, where {self.dimensions} are expected"
            raise InputError(f"the features have {sizes}")
        if not (abs(features) < 1e9).all():
            raise InputError("the features hold values that are infinite, huge or not numbers")
        loudness = np.full(len(features), _UNKNOWN_LOUDNESS, np.float32)
        return Cepstra(np.ascontiguousarray(features, np.float32), loudness)

    def _windows(self, samples: Floats, frames: int) -> Cepstra:
        """The cepstra, without pitch, of `frames` windows. The first starts at the first sample."""
        values = np.empty((frames, self.cepstra), np.float32)
        energy = np.empty(frames, np.float32)
        buffer = np.zeros((min(_BATCH, frames), self.fft_size), np.float32)
        for start in range(0, frames, _BATCH):
            batch = slice(start, min(start + _BATCH, frames))
            signal, tapered = samples[start * self.hop :], buffer[: batch.stop - start]
            _cut(signal, self.hop, self._taper, float(self.preemphasis), tapered, energy[batch])
            values[batch] = self._cepstra(tapered)
        np.maximum(energy, _FLOOR, out=energy)
        if self.energy:
            dithered = energy + self.dither**2 * len(self._taper)
            values[:, 0] = np.log(np.maximum(dithered, self.energy_floor))
        return Cepstra(values, 10 * np.log10(energy / len(self._taper)))

    def _cepstra(self, tapered: Floats) -> Floats:
        # Unscaled, numpy's transform would work in double precision, at a third of the speed.
        spectra = np.abs(np.fft.rfft(tapered, norm="forward")) * self.fft_size
        if self.spectrum == "power":
            spectra *= spectra
        if self.dither:
            spectra += self._dither_spectrum
        energies = np.maximum(spectra @ self.filter_bank, _FLOOR)
        if self.kind == "mfcc":
            return np.log(energies) @ self.cosines
        centres = np.geomspace(700 + self.low, 700 + self.top, self.filters + 2)[1:-1] - 700
        return plp_cepstra(energies, centres, self.cepstra) * self._lifter

    @cached_property
    def _taper(self) -> Floats:
        return taper(self.window_shape, round(self.window * self.rate))

    @cached_property
    def _dither_spectrum(self) -> Floats:
        """The mean spectrum of white noise after pre-emphasis and the taper."""
        angle, emphasis = 2 * np.pi * np.fft.rfftfreq(self.fft_size), self.preemphasis
        own, lagged = self._taper @ self._taper, self._taper[1:] @ self._taper[:-1]
        power = self.dither**2 * ((1 + emphasis**2) * own - 2 * emphasis * lagged * np.cos(angle))
        return (power if self.spectrum == "power" else np.sqrt(power)).astype(np.float32)

    @cached_property
    def _lifter(self) -> Floats:
        order = np.arange(self.cepstra)
        return 1 + self.lifter / 2 * np.sin(np.pi * order / (self.lifter or 1))

    @cached_property
    def cosines(self) -> Floats:
        """float32[filters, cepstra]: from a log spectrum to MFCCs."""
        order = np.arange(self.cepstra)
        matrix = np.cos(np.pi / self.filters * np.outer(np.arange(self.filters) + 0.5, order))
        matrix *= np.sqrt(np.where(order == 0, 1, 2) / self.filters)
        return (matrix * self._lifter).astype(np.float32)


def outside_features(dimensions: int, step: Seconds = 0.01) -> MfccSettings:
    """The settings of a model whose features come from another program; see `given`."""
    return MfccSettings(step=step, window=max(step, 0.025), cepstra=dimensions, kind="outside")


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
