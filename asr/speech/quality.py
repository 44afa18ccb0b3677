"""What the frames of some speech show of how it was recorded: level, bandwidth and clipping."""

import logging

import numpy as np

from asr.base.types import Floats
from asr.speech.spectra import ABOVE_CUT, BELOW_CUT, LEVEL, NEAR_PEAK, PEAK

log = logging.getLogger(__name__)

TELEPHONE_RATE = 8000
HEAVILY_CLIPPED = 0.05  # a share of the samples

# Decibels by which the sound above a telephone's band is weaker than that within its top. A
# smaller step will do if that sound is steady, and so is noise which was added later.
_CLIFF, _CLIFF_OVER_NOISE, _STEADY = 33.0, 10.0, 4.0
_AT_THE_TOP = 2.0  # decibels


def speech_level(frames: Floats) -> float:
    """In decibels from full scale."""
    return _percentile(frames[:, LEVEL], 90)


def useful_rate(frames: Floats, rate: int) -> int:
    """The sample rate that speech which was saved at this rate is worth."""
    return TELEPHONE_RATE if rate > TELEPHONE_RATE and is_narrowband(frames) else rate


def is_narrowband(frames: Floats) -> bool:
    """Whether the speech has nothing above 4.4 kHz."""
    below, above = np.power(10, frames[:, [BELOW_CUT, ABOVE_CUT]] / 10, dtype=float).mean(axis=0)
    swing = _percentile(frames[:, ABOVE_CUT], 98) - _percentile(frames[:, ABOVE_CUT], 20)
    return bool(10 * np.log10(below / above) > (_CLIFF if swing > _STEADY else _CLIFF_OVER_NOISE))


def clipped_share(frames: Floats) -> float:
    """Roughly the share of samples that are clipped, also after a change of volume or of rate."""
    is_at_top = frames[:, PEAK] > _percentile(frames[:, PEAK], 97) - _AT_THE_TOP
    return float(frames[is_at_top, NEAR_PEAK].sum(dtype=float)) / len(frames)


def warn_of_clipping(name: str, share: float) -> None:
    if share >= HEAVILY_CLIPPED:
        advice = "which causes errors; record at a lower level"
        log.warning("%s: about %.0f%% of the speech is clipped, %s", name, 100 * share, advice)


def _percentile(values: Floats, percent: int) -> float:
    place = (len(values) - 1) * percent // 100
    return float(np.partition(values.astype(np.float32), place)[place])
