"""Weights for a mixture of fixed distributions."""

from collections.abc import Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats

_ITERATIONS = 500
_SETTLED = 1e-6


def fit_mixture(probabilities: Floats, counts: Floats | None = None) -> Floats:
    """The likeliest weights, by EM, for the components of [events, components]."""
    possible = probabilities.sum(axis=1) > 0
    if not possible.any():
        raise InputError("the development text has no known words")
    counts = np.ones(possible.sum()) if counts is None else counts[possible]
    probabilities = probabilities[possible]
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(_ITERATIONS):
        before = weights
        weights = weights * ((counts / (probabilities @ weights)) @ probabilities) / counts.sum()
        if np.abs(weights - before).max() < _SETTLED:
            break
    return weights


def as_shares(weights: Sequence[float] | Floats, components: int) -> Floats:
    shares = np.array(weights, np.float64)
    if len(shares) != components or (shares < 0).any() or not 0 < shares.sum() < np.inf:
        raise InputError(f"expected {components} weights, none negative and not all zero")
    return shares / shares.sum()
