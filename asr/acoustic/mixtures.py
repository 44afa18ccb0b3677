"""Gaussian mixtures with diagonal covariance, one for each tied state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.acoustic.scoring import Densities
from asr.base.ragged import rows_of
from asr.base.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mixtures:
    first: Ints  # int32[states + 1]: each state's Gaussians
    weight: Floats  # float32[Gaussians]
    mean: Floats  # float32[Gaussians, dimensions]
    variance: Floats  # float32[Gaussians, dimensions]

    @classmethod
    def of(cls, first: Ints, weight: Floats, mean: Floats, variance: Floats) -> "Mixtures":
        arrays = (np.ascontiguousarray(array, np.float32) for array in (weight, mean, variance))
        return cls(first.astype(np.int32), *arrays)

    @property
    def states(self) -> int:
        return len(self.first) - 1

    @cached_property
    def state(self) -> Ints:
        """The state of each Gaussian."""
        return rows_of(self.first)

    @cached_property
    def densities(self) -> Densities:
        precision = 1 / self.variance
        scaled = self.mean * precision
        normaliser = (np.log(np.float32(2 * np.pi) * self.variance) + self.mean * scaled).sum(1)
        constant = np.log(self.weight) - normaliser / 2
        return Densities(self.first, np.hstack([scaled, -precision / 2, constant[:, None]]))

    @cached_property
    def merged(self) -> "Mixtures":
        """One Gaussian for each state, with its mixture's mean and variance."""
        weight = self.weight[:, None]
        mean = self.sum_by_state(weight * self.mean)
        variance = self.sum_by_state(weight * (self.variance + (self.mean - mean[self.state]) ** 2))
        return Mixtures.of(np.arange(self.states + 1), np.ones(self.states), mean, variance)

    def unit_moments(self) -> Floats:
        """What one frame drawn from each Gaussian adds to its sums of [x, x², 1], on average."""
        mean = self.mean.astype(np.float64)
        return np.hstack([mean, self.variance + mean * mean, np.ones((len(mean), 1))])

    def sum_by_state(self, values: Floats) -> Floats:
        """Add up values given for each Gaussian."""
        return np.add.reduceat(values, self.first[:-1])


def expanded(features: Floats) -> Floats:
    """The form whose product with a Gaussian's row is its log density."""
    return np.hstack([features, features * features, np.ones((len(features), 1), np.float32)])
