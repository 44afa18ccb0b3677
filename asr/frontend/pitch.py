"""Pitch features for tone languages: voicing, relative log pitch and its slope."""

from typing import Literal

import numpy as np

from asr.base.types import Floats
from asr.frontend.nccf import PitchSearch, track_by_nccf

Tracker = Literal["none", "pyin", "kaldi"]

PITCH_FEATURES = 3
_AVERAGED = 75  # frames on each side, whose mean log pitch is taken off
_PYIN_RATE = 8000
_PYIN_BATCH = 3000  # frames; librosa needs memory for all that it is given


def pitch_features(samples: Floats, frames: int, tracker: Tracker, search: PitchSearch) -> Floats:
    """float32[frames, 3], scaled as by Kaldi's `process-kaldi-pitch-feats`."""
    if not frames:
        return np.empty((0, PITCH_FEATURES), np.float32)
    if tracker == "kaldi":
        hertz, correlation = track_by_nccf(samples, frames, search)
        voicing, weight = 2 * ((1.0001 - correlation) ** 0.15 - 1), _voiced(abs(correlation))
    else:
        hertz, voicing = _track_by_pyin(samples, frames, search)
        weight = voicing + 1e-3
    level = np.log(hertz)
    relative = level - _window_sums(weight * level) / _window_sums(weight)
    slope = np.correlate(np.pad(level, 2, "edge"), np.arange(-2, 3))
    return np.stack([voicing, 2 * relative, slope], axis=1).astype(np.float32)


def _voiced(x: Floats) -> Floats:
    """Kaldi's fitted probability that a frame with this correlation is voiced."""
    logit = 4.8 * x - 5.2 + 5.4 * np.exp(7.5 * (x - 1)) + 4.2 * np.exp(20 * (x - 1))
    return 1 / (1 + np.exp(2 * np.exp(-10 * x) - logit))


def _window_sums(values: Floats) -> Floats:
    return np.convolve(values, np.ones(2 * _AVERAGED + 1))[_AVERAGED:-_AVERAGED]


def _track_by_pyin(samples: Floats, frames: int, search: PitchSearch) -> tuple[Floats, Floats]:
    """The pitch, drawn straight through unvoiced frames, and the probability of voicing."""
    import librosa
    import soxr

    hop = round(search.step * _PYIN_RATE)
    rate = hop / search.step
    size = 2 * int(1.25 * rate / search.lowest)  # two and a half of the longest period
    centre = round(search.window * rate / 2) if search.snip_edges else hop // 2
    signal = np.pad(soxr.resample(samples, search.rate, rate), (size // 2, size + hop))[centre:]
    parts = [
        librosa.pyin(
            signal[first * hop : (min(first + _PYIN_BATCH, frames) - 1) * hop + size],
            fmin=search.lowest,
            fmax=search.highest,
            sr=rate,
            frame_length=size,
            hop_length=hop,
            n_thresholds=20,
            resolution=0.25,
            center=False,
        )
        for first in range(0, frames, _PYIN_BATCH)
    ]
    hertz, is_voiced, voicing = map(np.concatenate, zip(*parts, strict=True))
    if not is_voiced.any():
        return np.full(frames, search.lowest), voicing
    return np.interp(np.arange(frames), np.flatnonzero(is_voiced), hertz[is_voiced]), voicing
