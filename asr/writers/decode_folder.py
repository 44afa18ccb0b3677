"""Decoding a corpus into a folder of transcripts, a CTM, word graphs and a report."""

import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.confidence.errors import estimated_wer
from asr.corpus.utterance import Corpus, Skipped
from asr.evaluate.origin import REPORT, write_report
from asr.lattice.folder import lattice_path
from asr.lattice.graph import Weights, WordGraph, concatenate, pause_graph
from asr.lattice.slf_writer import write_slf
from asr.lm.ngrams import is_ngram
from asr.recognize.given import FrameScores, Given
from asr.recognize.origin import LanguageFiles, record_of, recorded_pruning
from asr.recognize.recognizer import Recognizer, Request, sort_results
from asr.recognize.transcript import Transcript
from asr.writers.transcripts import format_transcripts

log = logging.getLogger(__name__)


class DecodeReport(NamedTuple):
    decoded: list[Transcript]  # sorted by id
    skipped: list[Skipped]
    audio_seconds: Seconds
    cpu_seconds: Seconds

    @property
    def estimated_wer(self) -> float | None:
        """Of the whole corpus, as `Transcript.estimated_wer` is of one utterance."""
        return estimated_wer(part.expected for each in self.decoded for part in each.segments)

    def __repr__(self) -> str:
        return f"<DecodeReport: {len(self.decoded)} decoded, {len(self.skipped)} skipped>"


def decode_corpus(
    recognizer: Recognizer,
    corpus: Corpus,
    folder: StrPath,
    workers: Workers | None = None,
    *,
    graphs: StrPath | None = None,
    scores: FrameScores | None = None,
    files: LanguageFiles = LanguageFiles(),  # noqa: B008
) -> DecodeReport:
    """Recognise a corpus, and replace any earlier decode in `folder` once all is done.

    `graphs` is an earlier decode's folder, to rescore in place of a search. `scores` gives an
    utterance's log likelihoods, frames by tied states, in place of the model's mixtures. `files`
    tell the folder's record where an LM or words that are not the model's own came from.
    """
    if not isinstance(recognizer, Recognizer):
        raise InputError("decoding takes a Recognizer: `Recognizer(model)` makes one")
    if scores and recognizer.model.acoustics.tdnn:
        recognizer = Recognizer(recognizer.model.without_network(), recognizer.settings)
    workers, model = workers or Workers(), recognizer.model
    given = Given(scores=scores)
    if graphs:
        given = Given(Path(graphs).absolute(), scores, recorded_pruning(graphs))
    with OutputFolder(folder, "decode", ["text", "words.ctm", REPORT], inputs=[graphs]) as out:
        started, step = workers.cpu_seconds(), model.acoustics.front_end.mfcc.step
        # Under a grammar the whole utterance is one sentence, however long it is.
        request = Request(is_ngram(model.lm), "graph", partial(_store, out.staging, step), given)
        decoded, skipped = sort_results(recognizer.recognize(corpus, workers, request))
        out.write("text", format_transcripts(decoded, "txt", with_ids=True))
        out.write("words.ctm", format_transcripts(decoded, "ctm"))
        seconds = sum(each.duration for each in decoded), workers.cpu_seconds() - started
        report = DecodeReport(decoded, skipped, *(round(each, 2) for each in seconds))
        if rejected := [each.utterance.id for each in decoded if each.rejected]:
            log.info("No match in the grammar for %d, such as %s", len(rejected), rejected[0])
        figures = report._asdict() | {"decoded": len(decoded), "rejected": rejected}
        figures["skipped"] = [each._asdict() for each in skipped]
        figures["estimated_wer"] = report.estimated_wer
        figures["estimated_wers"] = {each.utterance.id: each.estimated_wer for each in decoded}
        record = record_of(recognizer, decoded, files, scores is not None)
        write_report(out.staging, record, **figures)
    return report


def _store(folder: Path, step: Seconds, transcript: Transcript) -> Transcript:
    if not transcript.rejected:
        name, weights = transcript.utterance.id, [each.weights for each in transcript.segments]
        graph = _joined_graph(transcript, step)
        write_slf(lattice_path(folder, name), graph, weights[0] if weights else Weights(), name)
    return transcript.without_graphs()


def _joined_graph(transcript: Transcript, step: Seconds) -> WordGraph:
    """The segments' graphs in turn, with a null edge over each pause that was cut out."""
    parts, reached = [], 0
    for segment in transcript.segments:
        if graph := segment.graph:
            start = round((segment.start - transcript.utterance.start) / graph.frame_step)
            parts += [pause_graph(start - reached, graph.frame_step)] * (start > reached) + [graph]
            reached = max(start, reached) + graph.frames
    if len(parts) > 1:
        return concatenate(parts)
    return parts[0] if parts else pause_graph(int(transcript.duration / step), step)
