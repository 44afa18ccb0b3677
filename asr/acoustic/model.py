"""The acoustic model: tying, transitions and mixtures."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.phones import NOISE_PHONE, PhoneSet
from asr.acoustic.tying import Tying
from asr.base.types import Bools, Floats


@dataclass(frozen=True, eq=False)
class AcousticModel:
    tying: Tying
    loop: Floats  # float32[tied states]: the probability of staying for another frame
    mixtures: Mixtures
    occupancy: Floats  # float32[tied states]: frames in training

    @property
    def phones(self) -> PhoneSet:
        return self.tying.phones

    @property
    def is_speech(self) -> Bools:
        """By tied state."""
        return self.tying.state_phone > NOISE_PHONE

    @cached_property
    def stay_cost(self) -> Floats:
        return -np.log(self.loop)

    @cached_property
    def leave_cost(self) -> Floats:
        return -np.log1p(-self.loop)

    @cached_property
    def coarse(self) -> "AcousticModel":
        """With one Gaussian for each state."""
        return self.with_mixtures(self.mixtures.merged)

    def with_mixtures(self, mixtures: Mixtures) -> "AcousticModel":
        return replace(self, mixtures=mixtures)


def loop_probabilities(frames: Floats, entries: Floats) -> Floats:
    """From how many frames each state had and how often it was entered, with a weak prior."""
    return np.clip(1 - (entries + 1) / (frames + 3), 0.05, 0.98).astype(np.float32)
