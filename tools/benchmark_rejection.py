"""Measure how well phrase lists reject other speech, or with --fit find the weights for that.

python -m tools.benchmark_rejection ../shared/corpora [--fit] [--model MODEL] [--no-network]

Fitting uses the dev sets, AN4's training part and takes 10 to 14 of the digits; measuring uses the
test sets and takes 0 to 4. Each clip is recognised alone, with nothing known of its speaker.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import soxr

from asr.align.aligner import Aligner
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Skipped
from asr.evaluate.plain import plain_words
from asr.recognize.model import load_model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker
from asr.recognize.words import Decided
from asr.speech.segments import find_segments
from asr.speech.sources import open_sources
from asr.transcriber import Transcriber

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_PAUSE, _MOST_WORDS, _CLIPS = 0.15, 6, 130


class Clip(NamedTuple):
    text: str
    samples: np.ndarray
    rate: int


def read_phrases(corpus: Path, model: Path | None) -> list[Clip]:
    """Up to six words between two pauses, cut from read speech."""
    clips, utterances = [], read_corpus(corpus)
    for result in Aligner(model, check="none", jobs=1).align_corpus(utterances):
        if isinstance(result, Skipped):
            continue
        words = result.words
        cuts = [i for i in range(1, len(words)) if words[i].start - words[i - 1].end >= _PAUSE]
        for first, last in zip([0, *cuts], [*cuts, len(words)], strict=True):
            if 0 < last - first <= _MOST_WORDS:
                start, end = max(words[first].start - _PAUSE, 0), words[last - 1].end + _PAUSE
                text = " ".join(word.text.lower() for word in words[first:last])
                clips.append(replace(result.utterance, text=text, start=start, end=end))
    chosen = random.Random(0).sample(clips, min(len(clips), 3 * _CLIPS))
    return [Clip(each.text or "", *read_audio(each)[:2]) for each in chosen]


def trials(
    corpora: Path, model: Path | None, dev: bool
) -> Iterator[tuple[str, list[Clip], list[Clip]]]:
    """Each list is the texts of its inside clips."""
    read = read_phrases(corpora / "libri" / ("dev" if dev else "test"), model)
    listing = corpora / "an4" / "etc" / f"an4_{'train' if dev else 'test'}.fileids"
    an4 = [
        Clip(" ".join(plain_words(each.text or "")), *read_audio(each)[:2])
        for each in random.Random(0).sample(read_corpus(listing).utterances, _CLIPS)
    ]
    digits = [
        Clip(DIGITS[int(each.id[0])], *read_audio(each)[:2])
        for each in read_corpus(corpora / "digits").utterances
        if int(each.id.rpartition("_")[2]) // 5 == 2 * dev
    ]
    narrow = [Clip(text, soxr.resample(samples, rate, 8000), 8000) for text, samples, rate in read]
    yield "read phrases, against others", read[:_CLIPS], read[_CLIPS:]
    yield "AN4, against read phrases", an4, read[_CLIPS:]
    yield "digits, against read phrases at 8 kHz", digits, narrow[_CLIPS:]
    commands = [
        Clip(each.id.partition("_")[0], *read_audio(each)[:2])
        for each in read_corpus(corpora / "commands" / ("dev" if dev else "test")).utterances
    ]
    yield "commands, against read phrases", commands, read[_CLIPS:]
    low = DIGITS[:5]
    yield "zero to four, against five to nine", [c for c in digits if c.text in low], digits


def features_of(transcriber: Transcriber, clip: Clip) -> tuple[str, np.ndarray | None]:
    """The words that the grammar gives a clip, and their `match_losses`."""
    model = transcriber.recognizer.model.for_rate(clip.rate)
    (source,) = open_sources(clip.samples, clip.rate)
    (segment,) = find_segments(source, model.acoustics.front_end.mfcc, surely_speech=True)
    speaker = Speaker(model, Settings().suited_to(model.lm))
    ((graph, evidence),) = run_passes(speaker, [segment.cepstra])
    words = Decided(graph, evidence, model).words if graph else []
    losses = speaker.match_losses(words, segment.cepstra, evidence)
    return " ".join(word.text for word in words), losses


def fit(lists: list[list[tuple[np.ndarray | None, bool, bool]]]) -> None:
    """From each clip's features, whether it is inside, and whether it was recognised rightly.

    The bias makes the worst rate as good as it can be. The last list, of near rivals, has no say.
    """
    from sklearn.linear_model import LogisticRegression

    clear = [(x, right) for rows in lists for x, inside, right in rows if right or not inside]
    examples = zip(*(pair for pair in clear if pair[0] is not None), strict=True)
    weights = LogisticRegression(class_weight="balanced").fit(*examples).coef_[0].round(2)

    def rates(bias: float) -> list[float]:
        return [
            fmean(
                (x is not None and x @ weights + bias > 0) == side for x, i, _ in rows if i == side
            )
            for rows in lists[:-1]
            for side in (True, False)
        ]

    bias = max(np.arange(0, 20, 0.1), key=lambda bias: sorted(rates(bias)))
    print(f"weights {weights.tolist()}, bias {bias:.1f}: rates {np.round(rates(bias), 3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--no-network", action="store_true")
    arguments = parser.parse_args()
    model, lists = load_model(arguments.model), []
    model = model.without_network() if arguments.no_network else model
    for name, inside, others in trials(arguments.corpora, arguments.model, arguments.fit):
        phrases = sorted({clip.text for clip in inside})
        outside = [clip for clip in others if clip.text not in phrases]
        transcriber = Transcriber(model, phrases=phrases, jobs=1)
        if arguments.fit:
            found = [(clip.text, *features_of(transcriber, clip)) for clip in inside + outside]
            lists.append(
                [(x, said in phrases, said == recognized) for said, recognized, x in found]
            )
            continue
        recognized = [transcriber.transcribe(*clip[1:]).text for clip in inside]
        right = np.mean([text == clip.text for text, clip in zip(recognized, inside, strict=True)])
        rejected = np.mean([not transcriber.transcribe(*clip[1:]).text for clip in outside])
        print(
            f"{name}: {len(phrases)} phrases; of {len(inside)} inside,"
            f" {np.mean([*map(bool, recognized)]):.1%} accepted and {right:.1%} right;"
            f" of {len(outside)} outside, {rejected:.1%} rejected"
        )
    if arguments.fit:
        fit(lists)


if __name__ == "__main__":
    main()
