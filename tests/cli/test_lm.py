import json
import lzma
from pathlib import Path

import pytest

from asr.lm.files import load_lm


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt.xz").write_bytes(lzma.compress(b"GO LEFT\nGO RIGHT\nGO LEFT NOW\nZZYZX\n"))
    Path("b.txt").write_text("Turn left, now. Turn 2 times!\n")


def test_train_and_measure(run_asr):
    assert run_asr("lm", "train", "a.txt.xz", "--lexicon", "cmudict", "-o", "a.arpa.gz")[0] == 0
    assert load_lm("a.arpa.gz").words[3:] == ["GO", "LEFT", "NOW", "RIGHT"]
    _, out, _ = run_asr("lm", "perplexity", "a.arpa.gz", "b.txt", "--json", "--lexicon", "cmudict")
    figures = json.loads(out)
    assert figures["oov_rate"] == pytest.approx(100 * 4 / 6)
    assert 1 < figures["phone_perplexity"] < figures["perplexity"]
    assert "3-gram hits" in run_asr("lm", "perplexity", "a.arpa.gz", "b.txt")[1]


def test_from_prose_to_a_mixed_and_pruned_model(run_asr):
    for command in (
        "train a.txt.xz -o a.bin --smoothing katz",
        "train b.txt --normalize en -o b.bin",
        "interpolate a.bin b.bin --dev b.txt -o mixed.bin",
        "prune mixed.bin --ngrams 15 -o small.bin",
        "convert small.bin -o small.arpa",
    ):
        assert run_asr("lm", *command.split())[0] == 0
    lm = load_lm("small.arpa")
    assert "two" in lm.words
    assert len(lm.automaton.word) == 15


def test_a_chosen_vocabulary_limits_a_model(run_asr):
    command = "lm vocabulary a.txt.xz --size 2 --dev a.txt.xz -o words --json"
    assert json.loads(run_asr(*command.split())[1])["oov_rates"] == [[2, 37.5], [5, 0]]
    run_asr("lm", "train", "b.txt", "--vocabulary", "words", "-o", "b.bin")
    assert load_lm("b.bin").words[3:] == ["left"]


@pytest.mark.parametrize(
    "command",
    [
        "train missing.txt -o a.bin",
        "train b.txt --cutoffs x -o a.bin",
        "train b.txt --cutoffs 9 -o a.bin",
        "perplexity a.txt.xz b.txt",
        "interpolate b.txt -o a.bin",
        "convert b.txt -o a.arpa",
    ],
)
def test_unusable_input_exits_with_2(run_asr, command):
    status, _, message = run_asr("lm", *command.split())
    assert status == 2
    assert "rror" in message
