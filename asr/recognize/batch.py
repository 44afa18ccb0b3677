"""TEMPORARY."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from asr.corpus.utterance import Corpus, Utterance
from asr.recognize.recognizer import Request
from asr.recognize.speaker import Hypothesis


class Recognized(NamedTuple):
    utterance: Utterance
    duration: float
    hypothesis: Hypothesis


def recognize_corpus(recognizer: Any, utterances: Any, finish: Any, workers: Any) -> Any:
    def then(t: Any) -> Any:
        found = Hypothesis(t.segments[0].graph, t.segments[0].evidence)
        return finish(Recognized(t.utterance, t.duration, found))

    return recognizer.recognize(
        Corpus(tuple(utterances)), workers, Request(False, "evidence", then)
    )


def speaker_groups(utterances: Any, most: int = 200) -> list[list[Utterance]]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    return [
        [spoken[number] for number in part]
        for spoken in by_speaker.values()
        for part in np.array_split(np.arange(len(spoken)), -(-len(spoken) // most))
    ]
