from dataclasses import replace

import numpy as np
import pytest

from asr.acoustic.statistics import Frames, mixture_moments
from asr.base.fingerprint import fingerprint
from asr.base.workers import Workers
from asr.frontend.extraction import read_cepstra
from asr.recognize.model import load_model
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker
from asr.train import tasks
from asr.train.extraction import extract_corpus
from asr.train.loop import first_state
from asr.train.selftraining.leave_out import speaker_parts, without_each
from asr.train.shards import read
from asr.train.stages import Stage
from asr.train.steps import STEPS
from asr.train.steps.data import prepare
from asr.train.steps.mixtures import updated
from asr.train.steps.state import StepRunner

ONE = Workers(1)


@pytest.fixture
def start(demo_model, few_examples, tmp_path):
    """From examples and names of steps to the model, a runner and the state after those steps."""
    model, runner = load_model(demo_model), StepRunner(Stage("test", ()), ONE, tmp_path, tmp_path)

    def run(examples, *steps, stage=runner.stage):
        shards = extract_corpus(examples, model.acoustics.front_end.mfcc, tmp_path, ONE).shards
        state = first_state(model.acoustics, shards, few_examples[1])
        staged = replace(runner, stage=stage)
        return model, staged, staged.run_all(state, [prepare, *map(STEPS.get, steps)])

    return run


def test_a_speaker_with_under_two_seconds_gets_the_features_of_decoding(start, few_examples):
    example = few_examples[0][0]
    example = example._replace(utterance=replace(example.utterance, end=1.0))
    model, _, state = start([example])
    cepstra = read_cepstra(example.utterance, state.front_end.mfcc)[0]
    (speaker := Speaker(model, Settings())).normalise([cepstra])
    trained_on = read(state.shards[0].features)["features"]
    np.testing.assert_allclose(trained_on, speaker.features(cepstra), atol=1e-4)  # BLAS threads
    plain = replace(state.front_end, cmn_prior=None)
    assert not np.allclose(trained_on, plain(plain.normalisation([cepstra])(cepstra)), atol=0.01)


@pytest.mark.parametrize("name", STEPS)
def test_a_step_leaves_the_state_that_it_was_given_as_it_was(start, few_examples, name):
    stage = Stage("test", (), augmentations=("fast",), mmi_iterations=1)
    _, runner, state = start(few_examples[0][:6], "align", stage=stage)

    def snapshot(state):
        frames = [shard.frames() for shard in state.shards if shard.alignment]
        return fingerprint(state, frames)

    before = snapshot(state)
    after = runner.run(state, [prepare, prepare, STEPS[name]], 2)
    assert snapshot(state) == before != snapshot(after)


def test_subtracting_a_part_equals_estimating_on_the_rest(start, few_examples):
    stage = Stage("test", (), augmentations=("fast",))
    steps = "augment", "align", "fmllr", "unadapted", "subspace"
    _, _, state = start(few_examples[0], *steps, stage=stage)
    part, copies = state.originals[:1], len(state.originals)
    (found,) = without_each(state, [part], stage, ONE)
    rest = [shard for number, shard in enumerate(state.shards) if number % copies]
    frames, old = Frames.join([shard.frames() for shard in rest]), state.acoustics
    direct = updated(old.model.mixtures, mixture_moments(old.model.mixtures, frames), stage)
    assert found.model.mixtures.mean == pytest.approx(direct.mean, abs=1e-3)
    moments = ONE.sum(lambda s: tasks.unadapted_moments(old.front_end, old.unadapted, s), rest)
    assert found.unadapted.mean == pytest.approx(
        updated(old.unadapted, moments, stage).mean, abs=1e-3
    )

    def fit(sgmm, frames):
        return sgmm.moments(frames).log_likelihood

    assert fit(found.sgmm, part[0].frames()) < fit(old.sgmm, part[0].frames())
    assert fit(found.sgmm, frames) > fit(old.sgmm, frames)


class FakeShard:
    def __init__(self, names, example):
        renamed = (replace(example.utterance, speaker=name) for name in names)
        self.speakers = [[example._replace(utterance=each)] for each in renamed]

    def first_frame(self):
        return np.array([0, 100])


@pytest.mark.parametrize(
    ("speakers", "expected"),
    [
        ("a b c", [[0], [1], [2]]),
        ("ab b bc d e fg g", [[0, 1, 2], [3], [4], [5, 6]]),
        ("a a a b", [[0], [1], [2], [3]]),
        ("a", [[0]]),
        (" ".join("abcdefghijklmnopqrst"), [[n, n + 1] for n in range(0, 20, 2)]),
    ],
)
def test_a_speakers_shards_are_left_out_together(few_examples, speakers, expected):
    assert (
        speaker_parts([FakeShard(names, few_examples[0][0]) for names in speakers.split()])
        == expected
    )
