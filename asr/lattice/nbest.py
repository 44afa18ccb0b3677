"""The best sentences of a graph, each with different words."""

import heapq
from itertools import count
from numbers import Integral
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Cost, Ints
from asr.lattice.graph import NO_WORD, Weights, WordGraph, check_arguments
from asr.lattice.paths import forward_backward


class Sentence(NamedTuple):
    words: list[str]
    cost: Cost  # of its best path, in LM units
    edges: Ints  # that path

    def __repr__(self) -> str:
        return f"<Sentence {' '.join(self.words)!r}, cost {self.cost:.2f}>"


def n_best(graph: WordGraph, weights: Weights, n: int) -> list[Sentence]:
    """Up to `n` sentences with different words, the cheapest first."""
    check_arguments(graph, weights)
    if not isinstance(n, Integral) or n < 1:
        raise InputError(f"the number of sentences must be a whole number from 1, not {n!r}")
    # A path follows the best edges after its last detour, so only detours are queued.
    costs = graph.costs(weights)
    remaining = forward_backward(graph, costs, best_only=True).backward
    detours = costs + remaining[graph.target] - remaining[graph.source]
    order = np.lexsort((detours, graph.source))
    detour, target, word = (x[order].tolist() for x in (detours, graph.target, graph.word))
    first_edge, last = graph.first_edge.tolist(), len(graph.time) - 1

    prefixes: dict[tuple[int, int], int] = {}  # (prefix, next word) -> prefix; 0 is the empty one
    seen: set[tuple[int, int]] = set()  # (node, prefix): a later arrival can add no sentence
    steps: list[tuple[int, int]] = []  # (the step before, edge)
    ticket = count()
    queue = [(float(remaining[0]), 0, 0, 0, 0, -1)]
    sentences: list[Sentence] = []
    while queue and len(sentences) < n:
        cost, _, node, edge, prefix, step = heapq.heappop(queue)
        while True:
            if edge + 1 < first_edge[node + 1]:
                worse = cost + detour[edge + 1] - detour[edge]
                heapq.heappush(queue, (worse, next(ticket), node, edge + 1, prefix, step))
            if word[edge] != NO_WORD:
                prefix = prefixes.setdefault((prefix, word[edge]), len(prefixes) + 1)
            node = target[edge]
            if (node, prefix) in seen:
                break
            seen.add((node, prefix))
            steps.append((step, edge))
            step, edge = len(steps) - 1, first_edge[node]
            if node == last:
                edges = order[_unwind(steps)]
                sentences.append(Sentence(graph.spell(edges), cost, edges))
                break
    return sentences


def _unwind(steps: list[tuple[int, int]]) -> list[int]:
    step, edges = len(steps) - 1, []
    while step >= 0:
        step, edge = steps[step]
        edges.append(edge)
    return edges[::-1]
