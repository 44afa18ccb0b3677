import json

import numpy as np
import pysubs2
import pytest
import soundfile


@pytest.fixture
def recording(sentences, tmp_path):
    """Two sentences after three seconds of faint noise, and where the second begins."""
    (first, one), (second, two) = sentences[:2]
    lead = np.random.default_rng(0).normal(0, 1e-4, 48_000)
    scale = np.abs(one).max() * 2
    soundfile.write(tmp_path / "talk.wav", np.concatenate([lead, one / scale, two / scale]), 16_000)
    return tmp_path / "talk.wav", first, second, 3 + len(one) / 16_000


def test_subtitles_are_retimed_into_one_file(run_asr, demo_model, recording, tmp_path):
    audio, first, second, boundary = recording
    times = "00:00:00,000 --> 00:00:01,000"
    cues = f"1\n{times}\n<i>{first}</i>\n\n2\n{times}\n{second}\n"
    (text := tmp_path / "old.txt").write_text(cues)
    run_asr("align", audio, text, "-o", tmp_path / "new.srt", "--model", demo_model)
    one, two = pysubs2.load(tmp_path / "new.srt", keep_html_tags=True)
    assert (one.text, two.text) == (f"<i>{first}</i>", second)
    assert 2.9 < one.start / 1000 < 4 and -0.1 < two.start / 1000 - boundary < 1


def test_an_interview_keeps_spoken_brackets(run_asr, demo_model, recording, tmp_path):
    audio, first, second, _ = recording
    opening, rest = second.split(" ", 1)
    (text := tmp_path / "talk.txt").write_text(f"Anna: {first} (nods)\nBen: {opening} [{rest}]\n")
    run_asr("align", audio, "-o", tmp_path / "out", "--format", "json", "--model", demo_model)
    (utterance,) = json.loads((tmp_path / "out/talk.json").read_text())["utterances"]
    said = [(w["speaker"], w["word"].strip("[]"), w["status"]) for w in utterance["words"]]
    turns = ("Anna", first), ("Ben", second)
    assert said == [(speaker, word, "ok") for speaker, words in turns for word in words.split()]
    assert utterance["text"] == text.read_text()
