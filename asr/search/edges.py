"""Aligning the edges of a word graph, each within its own times."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.phones import SILENCE_PHONE
from asr.acoustic.rescoring import Rescorer, cost_changes
from asr.base.errors import InputError
from asr.base.ragged import spread
from asr.base.types import Bools, Floats, Int32s, Ints
from asr.lattice.graph import NO_WORD, WordGraph, keep_edges
from asr.search.phone_graph import PhoneGraph, chain_graph
from asr.search.viterbi import UNALIGNED, StateAlignment, align, aligned_states
from asr.search.vocabulary import Vocabulary


class EdgeAlignment(NamedTuple):
    """The state alignment of some edges of a word graph. Each is a span of a phone graph."""

    span: Ints  # of each edge asked for; edges that differ only in LM history share one
    start: Ints  # by span
    phones: PhoneGraph
    alignment: StateAlignment

    def visits(self, model: Decodable) -> tuple[Ints, Ints, Int32s]:
        """The span, the frame and the tied state of the spans' frames end to end."""
        span, frame = spread(self.start, np.diff(self.alignment.first_frame))
        return span, frame, aligned_states(model.tying, self.phones, self.alignment)

    def state_posteriors(
        self, model: Decodable, edge_weights: Floats
    ) -> tuple[Ints, Int32s, Floats]:
        """The frame, the tied state and the summed weight of the edges, for each of `visits`."""
        span, frame, state = self.visits(model)
        weight = np.bincount(self.span, edge_weights, len(self.start))[span]
        weight *= self.alignment.unit != UNALIGNED
        return frame, state, weight.astype(np.float32)


def pronunciations_of(graph: WordGraph, vocabulary: Vocabulary) -> Ints:
    """The pronunciation of each edge, as numbered in `vocabulary.with_pause`."""
    try:
        words = np.array([vocabulary.index[word] for word in graph.words] + [0])[graph.word]
    except KeyError as error:
        raise InputError(f"the model's vocabulary lacks the word {error}") from None
    spoken = vocabulary.first_variant[words] + graph.variant
    if (spoken >= vocabulary.first_variant[words + 1])[graph.word != NO_WORD].any():
        raise InputError("the graph uses a pronunciation that the model's lexicon lacks")
    return np.where(graph.word == NO_WORD, len(vocabulary.cost), spoken)


def align_edges(
    graph: WordGraph, edges: Ints, features: Floats, model: Decodable, vocabulary: Vocabulary
) -> EdgeAlignment:
    """Align each of the given edges with its own frames, between its neighbours' phones."""
    table, pause = vocabulary.with_pause, len(vocabulary.cost)
    spoken = pronunciations_of(graph, vocabulary)

    # All edges into a node end in the same phone, and all edges out of it begin with one.
    before, after = np.full((2, len(graph.time)), SILENCE_PHONE)
    before[graph.target] = model.phones.across[table.phone[table.first_phone[spoken + 1] - 1]]
    after[graph.source] = model.phones.across[table.phone[table.first_phone[spoken]]]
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
    _fit_short_pauses(alignment, phones, start[first], spoken[first] == pause, features, model)
    return EdgeAlignment(span, start[first], phones, alignment)


def _fit_short_pauses(
    alignment: StateAlignment,
    phones: PhoneGraph,
    start: Ints,
    is_pause: Bools,
    features: Floats,
    model: Decodable,
) -> None:
    """A pause with too few frames to cross its HMM stays in the first state, and pays for that."""
    short = np.flatnonzero(is_pause & np.isinf(alignment.cost))
    if len(short):
        owner, slot = spread(alignment.first_frame[short], np.diff(alignment.first_frame)[short])
        unit = phones.first_unit[short][owner]
        frame = slot + (start - alignment.first_frame[:-1])[short][owner]
        state = np.ascontiguousarray(model.tying(phones.contexts.take(unit))[:, 0])
        cost = model.stay_cost[state] - model.score_pairs(features, frame, state)
        alignment.unit[slot], alignment.cost[short] = unit, np.bincount(owner, cost, len(short))


def rescore_acoustics(
    graph: WordGraph,
    features: Floats,
    model: Decodable,
    vocabulary: Vocabulary,
    rescorer: Rescorer | None = None,
) -> WordGraph | None:
    """Replace the acoustic costs by another model's. Words too short for it are dropped."""
    aligned = align_edges(graph, np.arange(len(graph.word)), features, model, vocabulary)
    cost = aligned.alignment.cost
    if rescorer:  # along the model's alignments
        span, frame, state = aligned.visits(model)
        changes = cost_changes(rescorer, model, features, frame, state)
        cost = cost + np.bincount(span, changes, len(cost))
    acoustic = cost[aligned.span].astype(np.float32)
    return keep_edges(replace(graph, acoustic=acoustic), np.isfinite(acoustic))
