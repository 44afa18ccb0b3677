"""The word graph reduction of Gauvain, Lamel and Adda-Decker: smaller, and more general."""

import numpy as np

from asr.base.types import Floats, Ints
from asr.lattice.graph import NO_WORD, Weights, WordGraph, build_graph
from asr.lattice.paths import best_path


def reduce_graph(graph: WordGraph, weights: Weights, frames: int = 3) -> WordGraph:
    """Merge nodes within `frames` consecutive frames, then nodes with equal edges in or out.

    Every sentence stays and new ones appear. LM histories are lost, so apply an LM afterwards.
    """
    # The best path's cost up to each time prices the frames that a moved edge gains or loses.
    path = best_path(graph, graph.costs(weights))
    pace = graph.end[path], graph.acoustic[path].cumsum(dtype=np.float64)
    spent = np.interp(np.arange(graph.frames + 1), np.append(0, pace[0]), np.append(0, pace[1]))
    graph = _merge(graph, _near_in_time(graph, frames), weights, spent)
    while True:
        size = len(graph.time)
        for outgoing in (True, False):
            graph = _merge(graph, _similar(graph, outgoing), weights, spent)
        if len(graph.time) == size:
            return graph


def _near_in_time(graph: WordGraph, frames: int) -> Ints:
    """For each node, the node that it merges into. Every word keeps some length."""
    latest_source = np.full(len(graph.time), -1)
    spoken = graph.word != NO_WORD
    np.maximum.at(latest_source, graph.target[spoken], graph.source[spoken])
    time, leaders = graph.time.tolist(), [0]
    for node in range(1, len(time) - 1):
        leader = leaders[-1]
        joins = time[node] < time[leader] + frames and latest_source[node] < leader
        leaders.append(leader if joins else node)
    return np.array([*leaders, len(time) - 1])


def _similar(graph: WordGraph, outgoing: bool) -> Ints:
    """Group nodes by their edges. The latest or the earliest stands for them, so times hold."""
    own, far = (graph.source, graph.target) if outgoing else (graph.target, graph.source)
    edges: list[set[tuple[int, int]]] = [set() for _ in graph.time]
    for node, word, other in zip(own.tolist(), graph.word.tolist(), far.tolist(), strict=True):
        edges[node].add((word, other))
    keys = list(map(frozenset, edges))
    order = range(len(keys)) if outgoing else reversed(range(len(keys)))
    leader = {keys[node]: node for node in order}
    return np.array([leader[key] for key in keys])


def _merge(graph: WordGraph, leader: Ints, weights: Weights, spent: Floats) -> WordGraph:
    """Move edges to their nodes' leaders, and keep the cheapest of each word between two."""
    source, target = leader[graph.source], leader[graph.target]
    gained = spent[graph.time[leader]] - spent[graph.time]
    added = gained[graph.target] - gained[graph.source]
    costs = graph.costs(weights) + added / weights.lm_weight
    order = np.lexsort((costs, graph.word, target, source))
    is_cheapest = np.diff([source[order], target[order], graph.word[order]], prepend=-2).any(axis=0)
    edges = order[is_cheapest & (source[order] != target[order])]
    merged = build_graph(
        graph.words,
        graph.time,
        source[edges],
        target[edges],
        graph.word[edges],
        variant=graph.variant[edges],
        acoustic=(graph.acoustic + added)[edges],
        pronunciation=graph.pronunciation[edges],
        language=graph.language[edges],
        frame_step=graph.frame_step,
    )
    return merged or graph
