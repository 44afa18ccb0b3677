from dataclasses import replace

import numpy as np

from asr.acoustic.rescoring import SgmmRescorer, cost_changes
from asr.acoustic.statistics import Frames, score_frames
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.frontend.augmentation import augment
from asr.frontend.warping import cepstral_warps
from asr.recognize.adaptation import AdaptationState, estimate_adaptation
from asr.recognize.model import load_model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.speaker import Speaker


def test_more_speech_brings_more_adaptation(demo_model):
    acoustics, random = load_model(demo_model).acoustics, np.random.default_rng(0)
    start, merged = AdaptationState.initial(acoustics), acoustics.model.mixtures.merged

    def adapted(frames, basis=None):
        state = random.choice(np.flatnonzero(acoustics.model.is_speech), frames).astype(np.int32)
        features = random.normal(merged.mean[state] + 0.3, 1).astype(np.float32)
        speech = Frames(features, state, np.ones(frames, np.float32))
        return estimate_adaptation(
            replace(acoustics, fmllr_basis=basis), Adaptation(), speech, start
        )

    none, diagonal, full, means_too = map(adapted, (100, 300, 1000, 3000))
    assert none is start
    assert diagonal.model.mixtures is start.model.mixtures and diagonal.transform[0, 1] == 0
    assert full.model is acoustics.model and full.transform[0, 1] != 0
    assert full.is_normalised and means_too.is_normalised and not diagonal.is_normalised
    assert not np.array_equal(means_too.model.mixtures.mean, acoustics.model.mixtures.mean)
    one_second = adapted(100, acoustics.fmllr_basis)
    assert one_second.is_normalised and one_second.transform[0, 1] != 0
    assert adapted(30, acoustics.fmllr_basis) is start


def test_the_sgmm_reorders_states_and_keeps_each_frames_best_cost(demo_model):
    acoustics = load_model(demo_model).acoustics
    mixtures = acoustics.model.mixtures
    rescorer = SgmmRescorer(acoustics.sgmm, acoustics.model, 1.33, -2.5)
    frame, state = np.indices((20, mixtures.states), np.int32).reshape(2, -1)
    features = mixtures.merged.mean[-20:]
    pairs = Frames(features[frame], state, np.ones(len(state), np.float32))
    before = -score_frames(mixtures, pairs)[0].reshape(20, -1)
    changes = cost_changes(
        rescorer, acoustics.model, features, np.tile(frame, 2), np.tile(state, 2)
    )
    once, again = changes.reshape(2, 20, -1)
    np.testing.assert_array_equal(once, again)
    np.testing.assert_allclose((before + once).min(axis=1), before.min(axis=1), atol=1e-3)
    assert (np.argsort(before + once) != np.argsort(before)).any()


def test_only_an_unsettled_voice_is_searched_again(demo, demo_model, monkeypatch):
    model, utterances = load_model(demo_model), read_corpus(demo / "test").utterances
    clips = [read_audio(u, 16000).samples for u in utterances if u.speaker == utterances[0].speaker]
    search, beams = Speaker.search, []

    def counted(self, cepstra, pruning, within):
        beams.append(pruning.beam)
        return search(self, cepstra, pruning, within)

    def searches(effects):
        beams.clear()
        altered = (augment(clip, 16000, effects, "") for clip in clips)
        run_passes(Speaker(model, Settings()), [*map(model.acoustics.front_end.mfcc, altered)])
        return beams.count(Settings().pruning.beam) / len(clips)

    monkeypatch.setattr(Speaker, "search", counted)
    assert searches("") == 1 and searches("room+noise+fast+fast") == 2


def test_vtln_undoes_a_change_of_speed(demo, demo_model):
    model, utterance = load_model(demo_model), read_corpus(demo / "train").utterances[0]
    mfcc, samples, chosen = model.acoustics.front_end.mfcc, read_audio(utterance, 16000).samples, []
    for effect in "slow", "", "fast":
        speaker = Speaker(model, Settings())
        run_passes(speaker, [mfcc(augment(samples, 16000, effect, ""))])
        chosen += [
            n for n, warp in enumerate(cepstral_warps(mfcc)) if (warp == speaker._warp).all()
        ]
    assert len(chosen) == 3 and chosen[0] < chosen[1] < chosen[2]
