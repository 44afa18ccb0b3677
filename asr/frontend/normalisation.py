"""Removing a speaker's and a channel's average from cepstra."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.types import Bools, Float32s, Floats
from asr.frontend.mfcc import BLANK, Cepstra, MfccSettings

_SPEECH_RANGE = 30.0  # decibels below the loud frames
_ENOUGH = 2.0  # seconds of loud frames


class Normalisation(NamedTuple):
    mean: Float32s
    scale: Float32s

    def __call__(self, cepstra: Cepstra) -> Cepstra:
        return Cepstra((cepstra.values - self.mean) * self.scale, cepstra.loudness)


def loud_frames(loudness: Floats) -> Bools:
    """A rough guess at the frames that hold speech."""
    sounding = loudness > BLANK
    if not sounding.any():
        return sounding
    return sounding & (loudness > np.percentile(loudness[sounding], 95) - _SPEECH_RANGE)


def estimate_normalisation(
    mfcc: MfccSettings, speech: Sequence[Cepstra], cmn_prior: Floats | None = None
) -> Normalisation:
    """The mean and scale of one speaker's cepstra. Digital silence never counts.

    By default only loud frames do, so that the result does not depend on how long the pauses are.
    One word's mean is its vowel rather than its channel, so `cmn_prior`, the mean of the training
    speech, makes up for too little speech.
    """
    counts = loud_frames if mfcc.normalise_over == "loud" else lambda loudness: loudness > BLANK
    values = np.concatenate([part.values[counts(part.loudness)] for part in speech])
    mean, scale = np.zeros(mfcc.dimensions, np.float32), np.ones(mfcc.dimensions, np.float32)
    if len(values) and mfcc.normalise != "none":
        mean[:] = values.mean(axis=0, dtype=np.float64)
        if cmn_prior is not None:  # but not for the level, which is anything
            mean[1:] += (cmn_prior - mean)[1:] * max(1 - len(values) * mfcc.step / _ENOUGH, 0)
        if mfcc.normalise == "variance":
            scale /= np.maximum(values.std(axis=0, dtype=np.float64), 1e-2)
    if not mfcc.normalise_pitch:
        mean[mfcc.cepstra :], scale[mfcc.cepstra :] = 0, 1
    return Normalisation(mean, scale)
