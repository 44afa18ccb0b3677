import os
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from asr.acoustic.estimation import map_update, single_gaussians, split_mixtures, update_mixtures
from asr.acoustic.statistics import Frames, class_moments, mixture_moments, score_frames

SIZES = st.lists(st.integers(1, 11), min_size=1, max_size=4)


def log_densities(mixtures, frames):
    """[frames, Gaussians], by scipy; minus infinity outside each frame's state."""
    each = norm.logpdf(frames.features[:, None], mixtures.mean, np.sqrt(mixtures.variance))
    own = frames.state[:, None] == mixtures.state
    return np.where(own, each.sum(axis=2) + np.log(mixtures.weight), -np.inf)


@given(SIZES, st.integers(1, 40), st.integers(1, 50), st.sampled_from([0.3, 3.0, 10.0]))
def test_scores_match_scipy(random_mixtures, draw, sizes, dimensions, count, spread):
    mixtures = random_mixtures(sizes, dimensions, spread=spread)
    frames = draw(random_mixtures(sizes, dimensions, seed=1), count)
    likelihood, best = score_frames(mixtures, frames)
    expected = log_densities(mixtures, frames)
    np.testing.assert_allclose(likelihood, logsumexp(expected, axis=1), rtol=2e-5, atol=2e-3)
    np.testing.assert_allclose(expected[np.arange(count), best], expected.max(axis=1), atol=1e-2)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_scores_match_on_a_cpu_without_wide_vectors(tmp_path):
    oldest = {
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_scores_match_scipy"]
    assert subprocess.run(command, env=os.environ | oldest).returncode == 0


@given(SIZES, st.integers(1, 100))
def test_moments_are_weighted_posterior_sums(random_mixtures, draw, sizes, count):
    mixtures = random_mixtures(sizes, spread=1.0)
    weight = np.random.default_rng(count).choice([0, 0.5, 1], count).astype(np.float32)
    frames = replace(draw(mixtures, count), weight=weight)
    x = np.hstack([frames.features, frames.features**2, np.ones((count, 1))])
    expected = (softmax(log_densities(mixtures, frames), axis=1).T * weight) @ x
    np.testing.assert_allclose(
        mixture_moments(mixtures, frames).sums, expected, atol=0.1, rtol=0.01
    )


def test_em_never_lowers_the_likelihood_and_finds_planted_means(random_mixtures, draw):
    planted = random_mixtures([2, 2], spread=4.0)
    frames = draw(planted, 8000)
    mixtures = split_mixtures(single_gaussians(class_moments(frames, 2)), np.array([2, 2]))
    likelihoods = []
    for _ in range(25):
        moments = mixture_moments(mixtures, frames)
        likelihoods.append(moments.log_likelihood / 8000)
        mixtures = update_mixtures(mixtures, moments)
    assert np.diff(likelihoods).min() > -1e-4
    distance = np.abs(planted.mean[:, None] - mixtures.mean).max(axis=2)
    assert distance.min(axis=1).max() < 0.2


def test_pooled_variance_is_one_vector(random_mixtures, draw):
    mixtures = random_mixtures([1, 1, 1])
    pooled = update_mixtures(
        mixtures, mixture_moments(mixtures, draw(mixtures, 20000)), pooled=True
    )
    np.testing.assert_allclose(
        pooled.variance, np.tile(mixtures.variance.mean(0), (3, 1)), rtol=0.05
    )


def test_unseen_states_and_constant_frames_leave_a_usable_model(random_mixtures):
    mixtures = random_mixtures([3, 2])
    frames = Frames(np.ones((50, 6), np.float32), np.zeros(50, np.int32), np.ones(50, np.float32))
    updated = update_mixtures(mixtures, mixture_moments(mixtures, frames))
    np.testing.assert_array_equal(updated.mean[updated.state == 1], mixtures.mean[3:])
    assert np.isfinite(updated.densities.rows).all()


def test_map_lies_between_the_prior_and_the_data(random_mixtures):
    mixtures = random_mixtures([1, 1])
    frames = Frames(np.ones((30, 6), np.float32), np.zeros(30, np.int32), np.ones(30, np.float32))
    adapted = map_update(mixtures, mixture_moments(mixtures, frames), prior_frames=10)
    np.testing.assert_allclose(
        adapted.mean, [mixtures.mean[0] / 4 + 0.75, mixtures.mean[1]], atol=1e-5
    )
