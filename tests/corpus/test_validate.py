import numpy as np

from asr.base.files import data_path
from asr.corpus.layouts import read_corpus
from asr.corpus.validate import validate_corpus


def test_all_problems_come_at_once(put, voice, tmp_path):
    audio = {"good": None, "zeros": np.zeros(16000), "loud": np.sign(voice()), "bad": b"x"}
    for name, content in audio.items():
        put(f"{name}.wav", content), put(f"{name}.txt", "hello")
    put("long.wav"), put("long.txt", "hello " * 30), put("orphan.txt", "x")
    put("bare.wav", voice(1, 8000), 8000)
    report = validate_corpus(read_corpus(tmp_path))
    expected = {
        "bad": "cannot be read",
        "bare": "transcript is missing",
        "long": "cannot fit",
        "loud": "clipped",
        "orphan": "without an audio file",
        "zeros": "digital silence",
    }
    assert [problem.id for problem in report.problems] == list(expected)
    assert all(expected[name] in reason for name, reason in report.problems)
    assert (report.seconds, report.rates) == (5, {8000: 1, 16000: 4})


def test_demo_corpus_is_small_sound_and_held_out():
    folder = data_path("recipes/demo/corpus")
    train, test = read_corpus(folder / "train"), read_corpus(folder / "test")
    assert sum(path.stat().st_size for path in folder.rglob("*.*")) < 3e6
    assert not validate_corpus(test).problems
    assert set(test.tokens()) <= set(train.tokens())
    assert {u.speaker for u in test.utterances}.isdisjoint(u.speaker for u in train.utterances)
