from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from asr.acoustic.lda import LdaStatistics, estimate_lda
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.mllr import adapt_means, scale_variances
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import TOPOLOGIES, PhoneSet
from asr.acoustic.statistics import Frames, mixture_moments
from asr.acoustic.transforms import (
    apply_transform,
    estimate_fmllr,
    estimate_mllt,
    fmllr_prior,
    fmllr_statistics,
    mllt_statistics,
)
from asr.acoustic.tying import monophone_tying

PHONES = PhoneSet.of("abcdefghijklmnopqr", TOPOLOGIES["three-state"], TOPOLOGIES["three-state"])
RANDOM = np.random.default_rng(0)
PLANTED = np.hstack([np.eye(6) + RANDOM.normal(0, 0.15, (6, 6)), RANDOM.normal(0, 1, (6, 1))])


@pytest.fixture(scope="module")
def model(random_mixtures):
    ones = np.ones(60, np.float32)
    return AcousticModel(monophone_tying(PHONES), ones / 2, random_mixtures([1] * 60), ones)


def distorted(frames):
    original = (frames.features - PLANTED[:, -1]) @ np.linalg.inv(PLANTED[:, :-1]).T
    return replace(frames, features=original.astype(np.float32))


def fmllr(model, frames):
    prior = fmllr_prior(model.mixtures, model.occupancy)
    return estimate_fmllr(fmllr_statistics(model.mixtures, frames), prior)


def test_lda_spans_scikit_learns_space(model, draw):
    frames = distorted(draw(model.mixtures, 5000))
    halves = LdaStatistics.of(frames[:2000], 60) + LdaStatistics.of(frames[2000:], 60)
    oracle = LinearDiscriminantAnalysis().fit(frames.features, frames.state)
    assert subspace_angles(estimate_lda(halves, 3), oracle.scalings_[:, :3]).max() < 1e-3


def test_fmllr_recovers_a_planted_transform_and_ignores_weightless_frames(model, draw):
    frames = distorted(draw(model.mixtures, 40_000))
    noise = Frames(frames.features[::-1] * 9, frames.state, frames.weight * 0)
    np.testing.assert_allclose(fmllr(model, Frames.join([frames, noise])), PLANTED, atol=0.04)


def test_fmllr_backs_off_as_data_runs_out(model, draw):
    frames, off_diagonal = distorted(draw(model.mixtures, 1000)), ~np.eye(6, dtype=bool)
    full, diagonal, bias, none = (fmllr(model, frames[:count]) for count in (1000, 300, 80, 10))
    assert full[:, :6][off_diagonal].all()
    assert not diagonal[:, :6][off_diagonal].any() and (diagonal.diagonal() != 1).all()
    assert (bias[:, :6] == np.eye(6)).all() and bias[:, 6].all()
    assert (none == np.eye(6, 7)).all()


@pytest.mark.parametrize("count", [80, 300, 5000])
def test_constant_frames_give_finite_transforms(model, count):
    frames = Frames(np.ones((count, 6), "f4"), np.full(count, 9, "i4"), np.ones(count, "f4"))
    assert np.linalg.cond(fmllr(model, frames)[:, :6]) < 100
    moments = mixture_moments(model.mixtures, frames)
    assert np.isfinite(scale_variances(adapt_means(model, moments), moments).densities.rows).all()


def test_mllt_undoes_a_planted_correlation(model, draw):
    mixing, mixtures = PLANTED[:, :6], model.mixtures
    frames = draw(mixtures, 60_000)
    frames = replace(frames, features=(frames.features @ mixing.T).astype(np.float32))
    total = np.eye(6)
    for _ in range(30):
        seen = replace(frames, features=(frames.features @ total.T).astype(np.float32))
        mean, variance = mixture_moments(mixtures, seen).mean_and_variance()
        mixtures = Mixtures.of(mixtures.first, mixtures.weight, mean, variance)
        total = estimate_mllt(mllt_statistics(mixtures, seen)) @ total
    undone = total @ mixing
    np.testing.assert_allclose(undone / undone.diagonal()[:, None], np.eye(6), atol=0.05)


@pytest.mark.parametrize("classes", ["tree", "phones"])
def test_mllr_recovers_planted_means_and_variances(model, draw, classes):
    old = model.mixtures
    mean = np.where(model.is_speech[:, None], apply_transform(PLANTED, old.mean), old.mean + 1)
    moments = mixture_moments(
        old, draw(Mixtures.of(old.first, old.weight, mean, 1.5 * old.variance), 60_000)
    )
    adapted = scale_variances(adapt_means(model, moments, classes), moments)
    assert np.abs(adapted.mean - mean).mean() < 0.06
    np.testing.assert_allclose(adapted.variance, 1.5 * old.variance, rtol=0.04)
