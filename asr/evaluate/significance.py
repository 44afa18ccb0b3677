"""How far an error rate, or the gap between two, could move on another sample of speech."""

from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Ints

_RESAMPLES = 10_000
_BATCH = 250
_SEED = 0

Interval = tuple[float, float]


class PairedComparison(NamedTuple):
    difference: float  # the second system's error rate minus the first's, in points
    interval: Interval | None
    p_value: float
    better: int  # samples on which the second system makes fewer errors
    worse: int


def error_interval(samples: Ints) -> Interval | None:
    """The 95% bootstrap interval (Bisani and Ney 2004), from a row of (errors, words) a sample."""
    return _middle(_rate(_resampled_sums(samples))) if len(samples) > 1 else None


def compare_samples(first: Ints, second: Ints) -> PairedComparison:
    """Compare two systems' (errors, words) on the same samples."""
    sums = _resampled_sums(np.hstack([first, second]))
    gaps = second[:, 0] - first[:, 0]
    return PairedComparison(
        float(_rate(second.sum(axis=0)) - _rate(first.sum(axis=0))),
        _middle(_rate(sums[:, 2:]) - _rate(sums[:, :2])) if len(first) > 1 else None,
        _permutation_test(gaps),
        int((gaps < 0).sum()),
        int((gaps > 0).sum()),
    )


def _permutation_test(gaps: Ints) -> float:
    """Two-sided: how often swapping the systems on random samples leaves as large a gap."""
    sizes, counts = np.unique(abs(gaps), return_counts=True)
    kept = np.random.default_rng(_SEED).binomial(counts, 0.5, (_RESAMPLES, len(sizes)))
    as_large = abs((2 * kept - counts) @ sizes) >= abs(gaps.sum())
    return float((as_large.sum() + 1) / (_RESAMPLES + 1))


def _resampled_sums(samples: Ints) -> Ints:
    # Equal rows are drawn together, so the time hardly grows with the number of samples.
    rows, counts = np.unique(samples, axis=0, return_counts=True)
    random = np.random.default_rng(_SEED)
    return np.vstack(
        [
            random.multinomial(len(samples), counts / len(samples), _BATCH) @ rows
            for _ in range(_RESAMPLES // _BATCH)
        ]
    )


def _rate(sums: Ints) -> Floats:
    return 100 * sums[..., 0] / np.maximum(sums[..., 1], 1)


def _middle(values: Floats) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5]).tolist()
    return low, high
