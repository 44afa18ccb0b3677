import shutil
from itertools import groupby

import numpy as np
import pytest

import asr
from asr.base.kaldi_archives import read_index
from asr.recognize.frames import align_frames


def test_archives_numpy_files_and_the_api_hold_the_same(run_asr, demo, demo_model, tmp_path):
    corpus, model = demo / "test" / "m7", asr.load_model(demo_model)
    assert run_asr("export", demo_model, corpus, "-o", tmp_path / "k")[0] == 0
    assert run_asr("export", demo_model, corpus, "-o", tmp_path / "n", "--format", "numpy")[0] == 0
    stems = "ali", "phones", "feats", "weights"
    ali, phones, feats, weights = (read_index(tmp_path / "k" / f"{stem}.scp") for stem in stems)
    names = [line.split()[0] for line in (tmp_path / "k" / "phones.txt").read_text().splitlines()]
    results = list(align_frames(model, corpus))
    assert len(results) == len(ali) == 8
    for each in results:
        key = each.utterance.id
        stored = ali[key].alignment(), phones[key].alignment(), feats[key].matrix()
        saved = np.load(tmp_path / "n" / f"{key}.npz")
        for name, values in zip(saved, [*stored, weights[key].vector()], strict=True):
            assert np.array_equal(values, getattr(each, name)) and np.array_equal(
                values, saved[name]
            )
        acoustic = model.acoustics.model
        assert (acoustic.tying.state_phone[each.states] == acoustic.phones.base[each.phones]).all()
        last = model.lexicon().lookup(each.utterance.text.split()[-1])
        said = [names[phone] for phone, _ in groupby(each.phones) if phone]
        assert any(tuple(said[-len(v.phones) :]) == v.phones for v in last)
        assert (each.weights == 1).all()


def test_fmllr_makes_the_features_fit_better(demo, demo_model):
    def fit(fmllr):
        results = align_frames(demo_model, demo / "test" / "f4", fmllr=fmllr)
        return np.mean(
            [x.log_likelihoods()[np.arange(len(x.states)), x.states].mean() for x in results]
        )

    assert fit(True) > fit(False) + 1


def test_untranscribed_frames_are_weighed_by_confidence(demo, demo_model, tmp_path):
    shutil.copy(demo / "test" / "m7" / "m7-00.opus", tmp_path)
    (frames,), (transcript,) = (
        align_frames(demo_model, tmp_path),
        asr.Transcriber(demo_model).transcribe_corpus(tmp_path),
    )
    for word in transcript.words:
        middle = round(50 * (word.start + word.end))
        assert frames.weights[middle] == pytest.approx(word.confidence) != 1


def test_a_models_own_scores_give_its_unadapted_words(run_asr, demo, demo_model, tmp_path):
    speech = demo_model, demo / "test" / "m7"
    run_asr("export", *speech, "-o", tmp_path / "x", "--no-fmllr", "--loglikes")
    run_asr("decode", *speech, "-o", tmp_path / "own", "--adapt", "none")
    scores = "--scores", tmp_path / "x" / "loglikes.scp"
    assert run_asr("decode", *speech, "-o", tmp_path / "given", *scores)[0] == 0
    assert (tmp_path / "given" / "text").read_text() == (tmp_path / "own" / "text").read_text()
