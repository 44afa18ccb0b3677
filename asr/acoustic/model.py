"""The acoustic model: HMMs whose tied states have Gaussian mixtures."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.scoring import Scorer, new_scorer, score_all_states
from asr.acoustic.statistics import Frames, score_frames
from asr.acoustic.transforms import RowStatistics, fmllr_prior
from asr.base.types import Float32s, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class AcousticModel(Decodable):
    """A tying tree, and for each of its tied states a self-loop and a Gaussian mixture."""

    mixtures: Mixtures
    occupancy: Float32s  # [tied states]: frames in training

    def new_scorer(self) -> Scorer:
        return new_scorer(self.mixtures.densities)

    def score_pairs(self, features: Floats, frame: Ints, state: Ints) -> Floats:
        pairs = Frames(
            features[frame], state.astype(np.int32, copy=False), np.ones(len(state), np.float32)
        )
        return score_frames(self.mixtures, pairs)[0]

    def score_all(self, features: Floats) -> Floats:
        return score_all_states(self.mixtures.densities, features)

    @cached_property
    def coarse(self) -> "AcousticModel":
        """The same model with each mixture merged into one Gaussian."""
        return self.with_mixtures(self.mixtures.merged)

    @cached_property
    def fmllr_prior(self) -> RowStatistics:
        """The statistics that draw a speaker's transform towards the identity."""
        return fmllr_prior(self.mixtures, self.occupancy * self.is_speech)

    def with_mixtures(self, mixtures: Mixtures) -> "AcousticModel":
        """The same HMMs with other mixtures, such as adapted ones."""
        return replace(self, mixtures=mixtures)


def loop_probabilities(frames: Floats, entries: Floats) -> Floats:
    """Each state's self-loop probability, from its frames and how often it was entered.

    A weak prior keeps the estimate sensible for rare states.
    """
    return np.clip(1 - (entries + 1) / (frames + 3), 0.05, 0.98).astype(np.float32)
