"""Speaker embeddings: Gaussian supervectors, projected onto what tells voices apart.

tools/build_speech_models.py trains the universal background model (UBM) and the projection.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from asr.base.files import data_path
from asr.base.types import Bools, Floats, Ints
from asr.speech.spectra import BANDS, HIGH_BANDS, LEVEL, PERIODICITY, PITCH, nearby_maximum

FILE = "models/voices.npz"

Band = Literal["narrow", "wide"]  # each has a model of its own

_CEPSTRA = 30
_RANGE = 55.0  # decibels under a frame's strongest band, below which a band is only background
_AUDIBLE = 25.0  # decibels under the loudest frame nearby
_NEARBY = 25  # frames


class VoiceModel(NamedTuple):
    weight: Floats  # of the UBM's Gaussians
    mean: Floats
    deviation: Floats
    projection: Floats  # from a supervector, so that 1.5 s of one voice vary by 1 each way
    centre: Floats  # of all voices, after the projection

    def supervectors(self, features: Floats, starts: Ints) -> Floats:
        """For the frames from each start to the next, the summed offsets from each Gaussian."""
        precision = self.deviation**-2
        constant = np.log(self.weight) - (
            np.log(self.deviation) + self.mean**2 * precision / 2
        ).sum(1)
        scores = features @ (self.mean * precision).T - features**2 @ precision.T / 2 + constant
        posteriors = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        sums = np.empty((len(starts), *self.mean.shape), np.float32)
        for row, start, end in zip(sums, starts, [*starts[1:], None], strict=True):
            np.matmul(posteriors[start:end].T, features[start:end], out=row)
            row -= posteriors[start:end].sum(axis=0)[:, None] * self.mean
        return (sums / self.deviation).reshape(len(starts), -1)


def voice_features(frames: Floats, band: Band) -> Floats:
    """Cepstra without the level, then periodicity and pitch."""
    bands = frames[:, BANDS if band == "narrow" else np.r_[BANDS, HIGH_BANDS]].astype(np.float32)
    bands, count = np.maximum(bands - bands.max(axis=1, keepdims=True), -_RANGE), bands.shape[1]
    cosines = np.cos(np.outer(np.arange(count) + 0.5, np.arange(1, _CEPSTRA + 1)) * np.pi / count)
    cepstra = bands @ (cosines / 100).astype(np.float32)
    return np.hstack([cepstra, frames[:, [PERIODICITY, PITCH]]], dtype=np.float32)


def is_audible(frames: Floats) -> Bools:
    """The frames that tell of the voice, and not of the room between its words."""
    level = frames[:, LEVEL].astype(np.float32)
    return level > nearby_maximum(level, _NEARBY) - _AUDIBLE


@cache
def voice_model(band: Band) -> VoiceModel:
    with np.load(data_path(FILE), allow_pickle=False) as stored:
        return VoiceModel(
            *(stored[f"{band}_{name}"].astype(np.float32) for name in VoiceModel._fields)
        )
