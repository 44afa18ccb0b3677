import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration, metrics

from asr.evaluate import confidence

rng = np.random.default_rng(0)
VALUES = rng.uniform(0.01, 0.99, 4000).round(3) + 1e-5
CORRECT = rng.random(4000) < VALUES


@given(st.lists(st.tuples(st.sampled_from([-3, 0, 0.2, 0.7, 1]), st.booleans())))
def test_no_threshold_beats_the_best(words):
    values, correct = [value for value, _ in words], [right for _, right in words]
    thresholds = [confidence.best_threshold(values, correct), *values, 2]
    rates = [confidence.confidence_error_rate(values, correct, each) for each in thresholds]
    assert rates[0] == min(rates) <= confidence.baseline_error_rate(correct)


def test_det_curve_and_equal_error_rate():
    accepted, found, _ = metrics.roc_curve(CORRECT, VALUES, drop_intermediate=False)
    curve = confidence.det_curve(VALUES, CORRECT)
    assert curve.false_acceptance == pytest.approx(100 * accepted[::-1])
    assert curve.false_rejection == pytest.approx(100 - 100 * found[::-1])
    assert confidence.equal_error_rate(VALUES, CORRECT) == pytest.approx(25, abs=1.5)
    assert confidence.equal_error_rate([0.5, 0.5], [True, False]) == 50
    assert confidence.equal_error_rate([0.9, 0.1], [True, False]) == 0


def test_normalized_cross_entropy():
    prior = metrics.log_loss(CORRECT, np.full(4000, CORRECT.mean()))
    expected = 1 - metrics.log_loss(CORRECT, VALUES) / prior
    assert confidence.normalized_cross_entropy(VALUES, CORRECT) == pytest.approx(expected)
    assert confidence.normalized_cross_entropy([0.5], [True]) is None


def test_reliability():
    accuracy, stated = calibration.calibration_curve(CORRECT, VALUES, n_bins=10)
    bins = confidence.reliability(VALUES, CORRECT)
    assert bins.accuracy == pytest.approx(accuracy)
    assert bins.confidence == pytest.approx(stated)
    assert confidence.calibration_error([1, 1, 0.25, 0.25], [1, 0, 0, 0]) == pytest.approx(37.5)


def test_prediction_errors():
    share, wrong = confidence.prediction_errors([1, 0, 0.75, 0.5], [True, False, False, True])
    assert share.tolist() == [50, 75, 100]
    assert wrong == pytest.approx([0, 100 / 3, 25])
