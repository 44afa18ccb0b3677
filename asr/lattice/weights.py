"""The weights that combine an edge's costs."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

from asr.base.errors import InputError

LM_WEIGHT = 16.0  # the default wherever none was tuned


class _WeightFields(NamedTuple):
    lm_weight: float  # β in Wessel's thesis
    word_penalty: float  # added for each word
    posterior_scale: float  # αβ: multiplies the sum when posteriors are taken


class Weights(_WeightFields):
    """How costs combine, in LM units: acoustic / lm_weight + LM + pronunciation + word_penalty.

    A path's posterior probability is proportional to exp(-posterior_scale × its cost).
    """

    __slots__ = ()

    def __new__(
        cls, lm_weight: float = LM_WEIGHT, word_penalty: float = 0.0, posterior_scale: float = 1.0
    ) -> Self:
        weights = super().__new__(cls, lm_weight, word_penalty, posterior_scale)
        try:
            if all(map(math.isfinite, weights)) and lm_weight > 0 and posterior_scale > 0:
                return weights
        except TypeError:
            pass
        raise InputError(f"{weights} needs finite numbers, and the first and last above 0")

    @classmethod
    def _make(cls, values: Iterable[float]) -> Self:  # type: ignore[override]
        return cls(*values)  # so that `_replace` is checked too
