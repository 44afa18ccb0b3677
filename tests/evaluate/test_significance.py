import numpy as np
import pytest
from scipy import stats

from asr.evaluate.significance import compare_samples, error_interval

rng = np.random.default_rng(0)
WORDS = rng.integers(5, 30, 200)
FIRST, SECOND = (np.c_[rng.binomial(WORDS, rate), WORDS] for rate in (0.2, 0.19))


def bootstrap(errors):
    def rate(errors, words, axis):
        return 100 * errors.sum(axis) / words.sum(axis)

    result = stats.bootstrap(
        (errors, WORDS), rate, paired=True, method="percentile", random_state=1
    )
    return pytest.approx(tuple(result.confidence_interval), abs=0.1)


def test_intervals_agree_with_scipy():
    assert error_interval(FIRST) == bootstrap(FIRST[:, 0])
    assert compare_samples(FIRST, SECOND).interval == bootstrap(SECOND[:, 0] - FIRST[:, 0])
    assert error_interval(FIRST[:1]) is None


def test_p_value_agrees_with_scipy():
    gaps = SECOND[:, 0] - FIRST[:, 0]
    expected = stats.permutation_test((gaps,), np.sum, permutation_type="samples", random_state=1)
    assert compare_samples(FIRST, SECOND).p_value == pytest.approx(expected.pvalue, abs=0.03)


def test_a_system_equals_itself():
    assert compare_samples(FIRST, FIRST) == (0, (0, 0), 1, 0, 0)
