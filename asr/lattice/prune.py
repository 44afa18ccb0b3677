"""Forward-backward pruning. The best path always stays."""

import numpy as np

from asr.base.types import Cost, Floats
from asr.lattice.graph import NO_WORD, Weights, WordGraph, keep_edges
from asr.lattice.paths import best_path, forward_backward

ROUNDING = 1e-6  # sums along one path differ by less than this with the order of adding


def prune(graph: WordGraph, weights: Weights, beam: Cost) -> WordGraph:
    """Keep the edges on paths within `beam` of the best, in LM units."""
    return _within(graph, _excess(graph, weights), beam)


def prune_to_density(graph: WordGraph, weights: Weights, density: float) -> WordGraph:
    """Keep at most `density` word edges for each word of the best path."""
    excess = _excess(graph, weights)
    ranked = np.sort(excess[graph.word != NO_WORD])
    allowed = int(density * max(1, len(graph.spell(best_path(graph, graph.costs(weights))))))
    if allowed >= len(ranked):
        return graph
    return _within(graph, excess, ranked[allowed] - 2 * ROUNDING)


def _excess(graph: WordGraph, weights: Weights) -> Floats:
    costs = graph.costs(weights)
    return forward_backward(graph, costs, best_only=True).excess(graph, costs)


def _within(graph: WordGraph, excess: Floats, beam: Cost) -> WordGraph:
    return keep_edges(graph, excess <= max(beam, 0.0) + ROUNDING) or graph
