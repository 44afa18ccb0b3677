"""Linear transforms of the features: MLLT for a corpus and fMLLR for a speaker (Gales, 1998).

Both maximise  count · log|det A| + Σ_d (w_d · k_d − w_d G_d w_d / 2)  over the rows w_d.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import Frames, score_frames
from asr.acoustic.vectors import dot
from asr.base.kernel import leaf_kernel
from asr.base.types import Float64s, Floats

FULL_FRAMES, DIAGONAL_FRAMES, BIAS_FRAMES = 500, 150, 50  # the least speech for each form
_PRIOR_FRAMES = 200.0
_BATCH = 512


@dataclass(frozen=True, eq=False)
class RowStatistics:
    """A weighted least-squares problem for each row of a matrix."""

    count: float
    quadratic: Float64s  # [rows, inputs, inputs]: G
    linear: Float64s  # [rows, inputs]: k

    @classmethod
    def of(
        cls, inputs: Floats, precision: Floats, targets: Floats, count: float
    ) -> "RowStatistics":
        """The statistics of examples with `inputs` [examples, inputs].

        `precision` and `targets` are [examples, rows]; the targets are already multiplied by the
        precision.
        """
        size = inputs.shape[1]
        upper = np.triu_indices(size)
        packed = np.zeros((precision.shape[1], len(upper[0])))
        inputs = np.ascontiguousarray(inputs, np.float32)
        precision = precision.astype(np.float32, copy=False)
        for batch, products in _products(inputs):
            packed += precision[batch].T @ products
        quadratic = np.empty((len(packed), size, size))
        quadratic[:, upper[0], upper[1]] = quadratic[:, upper[1], upper[0]] = packed
        return cls(count, quadratic, (targets.T @ inputs).astype(np.float64))

    def __add__(self, other: "RowStatistics") -> "RowStatistics":
        return RowStatistics(
            self.count + other.count, self.quadratic + other.quadratic, self.linear + other.linear
        )

    def __mul__(self, factor: float) -> "RowStatistics":
        return RowStatistics(self.count * factor, self.quadratic * factor, self.linear * factor)


def quadratic_forms(vectors: Floats, matrices: Floats) -> Floats:
    """v M v for each float32 vector and each symmetric matrix, as [vectors, matrices]."""
    rows, columns = np.triu_indices(vectors.shape[1])
    packed = matrices[:, rows, columns] * np.where(rows == columns, 1, 2).astype(np.float32)
    forms = np.empty((len(vectors), len(matrices)), np.float32)
    for batch, products in _products(vectors):
        forms[batch] = products @ packed.T
    return forms


def _products(vectors: Floats) -> Iterator[tuple[slice, Floats]]:
    """The upper triangle of each vector's outer product, a batch at a time."""
    size = vectors.shape[1]
    products = np.empty((_BATCH, size * (size + 1) // 2), np.float32)
    for start in range(0, len(vectors), _BATCH):
        batch = slice(start, start + _BATCH)
        _upper_products(vectors[batch], products)
        yield batch, products[: len(vectors) - start]


def with_one(vectors: Floats) -> Floats:
    """The rows with a 1 appended to each, so that a matrix can add a bias."""
    return np.hstack([vectors, np.ones((len(vectors), 1), vectors.dtype)])


def apply_transform(transform: Floats, vectors: Floats) -> Floats:
    """Apply [A b], of shape [dimensions, dimensions + 1], to each row."""
    transform = transform.astype(np.float32, copy=False)
    return vectors @ transform[:, :-1].T + transform[:, -1]


def best_gaussians(mixtures: Mixtures, frames: Frames) -> tuple[Floats, Floats]:
    """For each frame, its best Gaussian's mean, and that one's precision times the weight."""
    best = score_frames(mixtures, frames)[1]
    return mixtures.mean[best], frames.weight[:, None] / mixtures.variance[best]


def mllt_statistics(mixtures: Mixtures, frames: Frames) -> RowStatistics:
    """The statistics for `estimate_mllt`. Each frame counts for its state's best Gaussian."""
    frames = frames[np.flatnonzero(frames.weight)]
    mean, precision = best_gaussians(mixtures, frames)
    count = float(frames.weight.sum())
    return RowStatistics.of(frames.features - mean, precision, np.zeros_like(mean), count)


def estimate_mllt(statistics: RowStatistics) -> Floats:
    """The square matrix under which diagonal covariances fit best."""
    size = len(statistics.linear)
    prior = _PRIOR_FRAMES * np.eye(size)  # keeps the problem regular with few frames
    quadratic = statistics.quadratic + prior
    return _maximise(RowStatistics(statistics.count + _PRIOR_FRAMES, quadratic, statistics.linear))


def fmllr_statistics(
    mixtures: Mixtures, frames: Frames, transform: Floats | None = None
) -> RowStatistics:
    """The statistics for `estimate_fmllr`, from one speaker's unadapted frames.

    Each frame counts for its state's best Gaussian, which is chosen after `transform` if an earlier
    estimate is given.
    """
    frames = frames[np.flatnonzero(frames.weight)]
    seen = frames.features if transform is None else apply_transform(transform, frames.features)
    mean, precision = best_gaussians(mixtures, Frames(seen, frames.state, frames.weight))
    count = float(frames.weight.sum())
    return RowStatistics.of(with_one(frames.features), precision, precision * mean, count)


def fmllr_prior(mixtures: Mixtures, occupancy: Floats) -> RowStatistics:
    """The statistics of one frame drawn from the model, for which the identity is best."""
    share = (occupancy[mixtures.state] * mixtures.weight / occupancy.sum())[:, None]
    precision = share / mixtures.variance
    prior = RowStatistics.of(with_one(mixtures.mean), precision, precision * mixtures.mean, 1.0)
    diagonal = np.arange(mixtures.mean.shape[1])
    prior.quadratic[:, diagonal, diagonal] += precision.T @ mixtures.variance
    return prior


def estimate_fmllr(statistics: RowStatistics, prior: RowStatistics) -> Floats:
    """A speaker's transform [A b], drawn towards the identity by `prior` from `fmllr_prior`.

    With fewer and fewer frames it is a full matrix, a diagonal one, only a bias, or the identity.
    """
    frames, size = statistics.count, len(statistics.linear)
    statistics += prior * _PRIOR_FRAMES
    if frames >= FULL_FRAMES:
        return _maximise(statistics)
    d = np.arange(size)
    g_aa, g_ab, g_bb = (statistics.quadratic[d, i, j] for i, j in ((d, d), (d, -1), (-1, -1)))
    k_a, k_b = statistics.linear[d, d], statistics.linear[:, -1]
    transform = np.eye(size, size + 1)
    if frames >= DIAGONAL_FRAMES:
        g, k = g_aa - g_ab**2 / g_bb, k_a - g_ab * k_b / g_bb
        transform[d, d] = (k + np.sqrt(k * k + 4 * g * statistics.count)) / (2 * g)
    if frames >= BIAS_FRAMES:
        transform[:, -1] = (k_b - transform[d, d] * g_ab) / g_bb
    return transform


def _maximise(statistics: RowStatistics, sweeps: int = 20) -> Floats:
    size, inputs = statistics.linear.shape
    matrix, inverse = np.eye(size, inputs), np.eye(size)
    solver = np.linalg.inv(statistics.quadratic)
    scratch = np.empty((3, inputs))
    _sweep_rows(solver, statistics.linear, statistics.count, sweeps, matrix, inverse, scratch)
    return matrix


@leaf_kernel
def _upper_products(vectors: Floats, out: Floats) -> None:
    for example in range(len(vectors)):
        vector, done = vectors[example], 0
        for i in range(len(vector)):
            rest, products = vector[i:], out[example, done:]
            for j in range(len(rest)):
                products[j] = vector[i] * rest[j]
            done += len(rest)


@leaf_kernel
def _sweep_rows(
    solver: Floats,
    linear: Floats,
    count: float,
    sweeps: int,
    matrix: Floats,
    inverse: Floats,
    scratch: Floats,
) -> None:
    """Solve for one row at a time. `inverse` follows the square part's inverse, transposed."""
    size, inputs = matrix.shape
    pull, fit, change = scratch[0], scratch[1], scratch[2]
    for turn in range(sweeps * size):
        row = turn % size
        cofactors = inverse[row]
        for i in range(inputs):
            pull[i], fit[i] = dot(solver[row, i], cofactors), dot(solver[row, i], linear[row])
        a, b = dot(cofactors, pull), dot(cofactors, fit)
        step = (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)  # the root that keeps det A > 0
        for i in range(inputs):
            change[i] = step * pull[i] + fit[i] - matrix[row, i]
            matrix[row, i] += change[i]
        for i in range(size):  # Sherman and Morrison's update, with `pull` as the old cofactors
            pull[i] = cofactors[i] / (step * a + b)
        for other in range(size):
            factor = dot(inverse[other], change)
            for i in range(size):
                inverse[other, i] -= factor * pull[i]
