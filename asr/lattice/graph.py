"""The word graph (lattice) that the search makes and that all later steps work on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.types import Bools, Float32s, Floats, Int32s, Ints, Seconds
from asr.lattice.invariants import checked_arrays
from asr.lattice.weights import Weights as Weights

NO_WORD = -1  # on silence, noise and null edges, which the LM does not see


class Spans(NamedTuple):
    """Words, by their numbers in a graph, each over the frames from `start` up to `end`."""

    word: Ints
    start: Ints
    end: Ints


@dataclass(frozen=True, eq=False, repr=False)
class WordGraph:
    """An acyclic graph whose every edge lies on a path from node 0 to the last node.

    Nodes are numbered so that each edge leads to a higher one and times never fall. Edges are
    sorted by source. An edge covers the frames from its source's time up to, but not including,
    its target's. Costs are unscaled negated natural logarithms. Arrays that break these rules
    raise an InputError; `build_graph` takes nodes and edges in any order.
    """

    words: Sequence[str]  # this graph's own word list
    time: Int32s  # [nodes], in frames
    source: Int32s  # [edges]
    target: Int32s  # [edges]
    word: Int32s  # [edges]: an index into `words`, or NO_WORD
    variant: Int32s  # [edges]: which of the word's pronunciations, from 0
    acoustic: Float32s  # [edges]: emissions and HMM transitions
    pronunciation: Float32s  # [edges]: the variant, and pausing or not around it
    language: Float32s  # [edges]; edges into the last node include the sentence end
    frame_step: Seconds = 0.01

    def __post_init__(self) -> None:
        self.__dict__.update(checked_arrays(self.__dict__))

    def __repr__(self) -> str:
        sizes = f"{len(self.time)} nodes, {len(self.word)} edges, {len(self.words)} words"
        return f"<WordGraph of {self.seconds(self.frames):g} s: {sizes}>"

    @cached_property
    def start(self) -> Ints:
        """Each edge's first frame."""
        return self.time[self.source]

    @cached_property
    def end(self) -> Ints:
        """The frame after each edge's last."""
        return self.time[self.target]

    @property
    def frames(self) -> int:
        return int(self.time[-1])

    @cached_property
    def hypothesis_of(self) -> Ints:
        """For each edge, its place in `hypotheses`."""
        length = self.end - self.start
        key = (self.word * np.int64(self.frames + 1) + self.start) * (length.max() + 1) + length
        return np.unique(key, return_inverse=True)[1]

    @cached_property
    def hypotheses(self) -> Spans:
        """The distinct words with their times, whatever their variant and context, sorted."""
        example = np.empty(self.hypothesis_of.max() + 1, int)
        example[self.hypothesis_of] = np.arange(len(self.word))
        return self.spans(example)

    @cached_property
    def first_edge(self) -> Ints:
        """[nodes + 1]: where the edges that leave each node begin."""
        return self.source.searchsorted(np.arange(len(self.time) + 1, dtype=np.int32))

    def seconds(self, frame: int) -> Seconds:
        return round(int(frame) * self.frame_step, 6)

    def spans(self, edges: Ints) -> Spans:
        return Spans(self.word[edges], self.start[edges], self.end[edges])

    def costs(self, weights: Weights) -> Floats:
        """Each edge's whole cost in LM units, as float64."""
        costs = self.acoustic / np.float64(weights.lm_weight)
        costs += self.language
        costs += self.pronunciation
        costs += weights.word_penalty * (self.word != NO_WORD)
        return costs

    def spell(self, edges: Ints) -> list[str]:
        """The words on some edges, without silence."""
        return [self.words[word] for word in self.word[edges].tolist() if word != NO_WORD]


def build_graph(
    words: Sequence[str],
    time: ArrayLike,
    source: ArrayLike,
    target: ArrayLike,
    word: ArrayLike,
    *,
    variant: ArrayLike | None = None,
    acoustic: ArrayLike | None = None,
    pronunciation: ArrayLike | None = None,
    language: ArrayLike | None = None,
    first: int = 0,
    last: int = -1,
    frame_step: Seconds = 0.01,
) -> WordGraph | None:
    """Make a graph from nodes and edges in any order; None if no path joins `first` to `last`.

    Dead ends and unused words are dropped, and absent columns are zero.
    """
    time, source, target, word = (np.asarray(x, np.int32) for x in (time, source, target, word))
    if not len(source):
        return None
    if min(source.min(), target.min()) < 0 or max(source.max(), target.max()) >= len(time):
        raise InputError("an edge names a node that does not exist")
    nodes = np.argsort(time, kind="stable")
    rank = _inverse(nodes)
    if (rank[source] >= rank[target]).any():
        nodes = np.lexsort((node_depths(len(time), source, target), time))
        rank = _inverse(nodes)
        if (rank[source] >= rank[target]).any():
            raise InputError("an edge ends before it starts")
    source, target = rank[source], rank[target]
    edges = np.argsort(source, kind="stable")

    def column(values: ArrayLike | None, dtype: type) -> Floats:
        return np.zeros(len(edges), dtype) if values is None else np.asarray(values, dtype)[edges]

    untrimmed = unchecked_graph(
        words,
        time[nodes],
        source[edges],
        target[edges],
        word[edges],
        column(variant, np.int32),
        column(acoustic, np.float32),
        column(pronunciation, np.float32),
        column(language, np.float32),
        frame_step,
    )
    return _trim(untrimmed, np.ones(len(edges), bool), int(rank[first]), int(rank[last]))


def keep_edges(graph: WordGraph, keep: Bools) -> WordGraph | None:
    """The paths that use only the marked edges, or None if there are none."""
    return _trim(graph, keep.copy(), 0, len(graph.time) - 1)


def concatenate(graphs: Sequence[WordGraph]) -> WordGraph:
    """One graph that runs through each in turn, with their edges in order."""
    numbers: dict[str, int] = {}
    nodes = np.cumsum([0] + [len(graph.time) - 1 for graph in graphs], dtype=np.int32)
    frames = np.cumsum([0] + [graph.frames for graph in graphs], dtype=np.int32)
    parts = []
    for graph, node, frame in zip(graphs, nodes, frames, strict=False):
        names = [numbers.setdefault(word, len(numbers)) for word in graph.words]
        word = np.array([*names, NO_WORD], np.int32)[graph.word]
        moved = graph.time[1:] + frame, graph.source + node, graph.target + node, word
        parts.append((*moved, graph.variant, graph.acoustic, graph.pronunciation, graph.language))
    time, *columns = map(np.concatenate, zip(*parts, strict=True))
    time = np.append(graphs[0].time[0], time)
    return unchecked_graph(list(numbers), time, *columns, graphs[0].frame_step)


def pause_graph(frames: int, frame_step: Seconds = 0.01) -> WordGraph:
    """A graph of one free edge with no word, to `concatenate` between those of two segments."""
    graph = build_graph([], [0, frames], [0], [1], [NO_WORD], frame_step=frame_step)
    assert graph is not None
    return graph


def node_depths(nodes: int, source: Ints, target: Ints) -> Ints:
    """The most edges on a path into each node, for int32 edges in any order."""
    order = np.argsort(source, kind="stable")
    waiting = np.bincount(target, minlength=nodes)
    depth = np.zeros(nodes, np.int32)
    first_edge = np.searchsorted(source[order], np.arange(nodes + 1))
    _deepen(first_edge, target[order], waiting, np.empty(nodes, np.int32), depth)
    if waiting.any():
        raise InputError("the graph has a cycle")
    return depth


def check_arguments(graph: WordGraph, weights: Weights) -> None:
    """Raise an InputError unless a public function was given a graph and weights."""
    if not isinstance(graph, WordGraph):
        hint = "; `read_lattices` gives it as `.graph`" if hasattr(graph, "graph") else ""
        raise InputError(f"expected a WordGraph, not {type(graph).__name__}{hint}")
    if graph.word.max() >= len(graph.words):
        raise InputError("not a word graph: an edge names a word that is not in `words`")
    if not isinstance(weights, Weights):
        raise InputError(f"expected Weights, not {type(weights).__name__}")


def unchecked_graph(*values: Any) -> WordGraph:
    """A graph from fields that are right by construction, or that `keep_edges` is yet to trim."""
    graph = object.__new__(WordGraph)
    graph.__dict__.update(zip(WordGraph.__dataclass_fields__, values, strict=True))
    return graph


def _inverse(order: Ints) -> Ints:
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank


def _trim(graph: WordGraph, keep: Bools, first: int, last: int) -> WordGraph | None:
    reach = np.zeros(len(graph.time), np.uint8)
    _drop_dead_ends(graph.source, graph.target, first, last, keep, reach)
    edges = np.flatnonzero(keep)
    if not len(edges):
        return None
    alive = reach == _ON_A_PATH
    number = np.cumsum(alive, dtype=np.int32) - 1
    word = graph.word[edges]
    used = np.zeros(len(graph.words) + 1, bool)  # the spare last place is NO_WORD's
    used[word] = True
    kept_words = np.flatnonzero(used[:-1])
    renamed = np.empty(len(used), np.int32)
    renamed[kept_words], renamed[NO_WORD] = np.arange(len(kept_words)), NO_WORD
    return unchecked_graph(
        [graph.words[old] for old in kept_words.tolist()],
        graph.time[alive],
        number[graph.source[edges]],
        number[graph.target[edges]],
        renamed[word],
        graph.variant[edges],
        graph.acoustic[edges],
        graph.pronunciation[edges],
        graph.language[edges],
        graph.frame_step,
    )


_REACHED, _ON_A_PATH = 1, 2


@leaf_kernel
def _drop_dead_ends(
    source: Ints, target: Ints, first: int, last: int, keep: Bools, reach: Ints
) -> None:
    reach[first] = _REACHED
    for edge in range(len(source)):
        keep[edge] = keep[edge] and reach[source[edge]] == _REACHED
        if keep[edge]:
            reach[target[edge]] = _REACHED
    reach[last] = _ON_A_PATH
    for edge in range(len(source) - 1, -1, -1):
        keep[edge] = keep[edge] and reach[target[edge]] == _ON_A_PATH
        if keep[edge]:
            reach[source[edge]] = _ON_A_PATH


@leaf_kernel
def _deepen(first_edge: Ints, target: Ints, waiting: Ints, ready: Ints, depth: Ints) -> None:
    """Kahn's algorithm. Nodes on or after a cycle are left waiting."""
    count = 0
    for node in range(len(depth)):
        if waiting[node] == 0:
            ready[count] = node
            count += 1
    while count:
        count -= 1
        node = ready[count]
        for edge in range(first_edge[node], first_edge[node + 1]):
            after = target[edge]
            depth[after] = max(depth[after], depth[node] + 1)
            waiting[after] -= 1
            if waiting[after] == 0:
                ready[count] = after
                count += 1
