"""Forced alignment of given words, as phones with times, and how well each frame fits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import expanded
from asr.acoustic.model import AcousticModel
from asr.base.types import Floats, Ints
from asr.search.phone_graph import transcript_graph
from asr.search.viterbi import align, aligned_states
from asr.search.vocabulary import Vocabulary

_RIVALS = 600  # tied states; more change the ratios little, and cost more than the alignment
_TRIAL_BEAM = 400.0  # a lost path would count against its words


class Forced(NamedTuple):
    """A row for each phone and each pause."""

    token: Ints  # the word's place, or PAUSE
    phone: Ints
    first_frame: Ints  # [rows + 1]
    states: Ints  # by frame


def force(
    words: Sequence[str], features: Floats, model: AcousticModel, vocabulary: Vocabulary
) -> Forced | None:
    """None if the words cannot be fitted into the frames."""
    if len(words) >= len(features):
        return None
    graph = transcript_graph([[vocabulary.index[word] for word in words]], vocabulary, model.phones)
    alignment = align(model, graph, features, np.array([0]), np.array([len(features)]))
    if np.isinf(alignment.cost[0]):
        return None
    first = np.flatnonzero(np.diff(alignment.unit, prepend=-2, append=-2))
    unit, states = alignment.unit[first[:-1]], aligned_states(model.tying, graph, alignment)
    return Forced(graph.token[unit], graph.contexts.phone[unit], first, states)


def forced_costs(
    trials: Sequence[tuple[Sequence[str], int, int]],
    features: Floats,
    model: AcousticModel,
    vocabulary: Vocabulary,
) -> Floats:
    """The acoustic cost of each (words, start, end); infinite if the words do not fit."""
    sentences = [[vocabulary.index[word] for word in words] for words, _, _ in trials]
    starts, ends = np.array([trial[1:] for trial in trials]).T.copy()
    graph = transcript_graph(sentences, vocabulary, model.phones)
    return align(model, graph, features, starts, ends, _TRIAL_BEAM).cost


def misfit(states: Ints, features: Floats, model: AcousticModel) -> Floats:
    """By how much a sample of all states holds a likelier one than each frame's own."""
    rows = model.coarse.mixtures.densities.rows
    rivals = np.ascontiguousarray(rows[:: len(rows) // _RIVALS + 1])
    frames = expanded(features)
    own = np.einsum("ij,ij->i", frames, rows[states])
    return np.maximum((rivals @ frames.T).max(axis=0) - own, 0)


def worst_stretch(values: Floats, frames: int) -> float:
    """The largest mean of so many values in a row."""
    sums, frames = np.append(0, np.cumsum(values, dtype=float)), min(frames, len(values))
    return float((sums[frames:] - sums[:-frames]).max() / frames)
