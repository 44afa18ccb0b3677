"""What a search needs of an acoustic model: HMMs, and a score for each tied state in each frame.

The searches pass each frame's `features` through without reading them. For Gaussian mixtures they
are feature vectors; for scores from outside, such as a neural network's, they are those scores.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.phones import NOISE_PHONE, PhoneSet
from asr.acoustic.scoring import Scorer, new_table_scorer
from asr.acoustic.tying import Tying
from asr.base.types import Bools, Float32s, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Decodable(ABC):
    """The HMMs of an acoustic model. A subclass supplies the scores of their tied states."""

    tying: Tying
    loop: Float32s  # [tied states]: the probability of staying for another frame

    @abstractmethod
    def new_scorer(self) -> Scorer:
        """A scorer for one search, which asks it for single states a block of frames at a time."""

    @abstractmethod
    def score_pairs(self, features: Floats, frame: Ints, state: Ints) -> Floats:
        """The log likelihood of each pair of a frame and a tied state."""

    @abstractmethod
    def score_all(self, features: Floats) -> Floats:
        """The log likelihoods [steps, states or more, LANES] of frames [LANES, steps, ...]."""

    @property
    @abstractmethod
    def coarse(self) -> "Decodable":
        """A cheap approximation, for which `score_all` is affordable."""

    @property
    def phones(self) -> PhoneSet:
        return self.tying.phones

    @property
    def is_speech(self) -> Bools:
        """For each tied state, whether it is neither silence nor noise."""
        return self.tying.state_phone > NOISE_PHONE

    @cached_property
    def stay_cost(self) -> Float32s:
        """For each tied state, the cost of its self-loop."""
        return -np.log(self.loop)

    @cached_property
    def leave_cost(self) -> Float32s:
        """For each tied state, the cost of not taking its self-loop."""
        return -np.log1p(-self.loop)


@dataclass(frozen=True, eq=False, repr=False)
class GivenScores(Decodable):
    """HMMs whose `features` are log likelihoods already: float32[frames, tied states]."""

    def new_scorer(self) -> Scorer:
        return new_table_scorer(len(self.loop))

    def score_pairs(self, features: Floats, frame: Ints, state: Ints) -> Floats:
        return features[frame, state]

    def score_all(self, features: Floats) -> Floats:
        return np.ascontiguousarray(features.transpose(1, 2, 0)).reshape(-1, len(self.loop), LANES)

    @property
    def coarse(self) -> "GivenScores":
        return self
