"""Confusion networks, by the alignment of Xu, Povey, Mangu and Zhu's minimum Bayes risk decoding.

All paths are aligned at once to a pivot sentence, whose words have an empty slot on each side.
The best word of each slot makes the next pivot. A node meets only the slots near its own time,
so the work is linear in the graph.
"""

from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.ragged import sum_by
from asr.base.types import Floats, Ints, Seconds
from asr.lattice.graph import NO_WORD, WordGraph
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors

_REACH = 5  # slots on each side of a node's own
_MOST_ROUNDS = 4
_NEGLIGIBLE = 1e-6
_PREFER_SLOT = 1e-4  # makes a word take a free slot, where it is counted, rather than none
_MATCH, _INSERT, _DELETE = 0, 1, 2


class Rival(NamedTuple):
    word: str
    start: Seconds
    end: Seconds
    posterior: float


class ConfusionNetwork(NamedTuple):
    """Rival words, sorted by slot and then best first. What a slot lacks of 1 is 'no word'."""

    slot: Ints
    edge: Ints  # the word's weightiest edge in the slot, which gives its text and times
    posterior: Floats

    def __repr__(self) -> str:
        return f"<ConfusionNetwork of {len(self.edge)} words in {len(np.unique(self.slot))} slots>"

    def winners(self) -> Ints:
        """The entries that lead their slots and beat 'no word'."""
        first = np.flatnonzero(np.diff(self.slot, prepend=-1))
        empty = 1.0 - np.bincount(self.slot, self.posterior)[self.slot[first]]
        return first[self.posterior[first] > empty]

    def slots(self, graph: WordGraph, least: float = 0.0) -> list[list[Rival]]:
        """The entries with a posterior of at least `least`, slot by slot."""
        slots: dict[int, list[Rival]] = {}
        for slot, edge, posterior in zip(*(column.tolist() for column in self), strict=True):
            if posterior >= least:
                start, end = (graph.seconds(x[edge]) for x in (graph.start, graph.end))
                rival = Rival(graph.words[graph.word[edge]], start, end, min(posterior, 1.0))
                slots.setdefault(slot, []).append(rival)
        return list(slots.values())


def confusion_network(posteriors: Posteriors) -> ConfusionNetwork:
    """Arrange a graph's words in consecutive slots of rivals, each with its posterior."""
    if not isinstance(posteriors, Posteriors):
        raise InputError(f"expected Posteriors(graph, weights), not {type(posteriors).__name__}")
    graph = posteriors.graph
    path = best_path(graph, posteriors.costs)
    pivot = path[graph.word[path] != NO_WORD]
    for _ in range(_MOST_ROUNDS):
        network = _align_to(posteriors, pivot)
        previous, pivot = pivot, network.edge[network.winners()]
        if np.array_equal(graph.word[previous], graph.word[pivot]):
            break
    return network


class _Edges(NamedTuple):
    source: Ints
    target: Ints
    word: Ints
    share: Floats  # of the probability that arrives at the target


class _Band(NamedTuple):
    """Column c of a node's row stands for `low[node] + c` slots used up."""

    slots: Ints  # the pivot's words, from 1
    low: Ints
    distance: Floats  # the expected edit distance of the paths into a node
    flow: Floats  # the probability that the alignment passes here


def _align_to(posteriors: Posteriors, pivot: Ints) -> ConfusionNetwork:
    graph, forward = posteriors.graph, posteriors.sweeps.forward
    slots = np.full(2 * len(pivot) + 2, NO_WORD, np.int32)
    slots[2::2] = graph.word[pivot]
    width = min(2 * _REACH + 1, len(slots))
    middles = np.sort(graph.start[pivot] + graph.end[pivot]) // 2
    low = (2 * middles.searchsorted(graph.time) - _REACH).clip(0, len(slots) - width)
    low[0], low[-1] = 0, len(slots) - width
    band = _Band(slots, low, np.zeros((len(low), width)), np.zeros((len(low), width)))
    band.distance[0], band.flow[-1, -1] = np.arange(width) // 2, 1.0
    share = np.exp(forward[graph.target] - forward[graph.source] - posteriors.costs)
    room = int((low[graph.target] - low[graph.source]).sum()) + width * len(share)
    slot, edge, mass = np.empty(room, int), np.empty(room, int), np.empty(room)
    edges = _Edges(graph.source, graph.target, graph.word, share)
    scratch = np.empty(len(slots)), np.empty(len(slots), np.int8)
    count = _align(edges, band, *scratch, slot, edge, mass)
    slot, edge, mass = slot[:count], edge[:count], mass[:count]

    _, entry = np.unique(slot * len(graph.words) + graph.word[edge], return_inverse=True)
    posterior = sum_by(entry, mass)
    greatest, chosen = np.zeros(len(posterior)), np.empty(len(posterior), int)
    np.maximum.at(greatest, entry, mass)
    weightiest = np.flatnonzero(mass == greatest[entry])
    chosen[entry[weightiest]] = weightiest
    order = np.lexsort((-posterior, slot[chosen]))
    return ConfusionNetwork(slot[chosen[order]], edge[chosen[order]], posterior[order])


@leaf_kernel
def _align(
    edges: _Edges, band: _Band, row: Floats, moves: Ints, slot: Ints, edge_of: Ints, mass: Floats
) -> int:
    """List how much of each word edge falls in each slot. Returns the length of the list."""
    width, count = band.flow.shape[1], 0
    for edge in range(len(edges.word)):
        _extend(edges, band, edge, row, moves)
        target = edges.target[edge]
        for column in range(width):
            band.distance[target, column] += edges.share[edge] * row[band.low[target] + column]
    for edge in range(len(edges.word) - 1, -1, -1):
        _extend(edges, band, edge, row, moves)
        source, target = edges.source[edge], edges.target[edge]
        flow = 0.0
        for used in range(band.low[target] + width - 1, band.low[source] - 1, -1):
            if used >= band.low[target]:
                flow += edges.share[edge] * band.flow[target, used - band.low[target]]
            if moves[used] == _DELETE:
                continue
            matched = moves[used] == _MATCH
            band.flow[source, used - band.low[source] - matched] += flow
            if matched and edges.word[edge] != NO_WORD and flow > _NEGLIGIBLE:
                slot[count], edge_of[count], mass[count] = used, edge, flow
                count += 1
            flow = 0.0
    return count


@leaf_kernel
def _extend(edges: _Edges, band: _Band, edge: int, row: Floats, moves: Ints) -> None:
    """One row of the Levenshtein table: from the edge's source, over its word."""
    source, word, width = edges.source[edge], edges.word[edge], band.flow.shape[1]
    insertion = 0.0 if word == NO_WORD else 1.0 + _PREFER_SLOT
    low = band.low[source]
    row[low], moves[low] = band.distance[source, 0] + insertion, _INSERT
    for used in range(low + 1, band.low[edges.target[edge]] + width):
        column = used - low
        best, move = row[used - 1] + (band.slots[used] != NO_WORD), _DELETE
        if column <= width and word != NO_WORD:
            cost = band.distance[source, column - 1] + (band.slots[used] != word)
            if cost <= best:
                best, move = cost, _MATCH
        if column < width and band.distance[source, column] + insertion < best:
            best, move = band.distance[source, column] + insertion, _INSERT
        row[used], moves[used] = best, move
