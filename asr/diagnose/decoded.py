"""Confidence trees fitted to, and applied to, the word graphs of a decode folder."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.confidence.calibration import stack_features
from asr.corpus.utterance import Skipped, Utterance
from asr.diagnose.table import WordTable
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.frontend.extraction import read_cepstra
from asr.lattice.decide import decide
from asr.lattice.folder import lattice_files
from asr.lattice.graph import WordGraph
from asr.lattice.slf import read_slf
from asr.recognize.model import Model
from asr.recognize.properties import Columns, signal_to_noise
from asr.recognize.trees import hypothesis_properties

Result = TypeVar("Result")


class Stored(NamedTuple):
    utterance: Utterance
    graph: WordGraph
    snr: float


def map_stored(
    function: Callable[[Stored], Result],
    model: Model,
    folder: StrPath,
    utterances: Sequence[Utterance],
    skipped: list[Skipped],
    workers: Workers,
) -> Iterator[Result]:
    """Apply a function to each utterance that has a graph. Unreadable ones go to `skipped`."""
    files, mfcc = lattice_files(folder), model.acoustics.front_end.mfcc
    decoded = [utterance for utterance in utterances if utterance.id in files]
    if not decoded:
        raise InputError("holds no word graph of this corpus", folder)

    def apply(utterance: Utterance) -> Result | Skipped:
        try:
            snr = signal_to_noise(read_cepstra(utterance, mfcc)[0].loudness)
            graph = read_slf(files[utterance.id]).graph
        except InputError as error:
            return Skipped(utterance.id, str(error))
        return function(Stored(utterance, graph, snr))

    for result in track(workers.map(apply, decoded), "word graphs", len(decoded)):
        if isinstance(result, Skipped):
            skipped.append(result)
        else:
            yield result


def hypothesis_table(
    model: Model,
    folder: StrPath,
    utterances: Sequence[Utterance],
    skipped: list[Skipped],
    workers: Workers,
) -> WordTable:
    """A row for each word that the model's decision rule picks."""
    transcribed = [utterance for utterance in utterances if utterance.text is not None]
    if not transcribed:
        raise InputError("the corpus has no transcripts")
    rows = map_stored(partial(hypothesis_rows, model), model, folder, transcribed, skipped, workers)
    return stack_rows(list(rows))


def hypothesis_rows(model: Model, stored: Stored) -> Columns:
    utterance, graph, snr = stored
    words = decide(graph, *model.decision)
    if not words:
        return {}
    texts = [word.text for word in words]
    return {
        **labels(utterance, texts),
        **hypothesis_properties(model, graph, np.array([word.edge for word in words]), snr),
        "correct": recognized_correctly(plain_words(utterance.text or ""), texts),
    }


def labels(utterance: Utterance, words: Sequence[str]) -> Columns:
    return {
        "utterance": np.full(len(words), utterance.id, object),
        "position": np.arange(len(words)),
        "word": np.array(words, object),
    }


def stack_rows(parts: Sequence[Columns]) -> WordTable:
    if not any(parts):
        raise InputError("there are no words to grow a tree on")
    columns = stack_features([part for part in parts if part])
    correct = columns.pop("correct")
    return WordTable(columns, correct)
