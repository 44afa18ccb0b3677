import numpy as np
import pytest

from asr.confidence.calibration import Calibration, fit_calibration
from asr.confidence.errors import estimated_wer, expected_errors, with_gaps
from asr.evaluate.alignment import Counts
from asr.evaluate.plain import word_fates


def test_a_gap_belongs_to_the_word_after_it():
    fates = word_fates(["a", "b", "c", "of", "the", "d", "e"], ["a", "of_the", "x"])
    assert fates.correct.tolist() == [True, True, False]
    assert fates.follows_gap[:2].tolist() == [False, True]
    assert fates.counts.deletions == 3


def simulated(seed, difficulty):
    """A recogniser whose words go wrong by one feature, and follow deletions by another."""
    random, fates, rows = np.random.default_rng(seed), [], []
    for _ in range(300):
        values = random.normal(difficulty, 1, (2, 12))
        is_wrong, has_gap = random.random(values.shape) < 1 / (1 + np.exp(3 - values))
        said = [word for n in range(12) for word in ["lost"] * (1 * has_gap[n]) + [f"w{n}"]]
        fates.append(word_fates(said, ["x" if is_wrong[n] else f"w{n}" for n in range(12)]))
        rows.append(values)
    return dict(zip(("doubt", "pause"), np.hstack(rows), strict=True)), fates


@pytest.mark.parametrize("difficulty", [0, 1])
def test_the_estimate_follows_the_true_rate(difficulty, tmp_path):
    features, fates = simulated(0, 0.5)
    fitted = fit_calibration(features, np.concatenate([each.correct for each in fates]), "logistic")
    with_gaps(fitted, features, fates).save(tmp_path / "calibration.bin")
    calibration = Calibration.load(tmp_path / "calibration.bin")
    features, fates = simulated(1, difficulty)
    missing = calibration.missing_before(features)
    assert np.corrcoef(missing, features["pause"])[0, 1] > 0.7
    expected = expected_errors(calibration.apply(features), missing, calibration.gaps)
    true = Counts.total([each.counts for each in fates]).error_rate
    assert estimated_wer([expected, None]) == pytest.approx(true, rel=0.1)


def test_without_deletions_there_is_no_estimate():
    fates = [word_fates(["a", "b"], ["a", "x"])] * 20
    features = {"doubt": np.tile([0.0, 1.0], 20)}
    fitted = fit_calibration(features, np.tile([True, False], 20))
    assert with_gaps(fitted, features, fates).gaps is None
    assert estimated_wer([None]) is None
