"""Measure how well phrase lists reject other speech, or with --fit find the weights for that.

python -m tools.benchmark_rejection ../shared/corpora [--fit] [--model MODEL]

Fitting uses dev, AN4's training part and takes 10 to 14 of the digits; measuring uses test, AN4's
test part and takes 0 to 4. Each clip is heard alone, with nothing known of its speaker.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.evaluate.plain import plain_words
from asr.recognize.rejection import match_features
from asr.recognize.words import decide_words
from asr.transcribe.aligner import Aligner
from asr.transcribe.hearing import Source, hear
from asr.transcribe.transcriber import Transcriber

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_PAUSE, _MOST_WORDS, _CLIPS = 0.15, 6, 130


class Clip(NamedTuple):
    text: str
    samples: np.ndarray
    rate: int


def read_phrases(corpus: Path, model: Path | None) -> list[Clip]:
    """Up to six words between two pauses, cut from read speech."""
    clips, utterances = [], Corpus(read_corpus(corpus).utterances[::2])
    for result in Aligner(model, check="none", jobs=1).align_corpus(utterances):
        words, (samples, rate, _) = result.words, read_audio(result.utterance)
        cuts = [i for i in range(1, len(words)) if words[i].start - words[i - 1].end >= _PAUSE]
        for first, last in zip([0, *cuts], [*cuts, len(words)], strict=True):
            if 0 < last - first <= _MOST_WORDS:
                start, end = max(words[first].start - _PAUSE, 0), words[last - 1].end + _PAUSE
                text = " ".join(word.text.lower() for word in words[first:last])
                clips.append(Clip(text, samples[int(start * rate) : int(end * rate)], rate))
    return random.Random(0).sample(clips, min(len(clips), 2 * _CLIPS))


def trials(
    corpora: Path, model: Path | None, dev: bool
) -> Iterator[tuple[str, list[Clip], list[Clip]]]:
    """Each list is the texts of its inside clips."""
    read = read_phrases(corpora / "libri" / ("dev" if dev else "test"), model)
    listing = corpora / "an4" / "etc" / f"an4_{'train' if dev else 'test'}.fileids"
    an4 = [
        Clip(" ".join(plain_words(each.text)), *read_audio(each)[:2])
        for each in random.Random(0).sample(read_corpus(listing).utterances, _CLIPS)
    ]
    digits = [
        Clip(DIGITS[int(each.id[0])], *read_audio(each)[:2])
        for each in read_corpus(corpora / "digits").utterances
        if int(each.id.rpartition("_")[2]) // 5 == 2 * dev
    ]
    narrow = [Clip(text, soxr.resample(samples, rate, 8000), 8000) for text, samples, rate in read]
    yield "read phrases, against others", read[::2], read[1::2]
    yield "AN4, against read phrases", an4, read[:_CLIPS]
    yield "digits, against read phrases at 8 kHz", digits, narrow[:_CLIPS]
    low = DIGITS[:5]
    yield "zero to four, against five to nine", [c for c in digits if c.text in low], digits


def features_of(transcriber: Transcriber, clip: Clip) -> tuple[str, np.ndarray | None]:
    engine = transcriber._engines[clip.rate]
    pieces = hear(Source.of_array(clip.samples, clip.rate), engine.analysis, surely_speech=True)
    (hypothesis,) = engine.recognize(pieces)
    words = [word.text for word in decide_words(hypothesis, engine.model)[0]]
    return " ".join(words), match_features(words, hypothesis.evidence, engine.model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    rows, labels = [], []
    for name, inside, others in trials(arguments.corpora, arguments.model, arguments.fit):
        phrases = sorted({clip.text for clip in inside})
        outside = [clip for clip in others if clip.text not in phrases]
        transcriber = Transcriber(arguments.model, phrases=phrases, jobs=1)
        if arguments.fit:
            for clip in inside + outside:
                text, features = features_of(transcriber, clip)
                if features is not None and (text == clip.text or clip.text not in phrases):
                    rows.append(features)
                    labels.append(text == clip.text)
            continue
        heard = [transcriber.transcribe(*clip[1:]).text for clip in inside]
        right = np.mean([text == clip.text for text, clip in zip(heard, inside, strict=True)])
        rejected = np.mean([not transcriber.transcribe(*clip[1:]).text for clip in outside])
        print(
            f"{name}: {len(phrases)} phrases; of {len(inside)} inside,"
            f" {np.mean([*map(bool, heard)]):.1%} accepted and {right:.1%} right;"
            f" of {len(outside)} outside, {rejected:.1%} rejected"
        )
    if arguments.fit:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(class_weight="balanced").fit(rows, labels)
        print("weights", fitted.coef_[0].round(2).tolist(), "bias", fitted.intercept_[0].round(2))


if __name__ == "__main__":
    main()
