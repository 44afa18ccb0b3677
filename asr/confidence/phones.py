"""Confidence in each phone of a word. A wrong word often has mostly the right phones."""

from collections.abc import Sequence

import numpy as np

from asr.base.ragged import spread
from asr.base.types import Floats
from asr.confidence.acoustic import Evidence, score_phones
from asr.lattice.decide import Word
from asr.lattice.posteriors import Posteriors
from asr.search.edges import align_edges
from asr.search.viterbi import UNALIGNED
from asr.search.vocabulary import Vocabulary

_FAINT = 0.01  # a posterior too low to be worth aligning, or to be told from 0


def phone_confidences(
    posteriors: Posteriors,
    words: Sequence[Word],
    probabilities: Floats,
    evidence: Evidence,
    vocabulary: Vocabulary,
) -> list[Floats]:
    """By word. `probabilities` are the words' calibrated confidences.

    A phone keeps its word's doubt in so far as the word's rivals have another phone at that time.
    """
    phones = score_phones(posteriors.graph, words, evidence, vocabulary)
    frames = _phone_posteriors(posteriors, evidence, vocabulary)
    spans = zip(phones.start, phones.end, evidence.model.phones.base[phones.phone], strict=True)
    peak = np.array([frames[start:end, phone].max(initial=0) for start, end, phone in spans])
    word_peak = np.array([word.confidence for word in words])[phones.word]
    share = ((1 + _FAINT - peak) / (1 + _FAINT - word_peak)).clip(0, 1)
    confidence = 1 - share * (1 - probabilities[phones.word])
    return np.split(confidence, np.bincount(phones.word).cumsum()[:-1])


def _phone_posteriors(posteriors: Posteriors, evidence: Evidence, vocabulary: Vocabulary) -> Floats:
    """[frames, phones], whatever the stress and whichever word the phone is in."""
    graph, model = posteriors.graph, evidence.model
    edges = np.flatnonzero(posteriors.hypothesis[graph.hypothesis_of] > _FAINT)
    aligned = align_edges(graph, edges, evidence.features, model, vocabulary)
    span, frame = spread(aligned.start, np.diff(aligned.alignment.first_frame))
    unit, count = aligned.alignment.unit, len(model.phones.names)
    weight = np.bincount(aligned.span, posteriors.edge[edges])[span] * (unit != UNALIGNED)
    cell = frame * count + model.phones.base[aligned.phones.contexts.phone[unit]]
    sums = np.bincount(cell, weight, graph.frames * count).reshape(-1, count)
    return sums / np.maximum(sums.sum(axis=1, keepdims=True), _FAINT)
