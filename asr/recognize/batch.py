"""Recognising a corpus, a speaker at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import Cepstra
from asr.lattice.folder import lattice_path
from asr.lattice.graph import WordGraph
from asr.lattice.slf import read_slf
from asr.recognize.model import Model
from asr.recognize.recognizer import Hypothesis, Mapper, Recognizer
from asr.search.edges import pronunciations_of

Result = TypeVar("Result")

_MOST_UTTERANCES = 200  # adapted together; this bounds memory, and more would add little


class Recognized(NamedTuple):
    utterance: Utterance
    duration: Seconds
    hypothesis: Hypothesis


class _Input(NamedTuple):
    utterance: Utterance
    cepstra: Cepstra
    duration: Seconds
    graph: WordGraph | None


def recognize_corpus(
    recognizer: Recognizer,
    utterances: Sequence[Utterance],
    finish: Callable[[Recognized], Result],
    workers: Workers,
    graphs: Path | None = None,
) -> Iterator[Result | Skipped]:
    """Apply `finish` to each utterance's result on the worker that made it.

    `graphs` is a decode folder whose word graphs are rescored in place of a search.
    """
    groups = speaker_groups([u.anchored() for u in utterances] if workers.remote else utterances)
    if workers.remote or len(groups) >= 4 * workers.count:
        results = workers.map(partial(_recognize_group, recognizer, finish, graphs, map), groups)
    else:  # too few speakers to keep the threads busy, so they share each one's utterances
        results = (
            _recognize_group(recognizer, finish, graphs, workers.map, group) for group in groups
        )
    with one_blas_thread():
        for group in track(results, "recognising", len(groups)):
            yield from group


def speaker_groups(
    utterances: Sequence[Utterance], most: int = _MOST_UTTERANCES
) -> list[list[Utterance]]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    return [
        [spoken[number] for number in part]
        for spoken in by_speaker.values()
        for part in np.array_split(np.arange(len(spoken)), -(-len(spoken) // most))
    ]


def _recognize_group(
    recognizer: Recognizer,
    finish: Callable[[Recognized], Result],
    graphs: Path | None,
    mapper: Mapper,
    group: list[Utterance],
) -> list[Result | Skipped]:
    read = list(mapper(partial(_read, recognizer.model, graphs), group))
    skipped = [each for each in read if isinstance(each, Skipped)]
    usable = [each for each in read if not isinstance(each, Skipped)]
    if not usable:
        return [*skipped]
    utterances, cepstra, durations, given = zip(*usable, strict=True)
    texts = [each.text for each in utterances]
    found = recognizer.recognize_speaker(cepstra, texts, mapper, given)
    return [*skipped, *mapper(finish, map(Recognized, utterances, durations, found))]


def _read(model: Model, graphs: Path | None, utterance: Utterance) -> _Input | Skipped:
    try:
        cepstra, duration = read_cepstra(utterance, model.acoustics.front_end.mfcc)
        graph = read_slf(lattice_path(graphs, utterance.id)).graph if graphs else None
        if graph:
            if graph.frames > len(cepstra.values):
                raise InputError("its word graph lasts longer than its audio")
            pronunciations_of(graph, model.vocabulary)
    except InputError as error:
        return Skipped(utterance.id, str(error))
    return _Input(utterance, cepstra, duration, graph)
