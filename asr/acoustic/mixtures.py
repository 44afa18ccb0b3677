"""Gaussian mixtures with diagonal covariance, one for each tied state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from asr.acoustic.scoring import Densities
from asr.base.ragged import rows_of
from asr.base.types import Float32s, Floats, Int32s, Ints

_Number = TypeVar("_Number", bound=np.number[Any])


@dataclass(frozen=True, eq=False)
class Mixtures:
    """The Gaussians of all states end to end. State s has those from first[s] up to first[s + 1].

    Here state 0 has two Gaussians and state 1 has one, in three dimensions:

    >>> first, weight = np.array([0, 2, 3]), np.array([0.4, 0.6, 1.0])
    >>> mixtures = Mixtures.of(first, weight, mean=np.zeros((3, 3)), variance=np.ones((3, 3)))
    >>> mixtures.states, mixtures.state.tolist()
    (2, [0, 0, 1])
    """

    first: Int32s  # [states + 1]: each state's Gaussians
    weight: Float32s  # [Gaussians]
    mean: Float32s  # [Gaussians, dimensions]
    variance: Float32s  # [Gaussians, dimensions]

    @classmethod
    def of(cls, first: Ints, weight: Floats, mean: Floats, variance: Floats) -> "Mixtures":
        """Mixtures from arrays of any numeric type, which are converted as kernels need them."""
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
        """The same Gaussians in the form that the scoring kernels read."""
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

    def sum_by_state(self, values: NDArray[_Number]) -> NDArray[_Number]:
        """Add up values given for each Gaussian."""
        return np.add.reduceat(values, self.first[:-1])


def expanded(features: Floats) -> Floats:
    """Each frame x as [x, x², 1]. Its dot product with a row of `Densities` is a log density."""
    return np.hstack([features, features * features, np.ones((len(features), 1), np.float32)])
