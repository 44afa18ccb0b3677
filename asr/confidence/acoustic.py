"""Confidence from the audio itself, which still works where the graph has no rival.

Each frame's cost in the recognised word is set against its cost on the best path through a free
loop of phones. Both use one Gaussian for each state, as the acoustic look-ahead does.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.base.ragged import spread
from asr.base.types import Floats, Ints
from asr.confidence.features import nearby_mean, neighbours
from asr.lattice.decide import Word
from asr.lattice.graph import WordGraph
from asr.search.edges import align_edges
from asr.search.viterbi import UNALIGNED
from asr.search.vocabulary import Vocabulary


class Evidence(NamedTuple):
    """What a search saw."""

    features: Floats
    model: Decodable  # the coarse form of the one that searched
    loop_cost: Floats  # by frame
    loudness: Floats  # by frame, in decibels
    graph: WordGraph | None = None  # as it found it, if other models have rescored that since


class PhoneScores(NamedTuple):
    """A row for each phone of some words."""

    word: Ints
    phone: Ints
    start: Ints
    end: Ints
    ratio: Floats  # the log likelihood ratio for each frame against the loop, which pays to move


def score_phones(
    graph: WordGraph, words: Sequence[Word], evidence: Evidence, vocabulary: Vocabulary
) -> PhoneScores:
    features, model, loop_cost, *_ = evidence
    edges = np.array([word.edge for word in words], int)
    span, _, phones, alignment = aligned = align_edges(graph, edges, features, model, vocabulary)
    _, frame, state = aligned.visits(model)
    ratio = model.score_pairs(features, frame, state)
    found = alignment.unit != UNALIGNED
    unit, units = alignment.unit[found], len(phones.source)
    length = np.bincount(unit, minlength=units)
    total = np.bincount(unit, (ratio + loop_cost[frame])[found], units)
    end = np.zeros(units, int)
    end[unit] = frame[found] + 1
    word, row = spread(phones.first_unit[span], np.diff(phones.first_unit)[span])
    mean = total / np.maximum(length, 1)
    return PhoneScores(word, phones.contexts.phone[row], (end - length)[row], end[row], mean[row])


def acoustic_features(
    graph: WordGraph, words: Sequence[Word], phones: PhoneScores, loop_cost: Floats
) -> dict[str, Floats]:
    edges = np.array([word.edge for word in words], int)
    count = np.bincount(phones.word)
    first, length = np.cumsum(count) - count, phones.end - phones.start
    frames = np.maximum(np.bincount(phones.word, length), 1)
    ratio = np.bincount(phones.word, phones.ratio * length) / frames
    loop = np.append(0, np.cumsum(loop_cost, dtype=float))
    fit = (loop[graph.end[edges]] - loop[graph.start[edges]] - graph.acoustic[edges]) / frames
    columns = {
        "ratio": ratio,
        "nearby_ratio": nearby_mean(ratio),
        "utterance_ratio": np.full(len(words), np.average(ratio, weights=frames)),
        "worst_phone": np.minimum.reduceat(phones.ratio, first),
        "mean_phone": np.bincount(phones.word, phones.ratio) / count,
        "fit": fit - np.median(fit),  # of the whole mixtures, against the utterance's other words
        "phones": np.log(count),
        "phone_length": np.log(frames / count),
        "rushed": np.bincount(phones.word, length <= 3) / count,
    }
    columns["previous_ratio"], columns["next_ratio"] = neighbours(ratio)
    return columns
