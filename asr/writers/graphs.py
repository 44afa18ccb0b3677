"""Storing the word graph of each segment, for keyword search."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from asr.base.outputs import OutputFolder, file_name
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lattice.folder import lattice_path
from asr.lattice.slf_writer import write_slf
from asr.recognize.recognizer import Recognizer, Request, sort_results
from asr.recognize.transcript import Transcript

_SEGMENT_GRAPH = re.compile(r"lattices/(.*)-\d{8}\.slf\.gz")


def transcribe_with_graphs(
    recognizer: Recognizer, corpus: Corpus, folder: StrPath, workers: Workers, request: Request
) -> list[Transcript | Skipped]:
    """The graphs are on the recording's clock. They replace earlier ones of the same utterances."""
    names = {file_name(each.id, "") for each in corpus.utterances}

    def is_superseded(name: str) -> bool:
        return bool((found := _SEGMENT_GRAPH.fullmatch(name)) and found[1] in names)

    with OutputFolder(folder, "graphs", replaces=is_superseded) as out:
        request = request._replace(keep="graph", finish=partial(_store, out.staging))
        done, skipped = sort_results(recognizer.recognize(corpus, workers, request))
    return [*skipped, *done]


def _store(folder: Path, transcript: Transcript) -> Transcript:
    for segment in transcript.segments:
        if graph := segment.graph:
            name = f"{transcript.utterance.id}-{round(100 * segment.start):08d}"
            graph = replace(graph, time=graph.time + round(segment.start / graph.frame_step))
            write_slf(lattice_path(folder, name), graph, segment.weights, name)
    return transcript.without_graphs()
