"""Aligning the edges of a word graph, each within its own times."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import SILENCE_PHONE
from asr.acoustic.sgmm_rescoring import SgmmRescorer
from asr.acoustic.statistics import Frames
from asr.base.errors import InputError
from asr.base.ragged import spread
from asr.base.types import Floats, Ints
from asr.lattice.graph import NO_WORD, WordGraph, keep_edges
from asr.search.phone_graph import PhoneGraph, chain_graph
from asr.search.viterbi import UNALIGNED, StateAlignment, align, aligned_states
from asr.search.vocabulary import Vocabulary


class EdgeAlignment(NamedTuple):
    span: Ints  # of each edge asked for; edges that differ only in LM history share one
    start: Ints  # by span
    phones: PhoneGraph
    alignment: StateAlignment

    def visits(self, model: AcousticModel) -> tuple[Ints, Ints, Ints]:
        """The span, the frame and the tied state of the spans' frames end to end."""
        span, frame = spread(self.start, np.diff(self.alignment.first_frame))
        return span, frame, aligned_states(model.tying, self.phones, self.alignment)

    def frames(self, model: AcousticModel, features: Floats, edge_weights: Floats) -> Frames:
        """The spans' frames end to end, weighted by their edges."""
        span, frame, state = self.visits(model)
        weight = np.bincount(self.span, edge_weights, len(self.start))[span]
        weight *= self.alignment.unit != UNALIGNED
        return Frames(features[frame], state, weight.astype(np.float32))


def pronunciations_of(graph: WordGraph, vocabulary: Vocabulary) -> Ints:
    """Of each edge, as numbered in `vocabulary.with_pause`."""
    try:
        words = np.array([vocabulary.index[word] for word in graph.words] + [0])[graph.word]
    except KeyError as error:
        raise InputError(f"the model's vocabulary lacks the word {error}") from None
    spoken = vocabulary.first_variant[words] + graph.variant
    if (spoken >= vocabulary.first_variant[words + 1])[graph.word != NO_WORD].any():
        raise InputError("the graph uses a pronunciation that the model's lexicon lacks")
    return np.where(graph.word == NO_WORD, len(vocabulary.cost), spoken)


def align_edges(
    graph: WordGraph, edges: Ints, features: Floats, model: AcousticModel, vocabulary: Vocabulary
) -> EdgeAlignment:
    table, pause = vocabulary.with_pause, len(vocabulary.cost)
    spoken = pronunciations_of(graph, vocabulary)

    # All edges into a node end in the same phone, and all edges out of it begin with one.
    before, after = np.full((2, len(graph.time)), SILENCE_PHONE)
    before[graph.target] = model.phones.base[table.phone[table.first_phone[spoken + 1] - 1]]
    after[graph.source] = model.phones.base[table.phone[table.first_phone[spoken]]]
    spoken, start, end = spoken[edges], graph.start[edges], graph.end[edges]
    left, right = before[graph.source[edges]], after[graph.target[edges]]
    left[spoken == pause] = right[spoken == pause] = SILENCE_PHONE

    columns = np.stack([right, left, end, spoken, start])
    order = np.lexsort(columns)
    opens = np.diff(columns[:, order], prepend=-1).any(axis=0)
    span = np.empty(len(edges), np.int32)
    span[order], first = np.cumsum(opens) - 1, order[opens]
    phones = chain_graph(table, spoken[first], left[first], right[first])
    alignment = align(model, phones, features, start[first], end[first])
    return EdgeAlignment(span, start[first], phones, alignment)


def rescore_acoustics(
    graph: WordGraph,
    features: Floats,
    model: AcousticModel,
    vocabulary: Vocabulary,
    second: SgmmRescorer | None = None,
) -> WordGraph | None:
    """Replace the acoustic costs by another model's. Edges too short for it are dropped."""
    aligned = align_edges(graph, np.arange(len(graph.word)), features, model, vocabulary)
    cost = aligned.alignment.cost
    if second:  # along the first model's alignments
        span, frame, state = aligned.visits(model)
        changes = second.cost_changes(model.mixtures, features, frame, state)
        cost = cost + np.bincount(span, changes, len(cost))
    cost = cost[aligned.span].astype(np.float32)
    cost[np.isinf(cost) & (graph.word == NO_WORD)] = 0  # a null edge
    return keep_edges(replace(graph, acoustic=cost), np.isfinite(cost))
