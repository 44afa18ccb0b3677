import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from asr.corpus.textgrid import Interval, Tier, read_textgrid
from asr.evaluate.ctm import read_ctm
from asr.writers.textgrid import format_textgrid


@pytest.fixture
def folder(demo, tmp_path):
    (tmp_path / "in").mkdir()
    for path in demo.glob("test/m7/m7-0[01].*"):
        shutil.copy(path, tmp_path / "in")
    return tmp_path / "in"


@pytest.fixture
def run(run_asr, demo_model):
    return lambda *arguments: run_asr(*arguments, "--model", demo_model)


@pytest.fixture
def call(folder):
    """A file with one sentence on each channel, the second after the first."""
    (one, rate), (two, _) = (soundfile.read(folder / f"m7-0{n}.opus") for n in (0, 1))
    sides = np.column_stack([np.pad(one, (0, len(two))), np.pad(two, (len(one), 0))])
    soundfile.write(folder.parent / "call.wav", sides, rate)
    return folder.parent / "call.wav", len(one) / rate, len(sides) / rate


def test_one_file_gives_words_and_several_give_ids(run, folder):
    status, words, _ = run("transcribe", folder / "m7-00.opus")
    (folder / "empty.wav").touch()
    several, lines, errors = run("transcribe", *folder.glob("*.opus"), folder / "empty.wav")
    assert (status, several) == (0, 3) and "the file is empty" in errors
    assert len(words.split()) > 5 and lines.startswith(f"m7-00 {words}m7-01 ")
    assert run("transcribe", folder / "empty.wav")[0] == 2


def test_the_sides_of_a_call_stay_apart(run, call):
    path, middle, _ = call
    rows = [line.split() for line in run("transcribe", path, "--format", "ctm")[1].splitlines()]
    assert {(row[1], float(row[2]) > middle - 0.1) for row in rows} == {("A", False), ("B", True)}


def test_several_subtitles_need_a_folder_and_edits_are_kept(run, folder):
    assert run("transcribe", folder, "--format", "srt")[0] == 2
    for _ in range(2):
        assert run("transcribe", folder, "--format", "srt", "-o", folder)[0] == 0
    (folder / "m7-01.srt").write_text("corrected")
    assert run("transcribe", folder, "--format", "srt", "-o", folder)[0] == 2
    assert (folder / "m7-01.srt").read_text() == "corrected"


def test_a_pipe_of_wav_or_raw_samples(demo_model, folder):
    samples, rate = soundfile.read(folder / "m7-00.opus", dtype="int16")
    soundfile.write(wav := io.BytesIO(), samples, rate, format="WAV")
    endless = wav.getvalue()[:40] + bytes(4) + wav.getvalue()[44:]
    command = [sys.executable, "-m", "asr", "transcribe", "-", "--model", demo_model]
    command += ["--format", "json"]
    first, second, third = (
        subprocess.run(command + options, input=data, capture_output=True)
        for data, options in ((endless, []), (samples.tobytes(), [f"--rate={rate}"]), (b"x", []))
    )
    assert first.stdout == second.stdout and json.loads(first.stdout.splitlines()[0])["words"]
    assert third.returncode == 2 and b"--rate" in third.stderr


def test_align_lists_the_worst_first(run, folder, tmp_path):
    (folder / "m7-01.txt").write_text("Beautiful yellow baskets, on Tuesday.")
    status, table, _ = run("align", folder, "-o", tmp_path / "out")
    assert status == 0 and table.index("m7-01") < table.index("m7-00")
    worst, best = json.loads((tmp_path / "out" / "report.json").read_text())["utterances"]
    assert worst["mismatches"] and not best["mismatches"]
    words = [w.word for w in read_ctm(tmp_path / "out" / "words.ctm") if w.recording == "m7-00"]
    assert words == (folder / "m7-00.txt").read_text().split()
    assert len(read_ctm(tmp_path / "out" / "phones.ctm")) > 2 * len(words)
    tiers = read_textgrid(tmp_path / "out" / "m7-01.TextGrid")
    assert [tier.name for tier in tiers] == ["words", "phones", "mismatches", "utterances"]


def test_align_takes_a_tier_for_each_speaker_and_leaves_it_alone(run, folder, call):
    (path, middle, end), texts = call, [(folder / f"m7-0{n}.txt").read_text() for n in (0, 1)]
    tiers = (
        Tier("Ann", [Interval(0, middle, texts[0])]),
        Tier("Bo", [Interval(middle, end, texts[1])]),
    )
    (grid := path.with_suffix(".TextGrid")).write_text(format_textgrid(tiers, end))
    assert run("align", path, grid, "-o", path.parent)[0] == 2
    assert run("align", path, grid, "-o", folder)[0] == 0
    found = dict(read_textgrid(folder / "call.TextGrid"))
    assert list(found)[:4] == ["Ann - words", "Ann - phones", "Bo - words", "Bo - phones"]
    late = [each.text for each in found["Bo - words"] if each.text and each.start >= middle - 0.01]
    assert late == texts[1].split()
