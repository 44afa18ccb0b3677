from dataclasses import replace

import numpy as np
import pytest

import asr
from asr.confidence.beams import as_if_default, calibrated_confidence
from asr.confidence.calibration import fit_calibration
from asr.evaluate.ctm import read_ctm


@pytest.fixture(scope="module")
def speech(shared, tmp_path_factory):
    """A minute of hard real speech, as a Kaldi folder."""
    folder = tmp_path_factory.mktemp("speech")
    clips = asr.read_corpus(shared / "corpora" / "commonvoice" / "dev").utterances[:14]
    (folder / "wav.scp").write_text("".join(f"{u.id} {u.recording.source}\n" for u in clips))
    return folder


def test_the_bundled_models_confidence_does_not_rise_with_narrower_beams(speech, run_asr, tmp_path):
    def decode(name, *options):
        assert run_asr("decode", "bundled", speech, "-o", tmp_path / name, *options)[0] == 0
        edges = sum(len(each.graph.word) for each in asr.read_lattices(tmp_path / name))
        words = list(read_ctm(tmp_path / name / "words.ctm"))
        return words, edges, np.mean([word.confidence for word in words])

    (words, edges, mean), (same, fewer, _) = decode("usual"), decode("thin", "--graph-beam", 3)
    assert same == words and fewer < edges / 2
    for options in ("--fast",), ("--graph-beam", 14), ("--from-graphs", tmp_path / "thin"):
        assert decode("other", *options)[2] == pytest.approx(mean, abs=0.035)


def test_a_calibration_is_true_at_the_beams_at_which_it_was_fitted():
    random = np.random.default_rng(0)
    features = {"rivals": random.normal(size=500)}
    fitted = fit_calibration(features, features["rivals"] > random.normal(size=500))
    narrow = replace(asr.Pruning(beam=9.0), graph_beam=4.0)
    stored = as_if_default(fitted, narrow)
    assert calibrated_confidence(stored, features, narrow) == pytest.approx(fitted.apply(features))
    assert (calibrated_confidence(stored, features, asr.Pruning()) > fitted.apply(features)).all()
