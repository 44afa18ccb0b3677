"""Removing silence edges that would count one pause twice (Wessel, section 4.2.2.3)."""

from collections import defaultdict

import numpy as np

from asr.lattice.graph import NO_WORD, WordGraph, keep_edges


def drop_redundant_silence(graph: WordGraph) -> WordGraph:
    """Remove each silence that a chain of shorter ones bridges. Our own search makes none."""
    edges = np.flatnonzero((graph.word == NO_WORD) & (graph.start < graph.end))
    source, target = graph.source[edges], graph.target[edges]
    if not np.isin(target, source).any():
        return graph
    # Sets of nodes are integers: bit n stands for the node n places further on.
    window = (2 << int((target - source).max())) - 1
    direct: dict[int, int] = defaultdict(int)
    chained: dict[int, int] = defaultdict(int)
    pairs = list(zip(source.tolist(), target.tolist(), strict=True))
    for here, there in reversed(pairs):
        direct[here] |= 1 << (there - here)
        chained[here] |= (direct[there] | chained[there]) << (there - here) & window
    keep = np.ones(len(graph.word), bool)
    keep[edges] = [not chained[here] >> (there - here) & 1 for here, there in pairs]
    return keep_edges(graph, keep) or graph
