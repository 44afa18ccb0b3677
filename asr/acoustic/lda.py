"""Linear discriminant analysis, with tied states as the classes."""

from dataclasses import dataclass

import numpy as np

from asr.acoustic.statistics import Frames, Moments, class_moments
from asr.base.types import Float64s, Floats


@dataclass(frozen=True, eq=False)
class LdaStatistics:
    """The moments of each class, and the weighted sum of all frames' outer products."""

    classes: Moments
    scatter: Float64s  # [dimensions, dimensions]

    @classmethod
    def of(cls, frames: Frames, classes: int) -> "LdaStatistics":
        """The statistics of frames whose `state` is their class, below `classes`."""
        scaled = frames.features * np.sqrt(frames.weight)[:, None]
        return cls(class_moments(frames, classes), (scaled.T @ scaled).astype(np.float64))

    def __add__(self, other: "LdaStatistics") -> "LdaStatistics":
        return LdaStatistics(self.classes + other.classes, self.scatter + other.scatter)


def estimate_lda(statistics: LdaStatistics, dimensions: int) -> Floats:
    """The matrix [inputs, dimensions] that parts the classes best, with unit variance within."""
    count, (means, _) = statistics.classes.count, statistics.classes.mean_and_variance()
    share = count / count.sum()
    explained = (means.T * share) @ means
    within = statistics.scatter / count.sum() - explained
    between = explained - np.outer(share @ means, share @ means)
    variance, axes = np.linalg.eigh(within)
    whiten = axes / np.sqrt(np.maximum(variance, 1e-7 * variance.max()))
    directions = np.linalg.eigh(whiten.T @ between @ whiten)[1]
    return whiten @ directions[:, ::-1][:, :dimensions]
