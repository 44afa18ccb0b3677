"""Measure alignment: speed, agreement with another aligner, and an hour with a faulty text.

python -m tools.benchmark_align ../shared/corpora/libri WORK_FOLDER [PART...]

The parts are `speed`, `hour`, `correct` (right texts of hard speech), `boundaries` and `peer`.

`peer` needs MFA_PREFIX; see ../shared/peers/README.md.
`boundaries` needs a `--model` that was not trained on the pool, as the bundled one was.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from asr.align.aligner import Aligner
from asr.base.files import read_lines
from asr.corpus.audio import probe
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.evaluate.alignment import align_words
from asr.evaluate.ctm import read_ctm
from recipes.experiment import Experiment
from tools.measuring import join_audio, run_asr
from tools.mfa_peer import Mfa, training_data

_FAULTY = 0.05  # the share of words deleted, and the share replaced
_UNTRANSCRIBED = 120.0


def speed(corpus: Path, work: Path, options: list[object]) -> None:
    utterances = read_corpus(corpus / "test").utterances
    seconds = sum(probe(each).duration for each in utterances)
    for kind in ("WAV", "FLAC"):
        for each in utterances:
            copy = join_audio([each], work / kind / each.speaker / f"{each.id}.{kind.lower()}")
            copy.with_suffix(".txt").write_text(each.text)
    (odd := work / "odd.txt").write_text("zorblat")
    run_asr("align", copy, odd, "-o", work / "speed", *options)  # compiles, and fills the cache
    for name, path, check in (
        ("WAV", work / "WAV", "suspect"),
        ("FLAC", work / "FLAC", "suspect"),
        ("Opus", corpus / "test", "suspect"),
        ("WAV", work / "WAV", "none"),
        ("Opus", corpus / "test", "none"),
    ):
        run = run_asr("align", path, "-o", work / "speed", "--check", check, *options)
        report = json.loads((work / "speed" / "report.json").read_text())["utterances"]
        marks = sum(len(each["mismatches"]) for each in report)
        print(f"{name}, check {check}: {seconds / run.cpu:.0f} x real time, {marks} marks")
    started = time.process_time()
    for each in utterances:
        soundfile.read(each.recording.source, dtype="float32")
    print(f"decoding the Opus alone: {seconds / (time.process_time() - started):.0f} x real time")


def peer(corpus: Path, work: Path) -> None:
    """Both aligners train on the same speech, and then take turns at the test set."""
    experiment, mfa = Experiment(corpus, work), Mfa(work)
    speech, dictionary = training_data(experiment)
    mfa.train(speech, dictionary)
    test, model = experiment.part("test"), work / "own-model"
    run_asr("train", speech, "--lexicon", dictionary, "-o", model, may_skip=True)
    ours = "align", test, "--model", model, "-o", work / "own-alignment", "--jobs", 1
    run_asr(*ours)  # compiles, and fills the cache
    turns = [
        (mfa.timed_align(test, work / "timed"), run_asr(*ours), run_asr(*ours, "--check", "none"))
        for _ in range(3)
    ]
    for name, runs in zip(
        ("mfa", "asr", "asr --check none"), zip(*turns, strict=True), strict=True
    ):
        cpu, wall = np.median([(each.cpu, each.wall) for each in runs], axis=0)
        print(f"{name}: {cpu:.1f} CPU s, {wall:.1f} s by the clock")


def correct(corpus: Path, model: Path | None) -> None:
    aligner = Aligner(model, jobs=1)
    for path in corpus.parent / "commonvoice" / "test", corpus / "test-other":
        results = list(aligner.align_corpus(path))
        words = [item for result in results for item in result.items if item.text]
        timed = [word for result in results for word in result.words]
        known = aligner.model.lexicon().pronounce(w for each in timed for w in each.reading.split())
        altered = 0
        for word in timed:
            ways = product(*(known.get(part, ()) for part in word.reading.split()))
            said = tuple(phone.name for phone in word.phones)
            altered += all(sum((each.phones for each in way), ()) != said for way in ways)
        marks = sum(len(result.mismatches) for result in results)
        print(f"{path}: {len(timed)} of {len(words)} words timed,", end=" ")
        print(f"{altered} with other phones, {100 * marks / len(words):.2f} marks for 100 words")


def boundaries(corpus: Path, model: Path) -> None:
    theirs = defaultdict(list)
    for word in read_ctm(corpus / "pool-mfa-words.ctm"):
        theirs[word.recording].append((word.word, word.start, word.start + word.duration))
    texts = dict(line.split(maxsplit=1) for _, line in read_lines(corpus / "pool-reference.txt"))
    pool = read_corpus(corpus / "pool").utterances
    chosen = Corpus(tuple(replace(u, text=texts[u.id]) for u in pool if u.id in theirs))
    gaps = []
    for result in Aligner(model, jobs=1).align_corpus(chosen):
        ours, other = [item for item in result.items if item.text], theirs[result.utterance.id]
        for i, j in align_words([w[0] for w in ours], [w[0] for w in other]).pairs:
            if i is not None and j is not None:
                gaps += np.subtract(ours[i][1:3], other[j][1:]).tolist()
    gaps = np.abs(np.rint(1000 * np.array(gaps)))
    shares = ", ".join(f"{100 * np.mean(gaps <= ms):.1f}% within {ms} ms" for ms in (10, 20, 40))
    print(f"{len(gaps)} boundaries: median {np.median(gaps):.0f} ms, {shares}")


def spoil(words: list[str], starts: list[float], gap: tuple[float, float]) -> dict[int, str]:
    """The faulty text's words by their place in the clean one."""
    draw, kept = random.Random(0), {}
    for place, (word, start) in enumerate(zip(words, starts, strict=True)):
        chance = draw.random()
        if chance >= _FAULTY and not gap[0] <= start < gap[1]:
            kept[place] = word
            while chance < 2 * _FAULTY and kept[place] == word:
                kept[place] = draw.choice(words)
    return kept


def hour(corpus: Path, work: Path, options: list[object]) -> None:
    utterances = read_corpus(corpus / "test").utterances
    audio = join_audio(utterances, work / "hour.wav")

    def aligned(name: str, words: list[str]) -> tuple[np.ndarray, list[dict]]:
        (text := work / f"{name}.txt").write_text(" ".join(words))
        run = run_asr("align", audio, text, "-o", work / name, *options)
        (report,) = json.loads((work / name / "report.json").read_text())["utterances"]
        marks = report["mismatches"]
        print(f"{name}: {run.cpu:.0f} CPU s, {run.gigabytes:.2f} GB, {len(marks)} marks")
        times = np.full((len(words), 2), np.nan)
        unspoken = [mark["word"] for mark in marks if mark["status"] == "unspoken"]
        ctm = read_ctm(work / name / "words.ctm")
        times[np.delete(np.arange(len(words)), unspoken)] = [(w[2], w[2] + w[3]) for w in ctm]
        return times, marks

    words = [word for each in utterances for word in each.text.split()]
    clean, _ = aligned("clean", words)
    middle = np.nanmedian(clean)
    kept = spoil(words, clean[:, 0].tolist(), (middle, middle + _UNTRANSCRIBED))
    faulty, marks = aligned("faulty", list(kept.values()))
    untouched = np.array([words[place] == word for place, word in kept.items()])
    close = np.abs(faulty - clean[list(kept)]).max(axis=1) < 0.0505
    print(f"{100 * close[untouched].mean():.1f}% of {untouched.sum()} untouched words within 50 ms")
    marked = np.isin(np.arange(len(kept)), [mark["word"] for mark in marks if mark["text"]])
    print(f"marked: {100 * marked[~untouched].mean():.1f}% of the replaced words,", end=" ")
    print(f"{100 * marked[untouched].mean():.1f}% of the untouched,", end=" ")
    lacking = np.delete(clean, list(kept), axis=0).mean(axis=1)
    spans = np.array([(mark["start"], mark["end"]) for mark in marks])
    covered = ((spans[:, :1] <= lacking) & (lacking <= spans[:, 1:])).any(axis=0)
    in_gap = (middle <= lacking) & (lacking < middle + _UNTRANSCRIBED)
    print(f"{100 * covered[~in_gap].mean():.1f}% of the deleted,", end=" ")
    print(f"{100 * covered[in_gap].mean():.1f}% of those in the untranscribed stretch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=["speed", "hour"])
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    options = ["--jobs", 1, *(["--model", arguments.model] if arguments.model else [])]
    if "speed" in arguments.parts:
        speed(arguments.corpus, arguments.work, options)
    if "boundaries" in arguments.parts:
        boundaries(arguments.corpus, arguments.model or parser.error("boundaries needs --model"))
    if "correct" in arguments.parts:
        correct(arguments.corpus, arguments.model)
    if "peer" in arguments.parts:
        peer(arguments.corpus, arguments.work)
    if "hour" in arguments.parts:
        hour(arguments.corpus, arguments.work, options)


if __name__ == "__main__":
    main()
