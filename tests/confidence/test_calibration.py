from dataclasses import replace

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.confidence.calibration import UNTUNED, Calibration, fit_calibration
from asr.confidence.features import graph_features
from asr.lattice.decide import decide_from
from asr.lattice.posteriors import Posteriors
from tests.lattice.oracles import WEIGHTS, graph_of


def planted(seed, bend):
    random = np.random.default_rng(seed)
    x, y, noise = random.normal(size=(3, 4000))
    truth = 1 / (1 + np.exp(-(1 + x - bend * np.abs(y))))
    features = {"x": 100 + 20 * x, "y": y, "noise": noise, "constant": 0 * x}
    return features, random.random(len(x)) < truth, truth


@pytest.mark.parametrize(("method", "bend"), [("logistic", 0), ("lda", 0), ("network", 1.5)])
def test_planted_probabilities_are_recovered(tmp_path, method, bend):
    fit_calibration(*planted(0, bend)[:2], method).save(tmp_path / "c")
    features, _, truth = planted(1, bend)
    assert abs(Calibration.load(tmp_path / "c").apply(features) - truth).mean() < 0.06


def test_odd_features_still_give_probabilities():
    calibration = fit_calibration(*planted(0, 0)[:2], "logistic")
    odd = dict.fromkeys(calibration.names, np.array([np.nan, np.inf, -np.inf]))
    assert all(0 < value < 1 for value in calibration.apply(odd))
    with pytest.raises(InputError, match="needs the features y, noise"):
        calibration.apply({"x": np.zeros(1)})


def test_too_few_errors_are_refused():
    with pytest.raises(InputError, match="50 and 0"):
        fit_calibration({"x": np.arange(50.0)}, np.ones(50))


def test_a_damaged_file_is_refused(tmp_path):
    replace(UNTUNED, output=UNTUNED.output[1:]).save(tmp_path / "c")
    with pytest.raises(InputError, match="damaged"):
        Calibration.load(tmp_path / "c")


def test_untuned_confidence_falls_with_rivals_and_is_never_certain():
    posteriors = Posteriors(graph_of((0, 30, "a", 0), (30, 60, "b", 0), (30, 60, "c", 0)), WEIGHTS)
    sure, contested = UNTUNED.apply(graph_features(posteriors, decide_from(posteriors)))
    assert 0.2 < contested < 0.8 < sure < 0.999
