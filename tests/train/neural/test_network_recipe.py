"""The recipe `network` on the synthetic corpus, and its model through every entry point."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import asr
from asr.base.errors import InputError
from asr.base.lazy import Lazy
from asr.recognize.speaker import Speaker
from asr.train.pipeline import train_model
from asr.train.recipe import load_recipe
from tools.local_cluster import local_cluster

pytest.importorskip("torch")

SMALL = {"network_units": 96, "network_blocks": 2, "network_epochs": 8}


def train(demo, demo_model, **settings):
    """Only the last stage runs: the others are in the work folder of `demo_model`."""
    recipe = load_recipe("network")
    *stages, last = (stage for stage in recipe.stages if stage.name != "perturbed")
    recipe = replace(recipe, stages=(*stages, replace(last, **SMALL | settings)))
    inputs = (
        asr.read_corpus(demo / "train"),
        asr.load_lexicon("cmudict"),
        demo_model.parent / "work",
    )
    return train_model(*inputs, recipe=recipe, workers=asr.Workers(1)).model


@pytest.fixture(scope="module")
def model(demo, demo_model, tmp_path_factory):
    """Its folder."""
    asr.save_model(train(demo, demo_model), folder := tmp_path_factory.mktemp("network"))
    return folder


@pytest.fixture(scope="module")
def decoded(demo, model, tmp_path_factory):
    folder, recognizer = tmp_path_factory.mktemp("out"), asr.Recognizer(asr.load_model(model))
    asr.decode_corpus(recognizer, asr.read_corpus(demo / "test"), folder)
    return folder


def wer(corpus, folder):
    return asr.score_files(corpus, folder).figures()["wer"]


def test_the_recipe_adds_one_stage_to_the_default():
    assert load_recipe("network").until("subspace") == load_recipe()
    assert load_recipe("network").stages[-1].steps == ("network",)
    assert load_recipe("network", load_recipe("network")) == load_recipe("network")


def test_the_network_recognises_by_itself_and_with_the_mixtures(demo, model, decoded, tmp_path):
    loaded = asr.load_model(model)
    alone = replace(loaded, constants=loaded.constants._replace(network_weight=1, mixture_weight=0))
    asr.decode_corpus(asr.Recognizer(alone), asr.read_corpus(demo / "test"), tmp_path)
    assert loaded.acoustics.sgmm and wer(demo / "test", tmp_path) < 20
    assert wer(demo / "test", decoded) < 10


def test_each_segment_is_searched_once(model, talk, monkeypatch):
    search, calls = Speaker.search, []
    monkeypatch.setattr(Speaker, "search", lambda *given: calls.append(1) or search(*given))
    assert len(asr.Transcriber(model).transcribe(talk[0], 16000).segments) == len(calls)


def test_without_the_network_it_is_the_default_model(demo, model, demo_model, run_asr, tmp_path):
    corpus = demo / "test" / "f4"
    assert run_asr("decode", model, corpus, "-o", tmp_path / "a", "--no-network")[0] == 0
    assert run_asr("decode", demo_model, corpus, "-o", tmp_path / "b")[0] == 0
    assert (tmp_path / "a/words.ctm").read_text() == (tmp_path / "b/words.ctm").read_text()
    options = "--from-graphs", tmp_path / "a", "-o", tmp_path / "tuned"
    status, _, message = run_asr("tune", model, corpus, *options)
    assert status and "without the model's neural network" in " ".join(message.split())


def test_other_passes_recognise_too(demo, model, decoded, run_asr, tmp_path):
    for options in ("--adapt", "none"), ("--from-graphs", decoded), ("--fast",):
        assert run_asr("decode", model, demo / "test", "-o", tmp_path, *options)[0] == 0
        assert wer(demo / "test", tmp_path) < 15


def test_a_cluster_transcribes_as_decode_does(demo, model, decoded, run_asr, tmp_path):
    with local_cluster(1, tmp_path) as (_, file, _):
        options = "--model", model, "--scheduler", file, "--format", "ctm"
        assert (
            run_asr("transcribe", demo / "test", *options)[1] == (decoded / "words.ctm").read_text()
        )


def test_a_stream_searches_the_embeddings_of_whole_segments(
    model, talk, sentences, error_rate, monkeypatch
):
    from asr.search.decoder import Search

    fed, feed, finish, compared = {}, Search.feed, Speaker.finish_search, []

    def noted(search, features):
        fed.setdefault(search, []).append(features)
        feed(search, features)

    def checked(speaker, search, cepstra, features):
        np.testing.assert_allclose(np.concatenate(fed[search]), features, atol=1e-3)
        compared.append(len(fed[search]))
        return finish(speaker, search, cepstra, features)

    monkeypatch.setattr(Search, "feed", noted)
    monkeypatch.setattr(Speaker, "finish_search", checked)
    stream = asr.Transcriber(model).stream(16000)
    heard = " ".join(each.text for each in stream.feed(talk[0]) + stream.finish())
    assert max(compared) > 10 and error_rate(" ".join(text for text, _ in sentences), heard) < 15


def test_adapting_keeps_the_network(demo, model, sentences, error_rate):
    loaded, corpus = asr.load_model(model), asr.read_corpus(demo / "test")
    for groups in None, {each.speaker: each.speaker[0] for each in corpus.utterances}:
        adapted = asr.adapt_model(loaded, corpus, groups)[0]
        heard = asr.Transcriber(adapted).transcribe(sentences[0][1], 16000).text
        assert adapted.acoustics.tdnn is loaded.acoustics.tdnn
        assert error_rate(sentences[0][0], heard) < 20


def test_info_tune_and_diagnose_take_it(demo, model, decoded, run_asr, tmp_path):
    assert json.loads(run_asr("info", model, "--json")[1])["neural_network"]["blocks"] == 2
    assert run_asr("tune", model, demo / "test", "-o", tmp_path / "tuned")[0] == 0
    assert asr.load_model(tmp_path / "tuned").acoustics.tdnn
    assert (
        run_asr("diagnose", model, decoded, "--ref", demo / "test", "-o", tmp_path / "r.html")[0]
        == 0
    )


def test_each_band_loses_its_network(model):
    loaded = asr.load_model(model)
    plain = replace(loaded, narrowband=Lazy(lambda: loaded)).without_network()
    assert plain.acoustics.tdnn is plain.narrowband().acoustics.tdnn is None


def test_tuning_calibrates_with_the_network_and_without(demo, model, tmp_path):
    dev = [
        replace(each, text=" ".join(each.text.split()[:-2]) + " elephant" * (n % 2) + " a b")
        for n, each in enumerate(asr.read_corpus(demo / "test").utterances)
    ]
    asr.save_model(asr.tune_model(asr.load_model(model), dev)[0], tmp_path)
    tuned = asr.load_model(tmp_path)
    both, alone = tuned.calibration, tuned.without_network().calibration
    assert both.names == alone.names and not np.allclose(both.mean, alone.mean)
    found = list(asr.Recognizer(tuned).recognize(asr.Corpus(tuple(dev[:3]))))
    assert all(0 < each.estimated_wer < 100 for each in found)
    assert all(len(s.missing) == len(s.words) for each in found for s in each.segments)


def test_recognising_does_not_import_pytorch(demo, model):
    code = (
        "import asr, sys; asr.Transcriber(sys.argv[1]).transcribe(sys.argv[2]); "
        "sys.exit('torch' in sys.modules)"
    )
    clip = asr.read_corpus(demo / "test").utterances[0].recording.source
    subprocess.run([sys.executable, "-c", code, model, clip], check=True)


def test_an_interrupted_run_ends_as_an_unbroken_one(demo, demo_model, tmp_path, monkeypatch):
    from asr.train.neural.fitting import Trainer

    def weights(noises, seed=0):
        """Each folder of the same noise makes a stage of its own in the work folder."""
        if not (path := tmp_path / noises / "hiss.wav").exists():
            path.parent.mkdir()
            soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
        settings = {"network_epochs": 2, "network_seed": seed, "network_noises": str(path.parent)}
        trained = train(demo, demo_model, **settings)
        assert "network_noises" not in trained.recipe["stage"][-1]
        return trained.acoustics.tdnn.arrays

    save, saved = Trainer.save, []

    def interrupted(trainer, path, rounds):
        save(trainer, path, rounds)
        saved.append(rounds)
        if saved == [1]:
            raise KeyboardInterrupt

    unbroken = weights("a")
    monkeypatch.setattr(Trainer, "save", interrupted)
    with pytest.raises(KeyboardInterrupt):
        weights("b")
    np.testing.assert_equal(weights("b"), unbroken)
    assert saved == [1, 2] and not list(demo_model.parent.rglob("*.pt"))
    assert not np.array_equal(weights("b", seed=1)["up"], unbroken["up"])


def test_what_is_missing_is_named_before_any_work(demo, model, tmp_path, monkeypatch):
    (recipe := tmp_path / "noisy.toml").write_text(
        '[[added_stage]]\nname = "network"\nsteps = ["network"]\nnetwork_noises = "gone"\n'
    )
    inputs = asr.read_corpus(demo / "test"), asr.load_lexicon("cmudict"), tmp_path / "work"
    with pytest.raises(InputError, match="gone"):
        train_model(*inputs, recipe=load_recipe(recipe))
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="`network` extra"):
        train_model(*inputs, recipe=load_recipe("network"))
    assert not (tmp_path / "work").exists()
    start = asr.load_model(model)
    with pytest.raises(InputError, match="`network` extra"):
        asr.self_train(
            inputs[0], *inputs, dev=inputs[0], plan=asr.Plan(recipe=load_recipe("network"))
        )
    assert train_model(*inputs, start=start).model.acoustics.tdnn is start.acoustics.tdnn  # adapted


def test_a_model_with_a_network_trains_on_without_pytorch(demo, model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    start, corpus = asr.load_model(model), asr.read_corpus(demo / "test")
    mono, *_, network = start.recipe["stage"]
    start = replace(
        start, recipe=start.recipe | {"stage": [mono, network]}, training_data={"hours": 0}
    )
    trained = train_model(corpus, None, tmp_path, start=start).model
    assert trained.acoustics.tdnn is None
    assert [stage["name"] for stage in trained.recipe["stage"]] == ["mono"]
