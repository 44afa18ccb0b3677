"""Finding all of a corpus's problems in one pass over its audio and text."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.audio import read_blocks
from asr.corpus.utterance import Corpus, Utterance

_MOST_LETTERS_A_SECOND = 33  # a phone takes at least three frames of 10 ms
_CLIPPED_SHARE = 0.01


class Problem(NamedTuple):
    id: str
    reason: str


class Validation(NamedTuple):
    utterances: int
    transcribed: int
    speakers: int
    seconds: Seconds
    rates: dict[int, int]  # how many utterances have each sample rate
    problems: list[Problem]


class _Heard(NamedTuple):
    seconds: Seconds
    rate: int | None
    reasons: list[str]


def validate_corpus(corpus: Corpus, workers: Workers | None = None) -> Validation:
    utterances = corpus.utterances
    results = (workers or Workers()).map(_listen, utterances)
    heard = list(track(results, "Reading audio", len(utterances)))
    transcribed = sum(utterance.text is not None for utterance in utterances)
    problems = [Problem(*skipped) for skipped in corpus.skipped]
    for utterance, result in zip(utterances, heard, strict=True):
        problems += [Problem(utterance.id, reason) for reason in result.reasons]
        if transcribed and not utterance.text:
            state = "missing" if utterance.text is None else "empty"
            problems.append(Problem(utterance.id, f"the transcript is {state}"))
    return Validation(
        utterances=len(utterances),
        transcribed=transcribed,
        speakers=len({utterance.speaker for utterance in utterances}),
        seconds=sum(result.seconds for result in heard),
        rates=dict(sorted(Counter(result.rate for result in heard if result.rate).items())),
        problems=sorted(problems),
    )


def _listen(utterance: Utterance) -> _Heard:
    samples = clipped = 0
    varies = False
    try:
        for block in read_blocks(utterance):
            samples += len(block.samples)
            clipped += int(np.count_nonzero(np.abs(np.abs(block.samples) - 1) < 0.01))
            varies |= bool(np.ptp(block.samples))
    except InputError as error:
        return _Heard(0.0, None, [str(error)])
    seconds, reasons = samples / block.rate, []
    if not varies:
        reasons.append("the audio is digital silence")
    if clipped > _CLIPPED_SHARE * samples:
        reasons.append(f"{clipped / samples:.0%} of the samples are clipped")
    if (letters := sum(map(str.isalnum, utterance.text or ""))) > _MOST_LETTERS_A_SECOND * seconds:
        reasons.append(f"a transcript of {letters} letters cannot fit {seconds:.2f} s of audio")
    return _Heard(seconds, block.rate, reasons)
