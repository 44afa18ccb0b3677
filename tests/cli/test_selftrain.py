import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr
from asr.base import cluster
from asr.evaluate.ctm import read_ctm
from asr.evaluate.transcripts import read_transcripts
from asr.lexicon.files import load_lexicon
from asr.recognize.model import load_model
from asr.train import loop
from asr.train.selftraining import labels, models
from asr.train.selftraining.pool import Pool
from recipes.self_training.study import oracle, study_labels
from tools.local_cluster import local_cluster

RECIPE = """
[[stage]]
name = "mono"
gaussians = 500
steps = ["flat", "6 * align grow"]

[[stage]]
name = "sat"
steps = ["align lda tie grow align fmllr grow update unadapted"]
"""
EXPORTS = ("text", "segments", "words.ctm", "transcribe-next.txt")


@pytest.fixture(scope="module")
def data(demo, tmp_path_factory):
    """Two voices as the seed. The pool has three as clips, one as a long talk, and a hum."""
    folder = tmp_path_factory.mktemp("data")
    for part, voices in ("seed", "annie f1"), ("pool", "f2 m1 m2"):
        for voice in voices.split():
            shutil.copytree(demo / "train" / voice, folder / part / voice)
    texts = {path.stem: path.read_text().strip() for path in (folder / "pool").glob("*/*.txt")}
    for path in list((folder / "pool").glob("*/*.txt")):
        path.unlink()
    clips = sorted((demo / "train" / "m3").glob("*.opus"))
    hiss = np.random.default_rng(0).normal(0, 1e-3, 24_000)
    talk = np.concatenate([part for clip in clips for part in (soundfile.read(clip)[0], hiss)])
    soundfile.write(folder / "pool" / "talk.wav", talk, 16_000)
    soundfile.write(folder / "pool" / "hum.wav", 0.2 * np.sin(np.arange(640_000) / 9), 16_000)
    texts["talk"] = " ".join(clip.with_suffix(".txt").read_text().strip() for clip in clips)
    (folder / "reference").write_text("".join(f"{name} {text}\n" for name, text in texts.items()))
    shutil.copytree(demo / "test", folder / "dev")
    words = " ".join(path.read_text() for path in demo.glob("*/*/*.txt")).split()
    entries = load_lexicon("cmudict").pronounce(word.strip(".,?").lower() for word in words)
    lines = (f"{word} {' '.join(variants[0].phones)}\n" for word, variants in entries.items())
    (folder / "lexicon").write_text("".join(lines))
    (folder / "recipe.toml").write_text(RECIPE)
    return folder


def command(data, output, *options, seed="seed", pool="pool", dev="dev", corrected=()):
    given = "--lexicon", data / "lexicon", "--recipe", data / "recipe.toml", "--rounds", 1
    held = ("--dev", data / dev) if dev else ()
    return "self-train", data / seed, *corrected, data / pool, "-o", output, *given, *held, *options


def launch(*arguments):
    root = Path(__file__).parents[2]
    return subprocess.Popen([sys.executable, "-m", "asr", *map(str, arguments)], cwd=root)


def wait_for(folder, pattern, running):
    while not any(folder.glob(pattern)):
        assert running()
        time.sleep(0.01)


def products(model):
    """The manifest names the model's other files by their digest."""
    exports = [model.with_suffix(".report") / name for name in EXPORTS]
    return [path.read_text() for path in (model / "model.json", *exports)]


def rounds_of(model):
    return json.loads((model.with_suffix(".report") / "rounds.json").read_text())["rounds"]


@pytest.fixture(scope="module")
def finished(data):
    assert launch(*command(data, data / "model", "--jobs", 1)).wait() == 0
    return data / "model"


@pytest.fixture
def again(data, finished, run_asr, tmp_path):
    """Run with more options, in the finished run's work folder."""

    def run(*options, **corpora):
        cached = "--work", finished.with_suffix(".work"), *options
        return run_asr(*command(data, tmp_path / "model", *cached, **corpora))

    return run


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} was not cached"))


def test_a_round_grows_the_model_and_lowers_the_error(finished):
    seed, first = rounds_of(finished)
    assert first["dev_wer"] < seed["dev_wer"]
    assert first["gaussians"] > seed["gaussians"] and first["states"] > seed["states"]
    assert len(load_model(finished).acoustics.model.mixtures.weight) == first["gaussians"]
    assert (finished.with_suffix(".report") / "rounds.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_recording_is_cut_and_a_hum_is_left_out(data, finished):
    report = finished.with_suffix(".report")
    pieces = [line.split() for line in (report / "segments").read_text().splitlines()]
    spans = [(float(start), float(end)) for _, name, start, end in pieces if name == "talk"]
    assert len(spans) >= 14 and max(end - start for start, end in spans) < 10
    assert "hum" not in {piece[1] for piece in pieces}
    words = [word for word in read_ctm(report / "words.ctm") if word.recording == "talk"]
    assert words[-1].start > soundfile.info(data / "pool" / "talk.wav").duration - 5
    assert all(any(low <= word.start < high for low, high in spans) for word in words)


def test_the_suggestions_start_with_doubtful_speech(finished):
    lines = (finished.with_suffix(".report") / "transcribe-next.txt").read_text().splitlines()
    errors = [float(line.split()[4]) for line in lines]
    assert np.mean(errors[:10]) > 2 * np.mean(errors[-10:])


def test_a_rerun_repeats_nothing(again, finished, tmp_path, monkeypatch):
    forbid(monkeypatch, loop, "prepare")
    forbid(monkeypatch, labels, "run_passes")
    status, table, _ = again()
    assert status == 0
    assert [line.split()[0] for line in table.splitlines()] == ["round", "0", "1"]
    assert products(tmp_path / "model") == products(finished)


def test_selections_share_one_decode_and_keep_different_amounts(again, monkeypatch):
    forbid(monkeypatch, labels, "run_passes")
    hours = {}
    for method in "speech", "phone", "threshold":
        bound = ("--threshold", 0.8) if method in ("phone", "threshold") else ()
        status, output, _ = again("--select", method, *bound, "--json")
        assert status == 0
        hours[method] = json.loads(output)["rounds"][1]["hours_kept"]
    assert hours["speech"] > hours["phone"] > hours["threshold"] > 0


def test_a_function_can_select_the_words(data, finished):
    references, lexicon = read_transcripts(data / "reference"), load_lexicon(data / "lexicon")
    seed, pool, dev = (asr.read_corpus(data / name) for name in ("seed", "pool", "dev"))

    def run(selector):
        plan = asr.Plan(1, selector, asr.load_recipe(data / "recipe.toml"))
        return asr.self_train(
            seed, pool, lexicon, finished.with_suffix(".work"), dev=dev, plan=plan
        )

    first = run(partial(oracle, references)).rounds[1]
    study = study_labels(first.labels(), references, lexicon)
    assert 0 < study.phone_error_rate < study.word_error_rate < 50
    seconds = sum(label.duration for label in first.labels())
    assert seconds / 2 < 3600 * first.hours_kept < seconds * (1 + study.accuracy) / 2
    with pytest.raises(asr.InputError, match="a weight from 0 to 1"):
        run(lambda labels: ([2] * len(label.words) for label in labels))


def test_a_model_that_trained_on_the_pool_recognises_it_with_each_part_left_out(
    data, finished, tmp_path
):
    seed, pool, dev = (asr.read_corpus(data / name) for name in ("seed", "pool", "dev"))
    plan, work = (
        asr.Plan(2, recipe=asr.load_recipe(data / "recipe.toml"), patience=2),
        tmp_path / "w",
    )
    shutil.copytree(finished.with_suffix(".work"), work)
    _, first, second = asr.self_train(
        seed, pool, load_lexicon(data / "lexicon"), work, dev=dev, plan=plan
    ).rounds
    shards = Pool(*zip(*((each.shard, each.sources) for each in second.labelled), strict=True), [])
    whole = labels.label_pool(first.model.folder, plan.pool_decoding, shards, work, asr.Workers(1))

    def means(found):
        return np.mean([(w.ratio, w.confidence) for label in found for w in label.words], axis=0)

    (ratio, confidence), (own_ratio, own) = means(second.labels()), means(labels.all_labels(whole))
    assert abs(ratio - own_ratio) > 0.01 and confidence < own
    assert not (work / "left-out").exists()


def test_the_seed_makes_up_for_a_held_out_part_that_is_too_small_to_calibrate_on(
    data, finished, run_asr, tmp_path, monkeypatch
):
    fit, counts = models.fit_model, []

    def counting(model, results, pruning, more):
        counts.append((len(results), len(more)))
        return fit(model, results, pruning, more)

    monkeypatch.setattr(models, "fit_model", counting)
    asr.save_lm(load_model(finished).lm, tmp_path / "lm.bin")
    options = "--lm", tmp_path / "lm.bin", "--threshold", 1
    assert run_asr(*command(data, tmp_path / "model", *options, pool="pool/f2", dev=None))[0] == 0
    ((held_out, others),) = counts
    assert 0 < held_out < others == len(asr.read_corpus(data / "seed").utterances) - held_out


def test_corrected_clips_are_a_corpus_and_replace_their_pieces(data, again, tmp_path, caplog):
    assert again("--clips", 3)[0] == 0
    report = tmp_path / "model.report"
    clips, listed = report / "transcribe-next", (report / "transcribe-next.txt").read_text()
    suggested = [line.split() for line in listed.splitlines()[:3]]
    grids = sorted(clips.glob("*.TextGrid"))
    assert [u.text for u in asr.read_corpus(clips).utterances] == [
        " ".join(s[5:]) for s in suggested
    ]
    for grid, (_, _, start, end, *_) in zip(grids, suggested, strict=True):
        duration = soundfile.info(grid.with_suffix(".wav")).duration
        assert duration == pytest.approx(float(end) - float(start), abs=0.02)
    grids[0].write_text(grids[0].read_text().replace(" ".join(suggested[0][5:7]), "the green"))
    kept = {path: path.read_bytes() for path in clips.glob("0*")}

    before = rounds_of(tmp_path / "model")[0]["model"]
    assert again("--clips", 3, corrected=(clips,))[0] == 0
    assert "2 clips are left out" in caplog.text
    old, new = (
        load_model(m).training_data for m in (before, rounds_of(tmp_path / "model")[0]["model"])
    )
    assert new["utterances"] == old["utterances"] + 1 and new["corpora"] == ["seed", clips.name]
    pieces = (report / "segments").read_text().split()
    assert [each[0] in pieces for each in suggested] == [False, True, True]
    assert {path: path.read_bytes() for path in clips.glob("0*")} == kept
    assert len(list(report.glob("transcribe-next-2/*.wav"))) == 3


def test_the_seed_model_stays_if_nothing_passes(again, finished, tmp_path):
    status, output, _ = again("--threshold", 1, "--json")
    assert (status, json.loads(output)["best"]) == (0, 0)
    seed = Path(rounds_of(finished)[0]["model"])
    assert (tmp_path / "model" / "model.json").read_text() == (seed / "model.json").read_text()


def test_rounds_stop_when_dev_does_not_improve_and_a_given_model_stays(
    data, demo, demo_model, run_asr, tmp_path
):
    """The given model has heard all twelve voices. It is retrained on two, as within-word HMMs."""
    shutil.copytree(data / "pool" / "f2", tmp_path / "pool")
    (tmp_path / "pool" / "broken.wav").write_text("not audio")
    (tmp_path / "small.toml").write_text(RECIPE + 'contexts = "within-word"\ngaussians = 300\n')
    options = "--model", demo_model, "--recipe", tmp_path / "small.toml", "--dev", data / "dev"
    status, _, messages = run_asr(
        "self-train", data / "seed" / "f1", tmp_path / "pool", "-o", tmp_path / "model", *options
    )
    assert status == 3 and "skipped broken" in messages
    given, worse = rounds_of(tmp_path / "model")
    assert worse["dev_wer"] > given["dev_wer"]
    assert not load_model(worse["model"]).acoustics.model.tying.cross_word
    kept, original = (load_model(m).acoustics.model for m in (tmp_path / "model", demo_model))
    assert np.array_equal(kept.mixtures.mean, original.mixtures.mean)


def test_captions_filter_and_part_of_the_seed_serves_as_dev(data, demo, run_asr, tmp_path):
    """One voice's captions are right, and the other's say something else."""
    for voice in "f2", "m1":
        shutil.copytree(demo / "train" / voice, tmp_path / "pool" / voice)
    for path in (tmp_path / "pool" / "m1").glob("*.txt"):
        path.write_text("Subtitles by a volunteer")
    options = "--select", "captions"
    arguments = command(data, tmp_path / "model", *options, pool=tmp_path / "pool", dev=None)
    assert run_asr(*arguments)[0] == 0
    right = sum(soundfile.info(path).duration for path in (tmp_path / "pool").glob("f2/*.opus"))
    assert 0.3 * right < 3600 * rounds_of(tmp_path / "model")[1]["hours_kept"] <= right


def test_killing_the_command_changes_nothing(data, finished, run_asr, tmp_path):
    arguments, work = command(data, tmp_path / "model", "--jobs", 2), tmp_path / "model.work"
    for moment in "stages/*/*.transforms", "labels/[!.]*":
        process = launch(*arguments)
        try:
            wait_for(work, moment, lambda: process.poll() is None)  # noqa: B023
            status, _, message = run_asr(*arguments)
        finally:
            process.kill()
        assert process.wait() < 0
        assert status == 2 and "another run is using this folder" in message
    assert run_asr(*arguments)[0] == 0
    assert products(tmp_path / "model") == products(finished)
    assert not list(tmp_path.rglob("*.partial"))


def test_a_cluster_that_loses_a_worker_gives_what_threads_give(
    data, finished, run_asr, tmp_path, monkeypatch
):
    monkeypatch.chdir(data)  # the workers run elsewhere, so relative paths must be resolved
    here = Path(os.path.relpath(tmp_path))
    with local_cluster(2, tmp_path) as (client, file, workers), ThreadPoolExecutor(1) as thread:

        def kill_a_busy_worker():
            wait_for(tmp_path, "model.work/stages/*/*.transforms", lambda: not over)
            while not all(client.processing().values()):
                assert not over
            workers[0].kill()

        over, address = False, client.scheduler.address
        killing = thread.submit(kill_a_busy_worker)
        try:
            assert run_asr(*command(Path(), here / "model", "--scheduler", address))[0] == 0
        finally:
            over = True
        killing.result()
        assert len(client.nthreads()) == 1
        assert products(tmp_path / "model") == products(finished)

        train = "train", "seed/f1", "--lexicon", "lexicon", "--recipe", "recipe.toml"
        for name, options in ("threads", ()), ("cluster", ("--scheduler", file)):
            assert run_asr(*train, "-o", here / f"{name}-model", *options)[0] == 0
            assert run_asr("decode", "model", "dev", "-o", here / name, *options)[0] == 0
    for name in "{}-model/model.json", "{}/words.ctm", "{}/lattices/f4-00.slf.gz":
        threads, remote = (tmp_path / name.format(kind) for kind in ("threads", "cluster"))
        assert threads.read_bytes() == remote.read_bytes()
    assert not list(tmp_path.glob("*/.*.partial"))  # the models that were handed to the workers


def test_a_scheduler_that_does_not_answer_is_named(again, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTION_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, but not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        status, _, message = again("--scheduler", address)
    assert status == 2 and f"no Dask scheduler answers at {address}" in message


@pytest.mark.parametrize(
    ("options", "corpora", "cause"),
    [
        (("--select", "captions"), {}, "has no captions"),
        (("--select", "none", "--threshold", 0.5), {}, "no use for --threshold"),
        (("--scheduler", "absent.json"), {}, "HOST:PORT or a file that exists"),
        ((), {"pool": "seed"}, "no audio beyond that of the seed"),
        ((), {"pool": "pool/hum.wav"}, "no speech in the pool"),
        ((), {"dev": "pool"}, "dev corpus has no transcripts"),
    ],
)
def test_unusable_input_is_refused(again, options, corpora, cause):
    status, _, message = again(*options, **corpora)
    assert status == 2 and cause in message


def test_the_users_files_are_not_replaced_by_a_report(again, tmp_path):
    (tmp_path / "text").write_text("mine")
    assert again("--report", tmp_path)[0] == 2
    assert (tmp_path / "text").read_text() == "mine"
