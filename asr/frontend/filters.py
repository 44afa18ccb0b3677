"""Mel filter banks and the tapers that shape a window."""

from typing import Literal

import numpy as np

from asr.base.types import Floats

FilterShape = Literal["triangle", "htk", "slaney", "cosine"]
WindowShape = Literal["povey", "hamming", "hanning", "blackman", "sine", "rectangular"]


def mel_filters(
    shape: FilterShape, rate: int, fft_size: int, count: int, low: float, high: float
) -> Floats:
    """float32[frequency bins, filters], between `low` and `high` hertz.

    `triangle` is Kaldi's bank, whose sides are straight on the mel scale. The others come from
    librosa and are straight in hertz: `htk` on Kaldi's mel scale, `slaney` on Slaney's with equal
    areas, and `cosine` is `htk` with each triangle rounded to half a cosine.
    """
    if shape == "triangle":
        mel = np.log1p(np.fft.rfftfreq(fft_size, 1 / rate) / 700)
        first, last = np.log1p(np.array([low, high]) / 700)
        place = (mel - first) / (last - first) * (count + 1)
        return np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, count + 1))).astype("f4")
    import librosa.filters  # slow, so a model stores the result

    scale: dict = {} if shape == "slaney" else {"htk": True, "norm": None}
    bank = librosa.filters.mel(sr=rate, n_fft=fft_size, n_mels=count, fmin=low, fmax=high, **scale)
    return np.ascontiguousarray((rounded(bank) if shape == "cosine" else bank).T, np.float32)


def rounded(triangles: Floats) -> Floats:
    """Turn triangular filters of height 1 into half cosines."""
    return np.sin(triangles * np.pi / 2)


def taper(shape: WindowShape, size: int) -> Floats:
    if shape in ("hamming", "blackman"):
        return (np.hamming if shape == "hamming" else np.blackman)(size).astype(np.float32)
    power = {"povey": 0.85, "hanning": 1.0, "sine": 0.5, "rectangular": 0.0}[shape]
    return (np.hanning(size) ** power).astype(np.float32)
