"""Cutting a long graph where all its paths meet, and making a graph of chosen paths."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from asr.base.types import Floats, Ints, Seconds
from asr.lattice.graph import NO_WORD, Weights, WordGraph, build_graph, unchecked_graph
from asr.lattice.paths import best_path


def split_graph(graph: WordGraph, weights: Weights, longest: Seconds) -> list[WordGraph]:
    """Pieces of at most `longest` where that is possible, cut at the longest pauses.

    They keep the graph's words and times, and their edges in turn are the graph's edges.
    """
    most, last = longest / graph.frame_step, len(graph.time) - 1
    if graph.time[-1] - graph.time[0] <= most:
        return [graph]
    reached = np.maximum.accumulate(graph.target)[graph.first_edge[1:-2] - 1]
    meetings = np.flatnonzero(reached == np.arange(1, last)) + 1
    pause = _pauses(graph, weights)
    cuts, pending = [0, last], [(0, last)]
    while pending:
        first, end = pending.pop()
        inside = meetings[meetings.searchsorted(first, "right") : meetings.searchsorted(end)]
        if graph.time[end] - graph.time[first] > most and len(inside):
            off_centre = abs(2 * graph.time[inside] - graph.time[first] - graph.time[end])
            cuts.append(cut := int(inside[np.lexsort((off_centre, -pause[inside]))[0]]))
            pending += [(first, cut), (cut, end)]
    return [_between(graph, *bounds) for bounds in pairwise(sorted(cuts))]


def _pauses(graph: WordGraph, weights: Weights) -> Ints:
    """For each node of the best path, the frames between the words before and after it."""
    path = best_path(graph, graph.costs(weights))
    spoken, pause = path[graph.word[path] != NO_WORD], np.zeros(len(graph.time), int)
    gaps = np.concatenate([[0], graph.start[spoken[1:]] - graph.end[spoken[:-1]], [0]])
    pause[graph.target[path]] = gaps[spoken.searchsorted(path, "right")]
    return pause


def _between(graph: WordGraph, first: int, last: int) -> WordGraph:
    edges = slice(graph.first_edge[first], graph.first_edge[last])
    nodes = (column[edges] - np.int32(first) for column in (graph.source, graph.target))
    rest = graph.word, graph.variant, graph.acoustic, graph.pronunciation, graph.language
    columns = graph.time[first : last + 1], *nodes, *(column[edges] for column in rest)
    return unchecked_graph(graph.words, *columns, graph.frame_step)


def graph_of_paths(graph: WordGraph, paths: Sequence[Ints], language: Floats) -> WordGraph:
    """A graph of just these paths, which meet only at their ends. Each crosses one piece.

    `language` is the new LM cost of each path. Its change is spread over the path's edges.
    """
    edges, lengths = np.concatenate(paths), np.array([len(path) for path in paths])
    ends = lengths.cumsum()
    source = len(graph.time) + np.arange(len(edges))
    target = source + 1
    source[ends - lengths] = graph.source[edges[ends - lengths]]
    target[ends - 1] = graph.target[edges[ends - 1]]
    change = language - np.add.reduceat(graph.language[edges].astype(float), ends - lengths)
    chosen = build_graph(
        graph.words,
        np.append(graph.time, graph.start[edges]),
        source,
        target,
        graph.word[edges],
        variant=graph.variant[edges],
        acoustic=graph.acoustic[edges],
        pronunciation=graph.pronunciation[edges],
        language=graph.language[edges] + np.repeat(change / lengths, lengths),
        last=len(graph.time) - 1,
        frame_step=graph.frame_step,
    )
    assert chosen is not None
    return chosen
