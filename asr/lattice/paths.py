"""Forward-backward and the best path, over any float64 edge costs."""

import math
from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.types import Cost, Floats, Ints
from asr.lattice.graph import WordGraph

_NEGLIGIBLE = 37.0  # exp(-37) is below float64's resolution


class Sweeps(NamedTuple):
    forward: Floats  # [nodes]: the cost of getting there
    backward: Floats  # [nodes]: the cost of finishing from there

    @property
    def total(self) -> Cost:
        return float(self.forward[-1])

    def excess(self, graph: WordGraph, costs: Floats) -> Floats:
        """How much more the paths through each edge cost than the total."""
        return self.forward[graph.source] + costs + self.backward[graph.target] - self.total


def forward_backward(graph: WordGraph, costs: Floats, *, best_only: bool = False) -> Sweeps:
    """Sum the probabilities of paths, Wessel's (4.24)-(4.30), or take only the best."""
    forward, backward = np.full((2, len(graph.time)), np.inf)
    forward[0] = backward[-1] = 0.0
    _sweep(graph.source, graph.target, costs, best_only, forward, backward)
    return Sweeps(forward, backward)


def best_path(graph: WordGraph, costs: Floats) -> Ints:
    """The edges of the cheapest path, in order."""
    nodes = len(graph.time)
    path = np.empty(nodes, np.int64)
    length = _trace(graph.source, graph.target, costs, np.zeros(nodes), path)
    return path[:length]


@leaf_kernel
def _either(one: Cost, other: Cost, best_only: bool) -> Cost:
    low, high = min(one, other), max(one, other)
    if best_only or not high < low + _NEGLIGIBLE:
        return low
    return low - math.log(1.0 + math.exp(low - high))


@leaf_kernel
def _sweep(
    source: Ints, target: Ints, costs: Floats, best_only: bool, forward: Floats, backward: Floats
) -> None:
    for edge in range(len(costs)):
        cost = forward[source[edge]] + costs[edge]
        forward[target[edge]] = _either(forward[target[edge]], cost, best_only)
        mirror = len(costs) - 1 - edge
        cost = backward[target[mirror]] + costs[mirror]
        backward[source[mirror]] = _either(backward[source[mirror]], cost, best_only)


@leaf_kernel
def _trace(source: Ints, target: Ints, costs: Floats, remaining: Floats, path: Ints) -> int:
    """`path` holds each node's best edge until the path itself, which trails them, replaces it."""
    node = -1
    for edge in range(len(costs) - 1, -1, -1):
        cost = costs[edge] + remaining[target[edge]]
        if source[edge] != node or cost <= remaining[node]:
            node = source[edge]
            remaining[node], path[node] = cost, edge
    length = 0
    while node != len(remaining) - 1:
        path[length] = path[node]
        node = target[path[length]]
        length += 1
    return length
