"""Simulated changes of speed, room, noise and channel, to multiply training speech."""

import zlib

import numpy as np
import soxr

from asr.base.errors import InputError
from asr.base.types import Floats

EFFECTS = ("slow", "fast", "room", "noise", "channel", "telephone")
_SPEEDS = {"slow": 0.9, "fast": 1.1}
_TELEPHONE_BAND = 300.0, 3400.0


def augment(samples: Floats, rate: int, effects: str, speaker: str) -> Floats:
    """Apply effects joined by `+`. A speaker keeps one room, noise colour and channel."""
    for effect in filter(None, effects.split("+")):
        random = np.random.default_rng(zlib.crc32(f"{effects} {effect} {speaker}".encode()))
        if effect in _SPEEDS:
            samples = soxr.resample(samples, rate * _SPEEDS[effect], rate, "MQ")
        elif effect == "room":
            samples = _convolve(samples, _room(random, rate))
        elif effect == "noise":
            samples = samples + _noise(random, samples, rate)
        elif effect == "channel":
            gains = np.interp(np.linspace(0, 7, 65), np.arange(8), random.normal(0, 6, 8))
            samples = _convolve(samples, _filter(10 ** (gains / 20)), centred=True)
        elif effect == "telephone":
            samples = _telephone(random, samples, rate)
        else:
            raise InputError(f"unknown effect {effect!r}; effects are: {', '.join(EFFECTS)}")
    return samples.astype(np.float32, copy=False)


def _convolve(samples: Floats, response: Floats, centred: bool = False) -> Floats:
    from scipy.signal import oaconvolve

    delay = len(response) // 2 * centred
    return oaconvolve(samples, response.astype(np.float32))[delay : delay + len(samples)]


def _filter(gains: Floats) -> Floats:
    """A linear-phase filter with these gains, evenly spaced up to half the rate."""
    response = np.fft.fftshift(np.fft.irfft(gains))
    return response * np.hanning(len(response))


def _room(random: np.random.Generator, rate: int) -> Floats:
    """A direct path and a tail of decaying noise."""
    decay, direct_db = random.uniform(0.15, 0.6), random.uniform(2, 14)
    tail = random.standard_normal(int(decay * rate))
    tail *= 1e-3 ** np.linspace(0, 1, len(tail))
    tail *= 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def _noise(random: np.random.Generator, samples: Floats, rate: int) -> Floats:
    slope, snr_db = random.uniform(0, 1), random.uniform(12, 30)
    colour = _filter((100 + np.linspace(0, rate / 2, 65)) ** -slope)
    white = np.random.default_rng(len(samples)).standard_normal(len(samples), np.float32)
    noise = _convolve(white, colour, centred=True)
    return noise * (samples.std() / noise.std() * 10 ** (-snr_db / 20))


def _telephone(random: np.random.Generator, samples: Floats, rate: int) -> Floats:
    """A tilted 300-3,400 Hz band, line noise, and 8-bit µ-law."""
    from librosa import mu_compress, mu_expand

    hertz = np.linspace(0, rate / 2, 129)
    band = (hertz >= _TELEPHONE_BAND[0]) & (hertz <= _TELEPHONE_BAND[1])
    tilt = (np.maximum(hertz, 1) / 1000) ** random.uniform(-0.3, 0.7)
    line = _convolve(samples + _noise(random, samples, rate), _filter(band * tilt), centred=True)
    line /= 2 * np.abs(line).max() + 1e-9
    code = np.rint(127 * mu_compress(line, quantize=False))  # librosa's own steps lack a zero
    return mu_expand(code / 127, quantize=False)
