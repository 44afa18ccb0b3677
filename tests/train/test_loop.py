import errno
import os
import shutil
from collections import Counter
from dataclasses import replace
from functools import wraps
from pathlib import Path

import pytest

from asr.base.errors import InputError
from asr.base.workers import Workers
from asr.lexicon.lexicon import Pronunciation
from asr.train import extraction
from asr.train.loop import holding_work_folder, train_acoustics
from asr.train.recipe import Size
from asr.train.steps import STEPS


@pytest.fixture(scope="module")
def finished(few_examples, short_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    return train_acoustics(*few_examples, short_recipe, folder, Workers(1)), folder


@pytest.fixture
def work(finished, tmp_path):
    return shutil.copytree(finished[1], tmp_path / "work")


@pytest.fixture
def calls(monkeypatch):
    """Counts the files whose audio is analysed, and two steps that each occur in one stage."""
    counts = Counter()

    def counted(name, original):
        return wraps(original)(lambda *each: counts.update([name]) or original(*each))

    for name in "flat", "lda":
        monkeypatch.setitem(STEPS, name, counted(name, STEPS[name]))
    monkeypatch.setattr(
        extraction, "read_cepstra", counted("read_cepstra", extraction.read_cepstra)
    )
    return counts


def test_the_number_of_threads_does_not_change_the_model(
    finished, few_examples, short_recipe, outcome, tmp_path
):
    run = train_acoustics(*few_examples, short_recipe, tmp_path, Workers(3))
    assert outcome(run) == outcome(finished[0])


def test_a_disk_that_fills_after_every_step_loses_nothing(
    finished, few_examples, short_recipe, outcome, tmp_path, monkeypatch
):
    """Each run saves one checkpoint, and fails a few files later, each time at another place."""
    rename, room = Path.replace, [None]

    def rename_until_full(path, target):
        if room[0] == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if room[0] is not None:
            room[0] -= 1
        elif target.name == "progress.json":
            room[0] = failures % 4
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", rename_until_full)
    for failures in range(100):  # noqa: B007
        room[0] = None
        try:
            run = train_acoustics(*few_examples, short_recipe, tmp_path, Workers(1))
            break
        except OSError:
            pass
    steps = [step for stage in short_recipe.stages for step in stage.steps]
    assert len(steps) // 2 <= failures < len(steps)
    assert [record.step for record in run.history] == steps
    assert outcome(run) == outcome(finished[0])


def test_a_finished_run_repeats_no_step_and_leaves_no_bulky_file(
    finished, few_examples, short_recipe, outcome, work, calls
):
    (work / "cepstra" / ".0123456789abcdef.partial").write_text("from a killed run")
    run = train_acoustics(*few_examples, short_recipe, work, Workers(1))
    assert outcome(run) == outcome(finished[0])
    assert not calls
    assert not {path.suffix for path in work.rglob("*")} & {".features", ".graph", ".partial"}


def test_a_changed_stage_repeats_only_from_there(few_examples, short_recipe, work, calls):
    mono, sat = short_recipe.stages
    changed = replace(short_recipe, stages=(mono, replace(sat, states=Size(140), steps=("lda",))))
    train_acoustics(*few_examples, changed, work, Workers(1))
    assert calls == {"lda": 1}


def test_the_content_of_a_phone_class_file_counts(few_examples, short_recipe, work, calls):
    (mono, sat), classes = short_recipe.stages, work / "classes.txt"
    sat = replace(sat, steps=("lda",), phone_classes=str(classes))
    for text in "nasal M N", "# only a comment differs\nnasal N M", "nasal M N NG":
        classes.write_text(text)
        train_acoustics(*few_examples, replace(short_recipe, stages=(mono, sat)), work, Workers(1))
    assert calls == {"lda": 2}


def test_changed_words_repeat_training_but_not_analysis(few_examples, short_recipe, work, calls):
    (first, *rest), lexicon = few_examples
    mono, other = short_recipe.until("mono"), (Pronunciation(("M", "N")),)
    train_acoustics([first, *rest], lexicon.extended({"unspoken": other}), mono, work, Workers(1))
    assert not calls
    train_acoustics([first._replace(words=first.words[1:]), *rest], lexicon, mono, work, Workers(1))
    assert calls == {"flat": 1}


def moved(example, path):
    recording = replace(example.utterance.recording, source=path)
    shutil.copy(example.utterance.recording.source, path)
    return example._replace(utterance=replace(example.utterance, recording=recording))


def test_changed_audio_is_analysed_again_with_only_its_shard(
    few_examples, short_recipe, work, calls
):
    (first, *rest), lexicon = few_examples
    examples = [moved(first, work / "copy.opus"), *rest]
    train_acoustics(examples, lexicon, short_recipe.until("mono"), work, Workers(1))
    os.utime(work / "copy.opus", (0, 0))
    calls.clear()
    train_acoustics(examples, lexicon, short_recipe.until("mono"), work, Workers(1))
    assert calls["flat"] == 1
    assert 0 < calls["read_cepstra"] < len(examples)


def test_a_failure_to_read_audio_is_not_remembered(
    finished, few_examples, short_recipe, outcome, tmp_path, monkeypatch
):
    unlucky, read = few_examples[0][3].utterance.id, extraction.read_cepstra

    def unreliable(utterance, *rest):
        if utterance.id == unlucky:
            raise InputError("the file server is down")
        return read(utterance, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(extraction, "read_cepstra", unreliable)
        run = train_acoustics(*few_examples, short_recipe.until("mono"), tmp_path, Workers(1))
    assert run.skipped == [(unlucky, "the file server is down")]
    run = train_acoustics(*few_examples, short_recipe, tmp_path, Workers(1))
    assert outcome(run) == outcome(finished[0])


def test_a_second_run_is_refused(few_examples, short_recipe, tmp_path):
    with holding_work_folder(tmp_path), pytest.raises(InputError, match="another run"):
        train_acoustics(*few_examples, short_recipe, tmp_path, Workers(1))
