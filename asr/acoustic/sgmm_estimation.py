"""Starting, updating and growing subspace mixtures.

Every update is smoothed with the old value, so a pass over a sample of the frames is enough.
"""

import operator
from dataclasses import replace
from functools import reduce

import numpy as np

from asr.acoustic.estimation import single_gaussians, split_mixtures, update_mixtures
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.sgmm import Sgmm, SgmmMoments, log_weights
from asr.acoustic.statistics import Frames, Moments, class_moments, mixture_moments
from asr.acoustic.transforms import RowStatistics
from asr.base.types import Floats, Ints

MAX_UBM_GAUSSIANS = 2000
_DRAWS = 200  # for each UBM Gaussian, to find the first UBM
_PAUSE_WEIGHT = 0.3  # or pauses would get UBM Gaussians in proportion to their length
_VECTOR_PRIOR, _BASIS_PRIOR, _COVARIANCE_PRIOR = 3.0, 20.0, 50.0  # in frames
_SPLIT_VARIANCE = 0.3
_BATCH = 1024  # substates


def initial_sgmm(model: AcousticModel, count: int) -> Sgmm:
    """An SGMM with `count` UBM Gaussians, in which every state is still the UBM itself."""
    ubm, states = _initial_ubm(model, count), model.mixtures.states
    count, size = ubm.mean.shape
    basis = np.tile(np.eye(size, k=1, dtype=np.float32), (count, 1, 1))
    basis[:, :, 0] = ubm.mean
    return Sgmm(
        ubm,
        (np.eye(size, dtype=np.float32) / np.sqrt(ubm.variance)[:, None]).astype(np.float32),
        basis,
        np.zeros((count, size), np.float32),
        np.arange(states + 1, dtype=np.int32),
        np.ones(states, np.float32),
        np.tile(np.eye(1, size, dtype=np.float32), (states, 1)),
    )


def _initial_ubm(model: AcousticModel, count: int) -> Mixtures:
    """One mixture, fitted to frames that are drawn from the model."""
    old, random = model.mixtures, np.random.default_rng(count)
    share = (model.occupancy * np.where(model.is_speech, 1, _PAUSE_WEIGHT))[old.state] * old.weight
    drawn = random.choice(len(share), _DRAWS * count, p=share / share.sum())
    features = random.normal(old.mean[drawn], np.sqrt(old.variance[drawn])).astype(np.float32)
    frames = Frames(features, np.zeros(len(drawn), np.int32), np.ones(len(drawn), np.float32))
    ubm = single_gaussians(class_moments(frames, 1))
    for size in np.minimum(2 ** np.arange(1, count.bit_length() + 4), count):
        ubm = split_mixtures(ubm, np.array([size]))
        ubm = update_mixtures(ubm, mixture_moments(ubm, frames), smoothing=10)
    return ubm


def update_vectors(old: Sgmm, moments: SgmmMoments) -> Sgmm:
    """The SGMM after one Newton step for each substate's vector, with new substate weights."""
    size, occupancy = old.vector.shape[1], moments.count.sum(axis=1)
    metric = old.metric.reshape(-1, size * size)
    bends = (old.weight_basis[:, :, None] * old.weight_basis[:, None]).reshape(metric.shape)
    prior, vector = _VECTOR_PRIOR * _mean_metric(old), np.empty_like(old.vector)
    for rows in _batches(old):
        count, now = moments.count[rows], old.vector[rows]
        expected = _expected_counts(now, old.weight_basis, count)
        means = (count @ metric).reshape(-1, size, size)
        slope = moments.projections[rows] + (count - expected) @ old.weight_basis
        slope -= (means @ now[..., None])[..., 0]
        curvature = means + (np.maximum(count, expected) @ bends).reshape(means.shape) + prior
        vector[rows] = now + np.linalg.solve(curvature, slope[..., None])[..., 0]
    totals = np.add.reduceat(occupancy + 1, old.first[:-1]).repeat(np.diff(old.first))
    return replace(old, vector=vector, weight=(occupancy + 1) / totals)


def update_sgmm(old: Sgmm, moments: SgmmMoments, with_basis: bool) -> Sgmm:
    """The M step: new vectors, weights, covariances and UBM, and a new basis if `with_basis`.

    The updates of the basis and of the vectors each assume that the other stays fixed.
    """
    new, second = update_vectors(old, moments), _vector_products(old, moments)
    basis = _basis(old, moments, second, _BASIS_PRIOR) if with_basis else old.basis
    size = basis.shape[1]
    products, count = moments.products[:, :size], moments.products[:, size, size]
    cross = products[:, :, size + 1 :] @ basis.transpose(0, 2, 1)
    scatter = products[:, :, :size] - cross - cross.transpose(0, 2, 1)
    scatter += basis @ second @ basis.transpose(0, 2, 1)
    pooled = scatter.sum(axis=0) / count.sum() + 1e-3 * np.diag(old.ubm.merged.variance[0])
    covariance = (scatter + _COVARIANCE_PRIOR * pooled) / (count + _COVARIANCE_PRIOR)[:, None, None]

    squares = np.diagonal(products, axis1=1, axis2=2)
    sums = np.hstack([products[:, :, size], squares, count[:, None]])
    ubm = Moments(sums + _COVARIANCE_PRIOR * old.ubm.unit_moments())
    share = ubm.count / ubm.count.sum()
    return replace(
        new,
        ubm=Mixtures.of(old.ubm.first, share, *ubm.mean_and_variance()),
        whitening=np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32),
        basis=basis,
        weight_basis=_weight_basis(new, moments.count),
    )


def adapt_sgmm(old: Sgmm, moments: SgmmMoments, prior_frames: float) -> Sgmm:
    """The SGMM with its basis adapted by MAP, which also moves states that have no frames."""
    prior_frames *= old.vector.shape[1]  # a UBM Gaussian's basis is as many means
    return replace(old, basis=_basis(old, moments, _vector_products(old, moments), prior_frames))


def split_substates(old: Sgmm, sizes: Ints) -> Sgmm:
    """Split substates until each state has at least its given number of them.

    The random offset between two halves is scaled so that it moves the means alike in all
    directions.
    """
    root = np.linalg.cholesky(_mean_metric(old))
    spread = np.full(old.vector.shape, _SPLIT_VARIANCE)
    new = split_mixtures(Mixtures.of(old.first, old.weight, old.vector @ root, spread), sizes)
    return replace(old, first=new.first, weight=new.weight, vector=new.mean @ np.linalg.inv(root))


def _mean_metric(sgmm: Sgmm) -> Floats:
    metric = np.tensordot(sgmm.ubm.weight, sgmm.metric, 1)
    return metric + np.eye(len(metric), dtype=np.float32) * 1e-4 * metric.diagonal().mean()


def _vector_products(old: Sgmm, moments: SgmmMoments) -> Floats:
    """The sum of the substates' outer products by their counts: [UBM, size, size]."""
    return RowStatistics.of(old.vector, moments.count, moments.count, 0.0).quadratic


def _basis(old: Sgmm, moments: SgmmMoments, second: Floats, prior_frames: float) -> Floats:
    size = old.basis.shape[1]
    prior = prior_frames * _mean_products(old)
    target = moments.products[:, :size, size + 1 :] + old.basis @ prior
    solved = np.linalg.solve(second + prior, target.transpose(0, 2, 1))
    return np.ascontiguousarray(solved.transpose(0, 2, 1), np.float32)


def _mean_products(sgmm: Sgmm) -> Floats:
    vector = sgmm.vector.astype(float)
    return vector.T @ vector / len(vector) + 1e-4 * np.eye(vector.shape[1])


def _weight_basis(old: Sgmm, count: Floats, steps: int = 2, halvings: int = 8) -> Floats:
    """Newton steps for all UBM Gaussians at once, each halved until it gains."""
    parts = [(old.vector[rows], count[rows]) for rows in _batches(old)]

    def objective(basis: Floats) -> float:
        return sum(float(np.vdot(seen, log_weights(vector, basis))) for vector, seen in parts)

    def problem(basis: Floats, vector: Floats, seen: Floats) -> RowStatistics:
        expected = _expected_counts(vector, basis, seen)
        return RowStatistics.of(vector, np.maximum(seen, expected), seen - expected, 0.0)

    basis, reached = old.weight_basis, objective(old.weight_basis)
    for _ in range(steps):
        total = reduce(operator.add, (problem(basis, *part) for part in parts))
        step = np.linalg.solve(total.quadratic + _mean_products(old), total.linear[..., None])
        for halving in range(halvings):
            moved = basis + step[..., 0].astype(np.float32) / 2**halving
            if (value := objective(moved)) >= reached:
                basis, reached = moved, value
                break
    return basis


def _expected_counts(vector: Floats, weight_basis: Floats, count: Floats) -> Floats:
    return count.sum(axis=1, keepdims=True) * np.exp(log_weights(vector, weight_basis))


def _batches(sgmm: Sgmm) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, len(sgmm.vector), _BATCH)]
