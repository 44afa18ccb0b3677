"""Sufficient statistics of weighted frames. Those of two sets of frames simply add."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asr.acoustic.lanes import LANES, store
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.scoring import Scorer, lane_array, new_scorer, put_frame, score_mixture
from asr.acoustic.vectors import add_scaled
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.scalars import u32
from asr.base.types import Float32s, Float64s, Floats, Int32s, Ints

_NEGLIGIBLE = 1e-3  # of the best Gaussian's share of a frame


@dataclass(frozen=True, eq=False)
class Frames:
    """Feature vectors, each with its tied state and a weight. Every estimator takes these.

    >>> features = np.array([[1], [3], [9]], np.float32)
    >>> frames = Frames(features, state=np.array([0, 0, 1], np.int32), weight=np.ones(3, "f4"))
    >>> mean, variance = class_moments(frames, 2).mean_and_variance()
    >>> mean.tolist(), variance.tolist()
    ([[2.0], [9.0]], [[1.0], [0.0]])
    """

    features: Float32s  # [frames, dimensions]
    state: Int32s  # [frames]
    weight: Float32s  # [frames]; a frame of weight 0 counts in nothing

    @classmethod
    def join(cls, parts: Sequence["Frames"]) -> "Frames":
        """The frames of all parts, end to end."""
        columns = zip(*((part.features, part.state, part.weight) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __getitem__(self, chosen: Ints | slice) -> "Frames":
        return Frames(self.features[chosen], self.state[chosen], self.weight[chosen])


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums of [x, x², 1], a row for each Gaussian or other class of frames."""

    sums: Float64s  # [classes, 2 * dimensions + 1]
    log_likelihood: float = 0.0

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.sums + other.sums, self.log_likelihood + other.log_likelihood)

    def __iadd__(self, other: "Moments") -> "Moments":
        """The sum, written into this one's array, since a copy would be as large as a model."""
        sums = np.add(self.sums, other.sums, out=self.sums)
        return Moments(sums, self.log_likelihood + other.log_likelihood)

    @property
    def count(self) -> Floats:
        return self.sums[..., -1]

    @property
    def linear(self) -> Floats:
        return self.sums[..., : self.sums.shape[-1] // 2]

    @property
    def squares(self) -> Floats:
        return self.sums[..., self.sums.shape[-1] // 2 : -1]

    def mean_and_variance(self) -> tuple[Floats, Floats]:
        """Both as [classes, dimensions]. A class without frames gets zeros."""
        count = np.maximum(self.count, 1e-10)[..., None]
        mean = self.linear / count
        return mean, np.maximum(self.squares / count - mean * mean, 0)


def class_moments(frames: Frames, classes: int) -> Moments:
    """The moments of each of `classes` classes. A frame counts wholly for its `state`."""
    sums = np.zeros((classes, 2 * frames.features.shape[1] + 1))
    _add_frames(frames.features, frames.state, frames.weight, sums)
    return Moments(sums)


def mixture_moments(mixtures: Mixtures, frames: Frames) -> Moments:
    """The E step: the moments of each Gaussian, and the frames' total log likelihood.

    Each frame is shared among its state's Gaussians by their posteriors.
    """
    sums = np.zeros(mixtures.densities.rows.shape)
    likelihood, _ = _visit(mixtures, frames, sums)
    return Moments(sums, float(np.dot(likelihood, frames.weight.astype(np.float64))))


def score_frames(mixtures: Mixtures, frames: Frames) -> tuple[Floats, Ints]:
    """The log likelihood and the best Gaussian of each frame; zeros where its weight is 0."""
    return _visit(mixtures, frames, np.zeros((0, 0)))


def _visit(mixtures: Mixtures, frames: Frames, sums: Floats) -> tuple[Floats, Ints]:
    counted = np.flatnonzero(frames.weight)
    keys = frames.state[counted].astype(np.min_scalar_type(mixtures.states))  # for a radix sort
    order = counted[np.argsort(keys, kind="stable")]
    likelihood, best = np.zeros(len(frames.state), np.float32), np.zeros_like(frames.state)
    scorer, result = new_scorer(mixtures.densities), lane_array(1)
    arrays = frames.features, frames.state, frames.weight
    _visit_by_state(scorer, *arrays, order, result, likelihood, best, sums)
    return likelihood, best


@inline_kernel
def _add_frame(sums: Floats, frame: Floats, weight: float) -> None:
    size = len(frame)
    squares = sums[size:]
    add_scaled(sums, weight, frame)
    for d in range(size):
        squares[d] += weight * frame[d] * frame[d]
    sums[2 * size] += weight


@leaf_kernel
def _add_frames(features: Floats, state: Ints, weight: Floats, sums: Floats) -> None:
    for frame in range(len(state)):
        if weight[frame]:
            _add_frame(sums[state[frame]], features[frame], np.float64(weight[frame]))


@leaf_kernel
def _visit_by_state(
    scorer: Scorer,
    features: Floats,
    state: Ints,
    weight: Floats,
    order: Ints,
    result: Floats,
    likelihood: Floats,
    best: Ints,
    sums: Floats,
) -> None:
    (first, rows), shares = scorer.densities, scorer.components
    done = 0
    while done < len(order):
        current, lanes = state[order[done]], 0
        while lanes < min(LANES, len(order) - done) and state[order[done + lanes]] == current:
            put_frame(scorer.block, u32(lanes), features[order[done + lanes]])
            lanes += 1
        low, high = first[current], first[current + 1]
        store(result, 0, score_mixture(rows[low:high], scorer.block, shares))
        for lane in range(lanes):
            frame, total, top = order[done + lane], 0.0, 0
            for gaussian in range(high - low):
                share = shares[gaussian, lane]
                total += share if share > _NEGLIGIBLE else 0.0
                top = gaussian if share > shares[top, lane] else top
            likelihood[frame], best[frame] = result[0, lane], low + top
            for gaussian in range(high - low if len(sums) else 0):
                if shares[gaussian, lane] > _NEGLIGIBLE:
                    posterior = shares[gaussian, lane] / total
                    _add_frame(sums[low + gaussian], features[frame], weight[frame] * posterior)
        done += lanes
