"""The path of a graph that is closest to what was said."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.types import Ints
from asr.evaluate.alignment import align_words
from asr.lattice.graph import NO_WORD, Weights, WordGraph
from asr.lattice.paths import best_path
from asr.lattice.plain import plain_graph

_BAND = 256  # reference words that a node may meet: it keeps long recordings linear
_FAR = 1 << 29
_ABSENT = -2


class Oracle(NamedTuple):
    errors: int  # substitutions, deletions and insertions, at 1 each
    words: list[str]


def oracle_path(graph: WordGraph, reference: Sequence[str], weights: Weights) -> Oracle:
    """`reference` holds plain words. The weights only place the band in a long reference."""
    graph = plain_graph(graph)
    numbers = {word: number for number, word in enumerate(graph.words)}
    said = np.array([*(numbers.get(word, _ABSENT) for word in reference), _ABSENT], np.int32)
    low = np.zeros(len(graph.time), int)
    if len(said) > _BAND:
        low = (_positions(graph, reference, weights) - _BAND // 2).clip(0, len(said) - _BAND)
        low[0], low[-1] = 0, len(said) - _BAND
    errors = np.full((len(low), min(len(said), _BAND)), _FAR, np.int32)
    errors[-1] = np.arange(errors.shape[1])[::-1]
    path = np.empty(len(low), int)
    length = _solve(graph.first_edge, graph.target, graph.word, said, low, errors, path)
    return Oracle(int(errors[0, 0]), graph.spell(path[:length]))


def _positions(graph: WordGraph, reference: Sequence[str], weights: Weights) -> Ints:
    """How many reference words the best path has used up by each node's time."""
    path = best_path(graph, graph.costs(weights))
    path = path[graph.word[path] != NO_WORD]
    partners = align_words(reference, graph.spell(path)).hypothesis_partners
    used = np.maximum.accumulate([0, *(partner or 0 for partner in partners)])
    return used[graph.end[path].searchsorted(graph.time, side="right")]


@leaf_kernel
def _solve(
    first_edge: Ints, target: Ints, word: Ints, said: Ints, low: Ints, errors: Ints, path: Ints
) -> int:
    """errors[node, c] becomes the fewest still to come once low[node] + c words are used up."""
    last, width = len(low) - 1, errors.shape[1]
    for node in range(last - 1, -1, -1):
        best = _FAR
        for column in range(width - 1, -1, -1):
            best += 1  # a deletion
            for edge in range(first_edge[node], first_edge[node + 1]):
                way = _cross(edge, low[node] + column, target, word, said, low, errors)
                best = min(best, way[0])
            errors[node, column] = best
    node, used, length = 0, 0, 0
    while node != last:
        used = max(used, low[node])
        for edge in range(first_edge[node], first_edge[node + 1]):
            cost, after = _cross(edge, used, target, word, said, low, errors)
            if cost == errors[node, used - low[node]]:
                path[length], node, used = edge, target[edge], after
                length += 1
                break
        else:
            used += 1
    return length


@leaf_kernel
def _cross(
    edge: int, used: int, target: Ints, word: Ints, said: Ints, low: Ints, errors: Ints
) -> tuple[int, int]:
    """The fewest errors by way of an edge, and the reference words used up after it."""
    node = target[edge]
    column = used - low[node]
    inserted = errors[node, max(column, 0)] + max(-column, 0) + (word[edge] != NO_WORD)
    if word[edge] != NO_WORD and column + 1 < errors.shape[1]:
        paired = errors[node, max(column + 1, 0)] + max(-column - 1, 0) + (word[edge] != said[used])
        if paired <= inserted:
            return paired, used + 1
    return inserted, used
