from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm

from asr.acoustic.sgmm import NEAREST
from asr.acoustic.sgmm_estimation import (
    adapt_sgmm,
    initial_sgmm,
    split_substates,
    update_sgmm,
    update_vectors,
)
from asr.acoustic.statistics import Frames, score_frames

STATES = 12


def trained(mixtures, frames, ubm_gaussians, turns=10):
    """The model, and its log likelihood before each update."""
    ones = np.ones(mixtures.states)
    sgmm = initial_sgmm(
        SimpleNamespace(mixtures=mixtures, occupancy=ones, is_speech=ones > 0), ubm_gaussians
    )
    sgmm, history = update_vectors(sgmm, sgmm.moments(frames)), []
    for turn in range(turns):
        if turn == turns // 2:
            sgmm = split_substates(sgmm, 1 + np.arange(mixtures.states) % 3)
        history.append((moments := sgmm.moments(frames)).log_likelihood)
        sgmm = update_sgmm(sgmm, moments, with_basis=turn % 2 == 1)
    return sgmm, np.array(history) / frames.weight.sum()


@pytest.fixture(scope="module")
def world(random_mixtures, draw):
    mixtures = random_mixtures([2] * STATES, spread=1.5)
    frames = draw(mixtures, 12_000)
    return mixtures, frames, *trained(mixtures, frames, NEAREST)


def scores(sgmm, frames):
    frame = np.arange(len(frames.state), dtype=np.int32)
    return sgmm.log_likelihood(frames.features, frame, frames.state)


def log_terms(model, x, state):
    """Of the full mixture, for each substate and each Gaussian of the UBM."""
    covariances = [np.linalg.inv(root @ root.T) for root in model.whitening.astype(float)]
    return np.array(
        [
            [
                np.log(model.weight[u] * softmax(model.weight_basis @ model.vector[u])[i])
                + multivariate_normal.logpdf(x, model.basis[i] @ model.vector[u], covariance)
                for i, covariance in enumerate(covariances)
            ]
            for u in range(*model.first[state : state + 2])
        ]
    )


def test_scores_are_those_of_the_full_mixture(world):
    _, frames, model, _ = world
    frame, state = np.indices((5, STATES), np.int32).reshape(2, -1)
    terms = (log_terms(model, *pair) for pair in zip(frames.features[frame], state, strict=True))
    found = model.log_likelihood(frames.features[:5], frame, state)
    np.testing.assert_allclose(found, [*map(logsumexp, terms)], atol=0.03)


def test_gaussian_selection_scores_the_nearest_and_loses_little(world, draw):
    mixtures, training, *_ = world
    model, frames = trained(mixtures, training, 4 * NEAREST, turns=6)[0], draw(mixtures, 30, seed=2)
    ubm, selected, full = model.ubm, [], []
    for x, state in zip(frames.features, frames.state, strict=True):
        fit = norm.logpdf(x, ubm.mean, np.sqrt(ubm.variance)).sum(axis=1) + np.log(ubm.weight)
        terms = log_terms(model, x, state)
        selected.append(logsumexp(terms[:, np.argsort(-fit)[:NEAREST]]))
        full.append(logsumexp(terms))
    np.testing.assert_allclose(scores(model, frames), selected, atol=0.03)
    assert 0 < np.mean(full) - np.mean(selected) < 0.5


def test_training_nears_the_true_model_on_new_frames(world, draw):
    mixtures, _, model, history = world
    assert (np.diff(history) > -0.01).all() and history[-1] > history[0] + 0.3
    new = draw(mixtures, 5000, seed=1)
    truth, single = (score_frames(each, new)[0].mean() for each in (mixtures, mixtures.merged))
    assert (truth + single) / 2 < scores(model, new).mean() < truth


def test_weights_count_as_copies_and_moments_add(world):
    _, frames, model, _ = world
    weighted = model.moments(replace(frames, weight=np.float32(np.arange(12_000) % 3)))
    once = model.moments(frames[1::3])
    for _ in range(2):
        once += model.moments(frames[2::3])
    for name in ("count", "projections", "products", "log_likelihood"):
        np.testing.assert_allclose(getattr(weighted, name), getattr(once, name), 1e-3, 0.05)


def test_map_follows_a_planted_shift(world):
    _, frames, model, _ = world
    shift = np.float32([0.5, -0.5, 0, 0, 0.5, 0])
    moved = replace(frames, features=frames.features + shift)
    best, unadapted = scores(model, frames).mean(), scores(model, moved).mean()
    by_map = adapt_sgmm(model, model.moments(moved), prior_frames=5)
    assert best - scores(by_map, moved).mean() < (best - unadapted) / 4


@pytest.mark.parametrize("ubm_gaussians", [1, 9])
def test_a_few_equal_frames_leave_a_usable_model(world, ubm_gaussians):
    mixtures, frames, *_ = world
    same = Frames(np.ones((7, 6), np.float32), np.zeros(7, np.int32), np.ones(7, np.float32))
    assert np.isfinite(scores(trained(mixtures, same, ubm_gaussians)[0], frames)).all()
