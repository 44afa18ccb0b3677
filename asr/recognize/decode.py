"""Decoding a corpus into a folder of transcripts, a CTM, word graphs and a report."""

import json
import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.evaluate.ctm import CtmWord, write_ctm
from asr.lattice.folder import lattice_path
from asr.lattice.slf_writer import write_slf
from asr.recognize.batch import Recognized, recognize_corpus
from asr.recognize.recognizer import Recognizer
from asr.recognize.rejection import LEAST_MATCH
from asr.recognize.words import Confidence, TimedWord, timed_words

log = logging.getLogger(__name__)

_REPORT = "report.json"
_FORMAT = "asr decode folder"


class Decoded(NamedTuple):
    utterance: Utterance
    duration: Seconds
    words: list[TimedWord]
    rejected: bool = False  # as speech outside the grammar


class DecodeReport(NamedTuple):
    decoded: list[Decoded]  # sorted by id
    skipped: list[Skipped]
    audio_seconds: Seconds
    cpu_seconds: Seconds


def decode_corpus(
    recognizer: Recognizer,
    corpus: Corpus,
    folder: StrPath,
    workers: Workers | None = None,
    confidence: Confidence = "calibrated",
    graphs: StrPath | None = None,
    least_match: float = LEAST_MATCH,
) -> DecodeReport:
    """`graphs` is an earlier decode's folder, to rescore with this model in place of a search.

    Under a grammar, speech that matches with a probability below `least_match` is rejected.
    """
    graphs = Path(graphs).absolute() if graphs else None
    if graphs and graphs.resolve() == Path(folder).resolve():
        raise InputError("the output would replace the graphs being rescored", folder)
    folder, workers = Path(folder).absolute(), workers or Workers()
    started = workers.cpu_seconds()
    _claim(folder)
    finish = partial(_finish, recognizer, folder, confidence, least_match)
    results = list(recognize_corpus(recognizer, corpus.utterances, finish, workers, graphs))
    skipped = sorted([*corpus.skipped, *(each for each in results if isinstance(each, Skipped))])
    decoded = [each for each in results if isinstance(each, Decoded)]
    decoded.sort(key=lambda each: each.utterance.id)
    if not decoded:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"the corpus has no usable audio{first}")
    lines = (" ".join([each.utterance.id, *(word.text for word in each.words)]) for each in decoded)
    write_text(folder / "text", "".join(f"{line}\n" for line in lines))
    write_ctm(
        folder / "words.ctm",
        (
            CtmWord(*utterance.file_and_channel, start, end - start, text, score)
            for utterance, _, words, _ in decoded
            for text, start, end, score in words
        ),
    )
    seconds = sum(each.duration for each in decoded), workers.cpu_seconds() - started
    report = DecodeReport(decoded, skipped, *(round(each, 2) for each in seconds))
    facts = report._asdict() | {"skipped": [each._asdict() for each in skipped]}
    facts["decoded"] = len(decoded)
    facts["rejected"] = rejected = [each.utterance.id for each in decoded if each.rejected]
    if rejected:
        log.info("No match in the grammar for %d, such as %s", len(rejected), rejected[0])
    write_text(folder / _REPORT, json.dumps({"format": _FORMAT, "version": 1, **facts}, indent=2))
    return report


def _claim(folder: Path) -> None:
    """Clear an earlier decode's results, but never files of the same names that are the user's."""
    ours = False
    with suppress(OSError, ValueError, AttributeError):
        ours = json.loads((folder / _REPORT).read_bytes()).get("format") == _FORMAT
    results = [folder / "text", folder / "words.ctm", *folder.glob("lattices/*.slf.gz")]
    for path in [*results, folder / _REPORT]:
        if path.exists() and not ours:
            raise InputError("was not written by `asr decode`; choose another output folder", path)
    for path in results:
        path.unlink(missing_ok=True)
    write_text(folder / _REPORT, json.dumps({"format": _FORMAT, "version": 1, "finished": False}))


def _finish(
    recognizer: Recognizer,
    folder: Path,
    confidence: Confidence,
    least_match: float,
    result: Recognized,
) -> Decoded:
    (utterance, duration, hypothesis), model = result, recognizer.model
    if hypothesis.graph:
        path = lattice_path(folder, utterance.id)
        write_slf(path, hypothesis.graph, model.decision.weights, utterance.id)
    words, match = timed_words(
        hypothesis, model, utterance.start, duration, confidence, least_match
    )
    return Decoded(utterance, duration, words, match is not None and not words)
