"""Subspace Gaussian mixtures (Povey and others, 2011), which rescore word graphs.

All states share the few hundred full-covariance Gaussians of a universal background model (UBM).
A state is a mixture of substates. A substate is only a short vector, and its mean and log weight
in each UBM Gaussian are linear functions of that vector. So few parameters are a state's own that
they generalise where diagonal mixtures do not.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import Mixtures, expanded
from asr.acoustic.statistics import Frames
from asr.acoustic.transforms import quadratic_forms, with_one
from asr.acoustic.vectors import add_scaled, dot
from asr.base.kernel import leaf_kernel
from asr.base.ragged import offsets_of
from asr.base.scalars import f32
from asr.base.types import Float32s, Float64s, Floats, Int32s, Ints, UInt16s

NEAREST = 4  # Gaussian selection: the UBM Gaussians that score a frame; more gained nothing
_BATCH = 4096  # frames
_NEGLIGIBLE = 5.0  # nats behind the best pair of a substate and a UBM Gaussian


@dataclass(eq=False)
class SgmmMoments:
    """The sufficient statistics for updating an SGMM. `Sgmm.moments` gathers them."""

    count: Float32s  # [substates, UBM]
    projections: Float32s  # [substates, size]: the sum of the frames' projections on the subspace
    products: Float64s  # [UBM, dimensions + 1, ...]: [x, 1] times [x, 1, vector]
    log_likelihood: float = 0.0

    def __iadd__(self, other: "SgmmMoments") -> "SgmmMoments":
        self.count += other.count
        self.projections += other.projections
        self.products += other.products
        self.log_likelihood += other.log_likelihood
        return self


@dataclass(frozen=True, eq=False)
class Sgmm:
    """A subspace model. The mean of substate j in UBM Gaussian i is basis[i] @ vector[j]."""

    ubm: Mixtures  # in diagonal form, for Gaussian selection
    whitening: Float32s  # [UBM, dimensions, dimensions]: lower Cholesky, of the precision
    basis: Float32s  # [UBM, dimensions, size]: from a vector to a mean
    weight_basis: Float32s  # [UBM, size]
    first: Int32s  # [states + 1]: each state's substates
    weight: Float32s  # [substates]
    vector: Float32s  # [substates, size]

    @cached_property
    def white_basis(self) -> Floats:
        """[UBM, dimensions, size]: from a vector to its mean in whitened coordinates."""
        return self.whitening.transpose(0, 2, 1) @ self.basis

    @cached_property
    def metric(self) -> Floats:
        """[UBM, size, size]: the precision as seen in the subspace, basis' @ precision @ basis."""
        return self.white_basis.transpose(0, 2, 1) @ self.white_basis

    @cached_property
    def _projection(self) -> Floats:
        """From a frame to its whitened form and its projection on the subspace."""
        return np.concatenate([self.whitening, self.whitening @ self.white_basis], axis=2)

    @cached_property
    def _constants(self) -> Floats:
        """[substates, UBM]: the part of the log density that no frame changes."""
        diagonal = np.diagonal(self.whitening, axis1=1, axis2=2)
        volume = np.log(diagonal / np.float32(np.sqrt(2 * np.pi))).sum(axis=1)
        constants = log_weights(self.vector, self.weight_basis)
        constants -= quadratic_forms(self.vector, self.metric / 2)
        constants += volume
        constants += np.log(self.weight)[:, None]
        return constants

    def log_likelihood(self, features: Floats, frame: Ints, state: Ints) -> Floats:
        """The log likelihood of each pair of a frame and a state. `frame` must be sorted."""
        likelihood = np.empty(len(frame), np.float32)
        no_sums = _Sums(*np.empty((3, 0, 0), np.float32))
        for start, near in self._batches(features):
            pairs = slice(*np.searchsorted(frame, [start, start + _BATCH]))
            arguments = frame[pairs] - start, state[pairs], likelihood[:0], likelihood[pairs]
            _score(self._tables(), near, *arguments, no_sums)
        return likelihood

    def moments(self, frames: Frames) -> SgmmMoments:
        """The E step: the statistics of aligned frames under this model."""
        frames = frames[np.flatnonzero(frames.weight)]
        gaussians, dimensions, size = self.basis.shape
        count, projections = np.zeros(self._constants.shape, np.float32), np.zeros_like(self.vector)
        products = np.zeros((gaussians, dimensions + 1, dimensions + 1 + size))
        likelihood = np.empty(len(frames.state), np.float32)
        for start, near in self._batches(frames.features):
            part, vectors = slice(start, start + _BATCH), np.zeros((near.row.size, 1 + size), "f4")
            frame = np.arange(len(near.row), dtype=np.int32)
            sums = _Sums(count, projections, vectors)
            arguments = frame, frames.state[part], frames.weight[part], likelihood[part]
            _score(self._tables(), near, *arguments, sums)
            used = np.flatnonzero(vectors[:, 0])
            left, vectors = with_one(near.features[used]), vectors[used]
            right = np.hstack([left * vectors[:, :1], vectors[:, 1:]])
            for gaussian, (low, high) in enumerate(pairwise(np.searchsorted(used, near.first))):
                products[gaussian] += left[low:high].T @ right[low:high]
        return SgmmMoments(count, projections, products, float(likelihood @ frames.weight))

    def _tables(self) -> "_Tables":
        scratch = np.empty((np.diff(self.first).max(), NEAREST), np.float32)
        return _Tables(self.first, self.vector, self._constants, scratch)

    def _batches(self, features: Floats) -> Iterator[tuple[int, "_Near"]]:
        """Frames are grouped by UBM Gaussian, so that projecting them is one product for each."""
        for start in range(0, len(features), _BATCH):
            batch = features[start : start + _BATCH]
            gaussian = _highest(expanded(batch) @ self.ubm.densities.rows.T)
            order = np.argsort(gaussian.ravel(), kind="stable")
            first = offsets_of(np.bincount(gaussian.ravel(), minlength=len(self.basis)))
            row, grouped = np.empty(len(order), np.int32), batch[order // gaussian.shape[1]]
            row[order] = np.arange(len(order))
            projected = np.empty((len(order), self._projection.shape[2]), np.float32)
            for matrix, (low, high) in zip(self._projection, pairwise(first.tolist()), strict=True):
                np.dot(grouped[low:high], matrix, out=projected[low:high])
            yield start, _Near(gaussian, row.reshape(gaussian.shape), first, grouped, projected)


def log_weights(vector: Floats, weight_basis: Floats) -> Floats:
    """The log weight of each UBM Gaussian in each substate: [substates, UBM]."""
    logs = vector @ weight_basis.T
    logs -= logs.max(axis=1, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
    return logs


def _highest(scores: Floats) -> UInt16s:
    """The best few columns of each row. For so few, this is much faster than partitioning."""
    best = np.empty((len(scores), min(NEAREST, scores.shape[1])), np.uint16)
    for column in best.T:
        column[:] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), column] = -np.inf
    return best


class _Tables(NamedTuple):
    first: Ints
    vector: Floats
    constants: Floats
    shares: Floats  # [most substates, NEAREST]: scratch


class _Near(NamedTuple):
    """Each frame in each of its selected Gaussians."""

    gaussian: UInt16s  # [frames, NEAREST]
    row: Int32s  # [frames, NEAREST]: into the arrays below
    first: Ints  # each UBM Gaussian's rows
    features: Floats
    projected: Floats  # the whitened frame, then its projection on the subspace


class _Sums(NamedTuple):
    occupancy: Floats
    projections: Floats
    vectors: Floats  # by row: the sum of [1, vector] over substates, by their posteriors


@leaf_kernel
def _score(
    tables: _Tables,
    near: _Near,
    frame: Ints,
    state: Ints,
    weight: Floats,
    likelihood: Floats,
    sums: _Sums,
) -> None:
    """Fill in each pair's log likelihood and, if there are weights, add to `sums`."""
    shares, size = tables.shares, tables.vector.shape[1]
    for pair in range(len(frame)):
        low, high = tables.first[state[pair]], tables.first[state[pair] + 1]
        gaussians, rows, best = near.gaussian[frame[pair]], near.row[frame[pair]], f32(-np.inf)
        for k in range(len(rows)):
            white, projection = near.projected[rows[k], :-size], near.projected[rows[k], -size:]
            own = f32(-0.5) * dot(white, white)
            for substate in range(low, high):
                score = own + tables.constants[substate, gaussians[k]]
                score += dot(projection, tables.vector[substate])
                shares[substate - low, k], best = score, max(best, score)
        total = f32(0)
        for substate in range(high - low):
            for k in range(len(rows)):
                behind = best - shares[substate, k]
                shares[substate, k] = np.exp(-behind) if behind < _NEGLIGIBLE else f32(0)
                total += shares[substate, k]
        likelihood[pair] = best + np.log(total)
        for substate in range(low, high if len(weight) else low):
            for k in range(len(rows)):
                posterior = shares[substate - low, k] / total * weight[pair]
                if posterior > 0:
                    sums.occupancy[substate, gaussians[k]] += posterior
                    sums.vectors[rows[k], 0] += posterior
                    add_scaled(sums.vectors[rows[k], 1:], posterior, tables.vector[substate])
                    add_scaled(
                        sums.projections[substate], posterior, near.projected[rows[k], -size:]
                    )
