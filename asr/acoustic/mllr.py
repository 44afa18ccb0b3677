"""MLLR (Leggetter and Woodland, 1995): affine transforms of the means, and a scale on variances."""

from typing import Literal

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import Moments
from asr.acoustic.transforms import RowStatistics, with_one
from asr.base.types import Floats, Ints

Classes = Literal["tree", "phones"]

_SPLIT_FRAMES = 3000.0  # a regression class with more is divided
_PRIOR_FRAMES = 1000.0  # how hard a class is drawn to its parent's transform
_BIAS_PRIOR_FRAMES = 30.0
_VARIANCE_PRIOR_FRAMES = 500.0
_DEEPEST = 6


def adapt_means(model: AcousticModel, moments: Moments, classes: Classes = "tree") -> Mixtures:
    """The model's mixtures with their means transformed to fit a speaker's moments.

    Silence and noise share one transform. With "tree", speech has a tree of regression classes, as
    deep as the data allows. With "phones", it has one matrix, and a bias for each phone.
    """
    old = model.mixtures
    mean, is_speech = old.mean.copy(), model.is_speech[old.state]
    speech, pauses = np.flatnonzero(is_speech), np.flatnonzero(~is_speech)
    _regress(old, moments, pauses, mean)
    if classes == "tree":
        _descend(model, moments, speech, mean, _DEEPEST)
    else:
        phone = np.unique(model.tying.state_phone[old.state[speech]], return_inverse=True)[1]
        _regress(old, moments, speech, mean, np.eye(phone.max() + 1, dtype=np.float32)[phone])
    return Mixtures(old.first, old.weight, mean, old.variance)


def scale_variances(mixtures: Mixtures, moments: Moments) -> Mixtures:
    """The mixtures with their variances scaled to fit the moments, by a factor for each dimension.

    Call it after `adapt_means`, since the spread is measured around the mixtures' means.
    """
    seen = np.flatnonzero(moments.count)
    mean, part = mixtures.mean[seen], Moments(moments.sums[seen])
    scatter = part.squares - 2 * mean * part.linear + part.count[:, None] * mean * mean
    spread = (scatter / mixtures.variance[seen]).sum(axis=0)
    factor = (spread + _VARIANCE_PRIOR_FRAMES) / (part.count.sum() + _VARIANCE_PRIOR_FRAMES)
    variance = mixtures.variance * np.clip(factor, 0.5, 2).astype(np.float32)
    return Mixtures(mixtures.first, mixtures.weight, mixtures.mean, variance)


def _descend(
    model: AcousticModel, moments: Moments, members: Ints, mean: Floats, depth: int
) -> None:
    _regress(model.mixtures, moments, members, mean)
    if depth and moments.count[members].sum() > _SPLIT_FRAMES:
        # The states are halved across the direction in which they differ most.
        states, owner = np.unique(model.mixtures.state[members], return_inverse=True)
        centres = model.mixtures.merged.mean[states]
        centres = centres - centres.mean(axis=0)
        side = (centres @ np.linalg.eigh(centres.T @ centres)[1][:, -1] > 0)[owner]
        if side.any() and not side.all():
            _descend(model, moments, members[side], mean, depth - 1)
            _descend(model, moments, members[~side], mean, depth - 1)


def _regress(
    mixtures: Mixtures, moments: Moments, members: Ints, mean: Floats, biases: Floats | None = None
) -> None:
    """Add to `mean` the affine function of the original means that best explains what is left."""
    inputs = with_one(mixtures.mean[members])
    ridge = _PRIOR_FRAMES * (inputs * inputs).mean(axis=0) + 1e-3
    ridge[-1] = _BIAS_PRIOR_FRAMES
    if biases is not None:
        inputs = np.hstack([inputs, biases])
        ridge = np.append(ridge, np.full(biases.shape[1], _BIAS_PRIOR_FRAMES))
    seen = moments.count[members] > 0.05
    rows = members[seen]
    if not len(rows):
        return
    count, precision = moments.count[rows, None], 1 / mixtures.variance[rows]
    residual = moments.linear[rows] - count * mean[rows]
    problem = RowStatistics.of(inputs[seen], count * precision, residual * precision, 0.0)
    prior = precision.mean(axis=0)[:, None, None] * np.diag(ridge)
    change = np.linalg.solve(problem.quadratic + prior, problem.linear[..., None])[..., 0]
    mean[members] += inputs @ change.T.astype(np.float32)
