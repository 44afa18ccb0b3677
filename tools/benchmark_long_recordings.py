"""Train on LibriSpeech's sentences, on the same audio joined into chapters, and with wrong words.

    python -m tools.benchmark_long_recordings TRAIN TEST LM WORK [--until sat] [--only chapters]

Prints each training's CPU seconds, and its word error rate on TEST. WORK keeps the joined
chapters, and must not hold an earlier training, whose cache would shorten the time.
"""

import argparse
import json
import resource
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile

from asr import read_audio, read_corpus

_WRONG = {"chapters": 0.0, "faulty": 0.05}  # the share of the words that are wrong


def with_errors(words: list[str], share: float, random: np.random.Generator) -> list[str]:
    """Equally many substitutions, deletions and insertions, of words from the same text."""
    result: list[str] = []
    for word in words:
        if random.random() < share:
            other = words[random.integers(len(words))]
            result += [[other], [], [word, other]][random.integers(3)]
        else:
            result.append(word)
    return result


def join_chapters(corpus: Path, folder: Path, wrong: float) -> None:
    """A recording for each chapter, and a text with no marks or line breaks to show its pauses."""
    random, utterances = np.random.default_rng(0), read_corpus(corpus).utterances
    for chapter, group in groupby(utterances, lambda each: each.id.rpartition("-")[0]):
        sentences = list(group)
        (path := folder / sentences[0].speaker / f"{chapter}.wav").parent.mkdir(
            parents=True, exist_ok=True
        )
        samples = np.concatenate([read_audio(each, 16000).samples for each in sentences])
        soundfile.write(path, samples.clip(-1, 1), 16000)
        words = [word for each in sentences for word in (each.text or "").split()]
        path.with_suffix(".txt").write_text(" ".join(with_errors(words, wrong, random)) + "\n")


def run(*arguments: object) -> tuple[str, float]:
    """What a command printed, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "asr", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.returncode)
    return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "lm", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--until", help="the last stage to run")
    parser.add_argument("--only", choices=["sentences", *_WRONG])
    given = parser.parse_args()
    for name in [given.only] if given.only else ["sentences", *_WRONG]:
        corpus = given.work / name if name in _WRONG else given.train
        if not corpus.exists():
            join_chapters(given.train, corpus, _WRONG[name])
        model, decode = given.work / f"{name}-model", given.work / f"{name}-decode"
        options = ["--lexicon", "cmudict", "--lm", given.lm, "--jobs", 1]
        options += ["--until", given.until] if given.until else []
        _, seconds = run("train", corpus, "-o", model, *options)
        run("decode", model, given.test, "-o", decode, "--jobs", 1)
        wer = json.loads(run("score", given.test, decode, "--json")[0])["wer"]
        print(f"{name}: {seconds:.0f} CPU s, WER {wer:.2f}%", flush=True)


if __name__ == "__main__":
    main()
