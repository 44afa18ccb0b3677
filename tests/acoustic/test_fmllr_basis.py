from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from scipy.stats import norm

from asr.acoustic import fmllr_basis
from asr.acoustic.fmllr_basis import estimate_basis, estimate_in_basis, fmllr_gradient
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import Frames
from asr.acoustic.transforms import apply_transform, estimate_fmllr, fmllr_prior, fmllr_statistics

IDENTITY = np.eye(6, 7)
DIRECTIONS = np.random.default_rng(0).normal(0, 0.04, (2, 6, 7))  # in which the speakers differ


@pytest.fixture(scope="module")
def mixtures(random_mixtures):
    return random_mixtures([1] * 60)


@pytest.fixture(scope="module")
def prior(mixtures):
    return fmllr_prior(mixtures, np.ones(60))


@pytest.fixture(scope="module")
def speaker(mixtures, draw):
    def make(seed, count):
        planted = IDENTITY + np.tensordot(np.random.default_rng(seed).normal(size=2), DIRECTIONS, 1)
        frames = draw(mixtures, count, seed + 1000)
        features = (frames.features - planted[:, -1]) @ np.linalg.inv(planted[:, :-1]).T
        return planted, replace(frames, features=features.astype(np.float32))

    return make


@pytest.fixture(scope="module")
def basis(mixtures, prior, speaker):
    gradients = [fmllr_gradient(mixtures, speaker(seed, 300)[1]) for seed in range(300)]
    return estimate_basis(np.array(gradients), 300, prior)


def test_the_leading_matrices_span_how_speakers_differ(basis):
    leading = basis.matrices[np.argsort(basis.curvature)[-2:]]
    assert subspace_angles(leading.reshape(2, -1).T, DIRECTIONS.reshape(2, -1).T).max() < 0.25


def test_the_estimate_is_that_of_a_general_optimiser(mixtures, basis, speaker):
    frames = speaker(500, 80)[1]
    mean, deviation = mixtures.mean[frames.state], np.sqrt(mixtures.variance[frames.state])

    def transform(weights):
        return IDENTITY + np.tensordot(weights, basis.matrices, 1)

    def cost(weights):
        matrix = transform(weights)
        fit = norm.logpdf(frames.features @ matrix[:, :-1].T + matrix[:, -1], mean, deviation).sum()
        volume = 80 * np.linalg.slogdet(matrix[:, :-1])[1]
        return fmllr_basis._CORRELATION * weights @ weights / 2 - fit - volume

    expected = transform(minimize(cost, np.zeros(len(basis.matrices))).x)
    found = estimate_in_basis(fmllr_statistics(mixtures, frames), basis)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_second_of_speech_does_far_better_in_the_basis(mixtures, prior, basis, speaker):
    errors = []
    for planted, frames in (speaker(seed, 100) for seed in range(600, 620)):
        statistics = fmllr_statistics(mixtures, frames)
        estimates = estimate_in_basis(statistics, basis), estimate_fmllr(statistics, prior)
        errors.append([apply_transform(e - planted, frames.features).std() for e in estimates])
    in_basis, free = np.mean(errors, axis=0)
    assert in_basis < free / 2


@pytest.mark.parametrize(("offset", "scale"), [(3, 1e-3), (3000, 1)])
def test_a_nearly_constant_dimension_gives_a_basis(mixtures, draw, offset, scale):
    factor, shift = np.r_[scale, [1] * 5], np.r_[offset, [0] * 5]
    odd = Mixtures.of(
        mixtures.first,
        mixtures.weight,
        mixtures.mean * factor + shift,
        mixtures.variance * factor**2,
    )
    gradients = np.array([fmllr_gradient(odd, draw(odd, 50, seed)) for seed in range(40)])
    assert np.isfinite(estimate_basis(gradients, 50, fmllr_prior(odd, np.ones(60))).matrices).all()


@pytest.mark.parametrize("value", [0, 1, 1000])
def test_constant_frames_give_a_regular_transform(mixtures, basis, value):
    frames = Frames(np.full((900, 6), value, "f4"), np.full(900, 9, "i4"), np.ones(900, "f4"))
    found = estimate_in_basis(fmllr_statistics(mixtures, frames), basis)
    assert np.isfinite(found).all() and np.linalg.det(found[:, :-1]) > 0
