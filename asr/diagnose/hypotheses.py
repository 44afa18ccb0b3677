"""Confidence trees on a decode folder: the table to grow one on, and reordering by one."""

from collections.abc import Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.confidence.calibration import stack_features
from asr.corpus.utterance import Skipped, Utterance
from asr.diagnose.decoded import DecodedUtterance, map_decoded
from asr.diagnose.table import WordTable, label_columns, stack_rows
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.lattice.decide import decide
from asr.recognize.model import Model
from asr.recognize.properties import Columns
from asr.recognize.transcripts import spoken_words
from asr.recognize.trees import hypothesis_properties, rate_sentences, reorder


def hypothesis_table(
    model: Model,
    folder: StrPath,
    utterances: Sequence[Utterance],
    skipped: list[Skipped],
    workers: Workers,
) -> WordTable:
    """A row for each word that the model's decision rule picks from the folder's graphs.

    A word is right if the transcript has it as spoken: `$21` counts as `twenty one dollars`.
    """
    transcribed = [utterance for utterance in utterances if utterance.text is not None]
    if not transcribed:
        raise InputError("the corpus has no transcripts")
    spoken = spoken_words([u.text or "" for u in transcribed], model.lexicon(), model.language)
    references = {u.id: plain_words(" ".join(w)) for u, w in zip(transcribed, spoken, strict=True)}

    def rows(decoded: DecodedUtterance) -> Columns:
        return hypothesis_rows(decoded, references[decoded.utterance.id])

    return stack_rows(list(map_decoded(rows, model, folder, transcribed, skipped, workers)))


def hypothesis_rows(decoded: DecodedUtterance, reference: list[str]) -> Columns:
    """The labels, the features and the column `correct` of one utterance's recognised words."""
    model, texts, parts = decoded.model, [], []
    for graph, snr in decoded.segments:
        if words := decide(graph, *model.decision_in_use):
            texts += [word.text for word in words]
            edges = np.array([word.edge for word in words])
            parts.append(hypothesis_properties(model, graph, edges, snr))
    if not parts:
        return {}
    correct = {"correct": recognized_correctly(reference, texts)}
    return label_columns(decoded.utterance.id, texts) | stack_features(parts) | correct


def reordered_words(decoded: DecodedUtterance, decoder_weight: float) -> list[str]:
    """The words of each segment's best sentence, once the model's tree has reordered its list."""
    rated = (rate_sentences(decoded.model, *segment) for segment in decoded.segments)
    return [word for each in rated for word in reorder(*each, decoder_weight)[0].words]
