"""Reading a decode folder back: how it adapted, and each utterance's word graphs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Ints, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.evaluate.origin import REPORT, read_record
from asr.frontend.extraction import read_cepstra
from asr.lattice.folder import lattice_files
from asr.lattice.graph import NO_WORD, WordGraph, build_graph
from asr.lattice.slf import read_slf
from asr.recognize.model import Model
from asr.recognize.properties import signal_to_noise
from asr.recognize.settings import Adaptation, Method, Settings
from asr.speech.groups import or_skipped
from asr.speech.sources import AudioSource

Result = TypeVar("Result")


class SegmentGraph(NamedTuple):
    """What one search made of an utterance, or of a stretch of it between pauses."""

    graph: WordGraph
    snr: float  # of its audio, in decibels


class DecodedUtterance(NamedTuple):
    utterance: Utterance
    model: Model  # the variant for its audio's bandwidth
    segments: list[SegmentGraph]


def decode_adaptation(folder: StrPath, model: Model, method: Method | None = None) -> Adaptation:
    """How a decode adapted. A folder without a record used `method`, or else the default."""
    record = read_record(folder)
    if record is None or "adaptation" not in record.settings:
        return Adaptation(method) if method else Settings().suited_to(model.lm).adaptation
    try:
        adaptation = msgspec.convert(record.settings["adaptation"], Adaptation)
    except msgspec.ValidationError as error:
        raise InputError(f"its `adaptation` is damaged: {error}", Path(folder, REPORT)) from None
    if method not in (None, adaptation.method):
        raise InputError(f"was decoded with --adapt {adaptation.method}, not {method}", folder)
    return adaptation


def unsearched_edges(graph: WordGraph) -> Ints:
    """The null edges that stand for audio which decoding took for a pause and cut out."""
    is_free = (graph.word == NO_WORD) & (graph.acoustic == 0) & (graph.end > graph.start)
    passed = np.maximum.accumulate(np.r_[0, graph.target[:-1]]) > graph.source
    is_bridge = ~passed & (np.diff(graph.first_edge)[graph.source] == 1)
    return np.flatnonzero(is_free & is_bridge)


def split_at_pauses(graph: WordGraph) -> Iterator[tuple[int, WordGraph]]:
    """The segments' graphs that a decode joined into this one, each with its first frame."""
    if not len(gaps := unsearched_edges(graph)):
        yield 0, graph
        return
    firsts, lasts = np.r_[0, graph.target[gaps]], np.r_[graph.source[gaps], len(graph.time) - 1]
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        edges, time = slice(*graph.first_edge[[first, last]]), graph.time[first : last + 1]
        ends = graph.source[edges] - first, graph.target[edges] - first
        names = "variant", "acoustic", "pronunciation", "language"
        columns = {name: getattr(graph, name)[edges] for name in names}
        inputs = graph.words, time - time[0], *ends, graph.word[edges]
        if part := build_graph(*inputs, **columns, frame_step=graph.frame_step):
            yield int(time[0]), part


def map_decoded(
    function: Callable[[DecodedUtterance], Result],
    model: Model,
    folder: StrPath,
    utterances: Sequence[Utterance],
    skipped: list[Skipped],
    workers: Workers,
) -> Iterator[Result]:
    """Apply a function to each utterance that has a graph. Unreadable ones go to `skipped`."""
    files = lattice_files(folder)
    decoded = [utterance for utterance in utterances if utterance.id in files]
    if not decoded:
        raise InputError("holds no word graph of this corpus", folder)

    def apply(utterance: Utterance) -> Result | Skipped:
        read = or_skipped(utterance, partial(_read, model, utterance, files[utterance.id]))
        return read if isinstance(read, Skipped) else function(read)

    for result in track(workers.map(apply, decoded), "word graphs", len(decoded)):
        if isinstance(result, Skipped):
            skipped.append(result)
        else:
            yield result


def _read(model: Model, utterance: Utterance, path: Path) -> DecodedUtterance:
    model = model.for_rate(AudioSource.of(utterance).rate)
    loudness = read_cepstra(utterance, model.acoustics.front_end.mfcc)[0].loudness
    segments = [
        SegmentGraph(graph, signal_to_noise(loudness[first : first + graph.frames]))
        for first, graph in split_at_pauses(read_slf(path).graph)
    ]
    return DecodedUtterance(utterance, model, segments)
