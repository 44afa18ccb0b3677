"""How large and how good word graphs are."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asr.lattice.graph import Weights, WordGraph
from asr.lattice.oracle import oracle_path
from asr.lattice.paths import best_path, forward_backward


class GraphCounts(NamedTuple):
    words: int  # of the reference, or without one of the best path
    edges: int
    hypotheses: int  # distinct (word, start, end)
    word_ends: int  # distinct (word, end)
    boundaries: int  # distinct times
    log10_paths: float
    errors: int | None  # of the oracle path


def count_graph(
    graph: WordGraph, weights: Weights, reference: Sequence[str] | None = None
) -> GraphCounts:
    word, _, end = graph.hypotheses
    best = graph.spell(best_path(graph, graph.costs(weights)))
    return GraphCounts(
        len(best if reference is None else reference),
        len(graph.word),
        len(word),
        len(np.unique(word * np.int64(graph.frames + 1) + end)),
        len(np.unique(graph.time)),
        0.0 - forward_backward(graph, np.zeros(len(graph.word))).total / math.log(10),
        None if reference is None else oracle_path(graph, reference, weights).errors,
    )


def summarize(counts: Iterable[GraphCounts]) -> dict[str, float | None]:
    """The densities are Wessel's WGD, NGD and BGD; the error rate is a percentage."""
    words, edges, hypotheses, word_ends, boundaries, paths, errors = zip(*counts, strict=True)
    spoken = max(sum(words), 1)
    return {
        "graphs": len(words),
        "words": sum(words),
        "density": sum(edges) / spoken,
        "hypothesis_density": sum(hypotheses) / spoken,
        "node_density": sum(word_ends) / spoken,
        "boundary_density": sum(boundaries) / spoken,
        "median_log10_paths": float(np.median(paths)),
        "graph_error_rate": None if None in errors else 100 * sum(errors) / spoken,
    }
