"""Recognising a corpus, a speaker at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.analysis import Analysis, Cepstra
from asr.frontend.extraction import read_cepstra
from asr.recognize.recognizer import Hypothesis, Mapper, Recognizer

Result = TypeVar("Result")

_MOST_UTTERANCES = 200  # adapted together; this bounds memory, and more would add little


class Recognized(NamedTuple):
    utterance: Utterance
    duration: Seconds
    hypothesis: Hypothesis


def recognize_corpus(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    finish: Callable[[Recognized], Result],
    workers: Workers,
) -> Iterator[Result | Skipped]:
    """Apply `finish` to each utterance's result on the worker that made it."""
    groups = _speaker_groups([u.anchored() for u in utterances] if workers.remote else utterances)
    if workers.remote or len(groups) >= 4 * workers.count:
        results = workers.map(partial(_recognize_group, recognizer, finish, map), groups)
    else:  # too few speakers to keep the threads busy, so they share each one's utterances
        results = (_recognize_group(recognizer, finish, workers.map, group) for group in groups)
    for group in track(results, "recognising", len(groups)):
        yield from group


def _speaker_groups(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    return [
        [spoken[number] for number in part]
        for spoken in by_speaker.values()
        for part in np.array_split(np.arange(len(spoken)), -(-len(spoken) // _MOST_UTTERANCES))
    ]


def _recognize_group(
    recognizer: Recognizer,
    finish: Callable[[Recognized], Result],
    mapper: Mapper,
    group: list[Utterance],
) -> list[Result | Skipped]:
    read = list(mapper(partial(_read, recognizer.model.acoustics.front_end.analysis), group))
    skipped = [each for each in read if isinstance(each, Skipped)]
    usable = [each for each in read if not isinstance(each, Skipped)]
    if not usable:
        return [*skipped]
    utterances, cepstra, durations = zip(*usable, strict=True)
    found = recognizer.recognize_speaker(cepstra, [each.text for each in utterances], mapper)
    return [*skipped, *mapper(finish, map(Recognized, utterances, durations, found))]


def _read(analysis: Analysis, utterance: Utterance) -> tuple[Utterance, Cepstra, Seconds] | Skipped:
    try:
        return utterance, *read_cepstra(utterance, analysis)
    except InputError as error:
        return Skipped(utterance.id, str(error))
