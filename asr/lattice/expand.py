"""Splitting a graph's nodes by LM state, in one pruned pass from left to right.

A copy is a node of the new graph: an old node with one LM state. An arc is an edge of it.
"""

from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.scalars import i64
from asr.base.types import Cost, Floats, Ints
from asr.lattice.graph import NO_WORD, Weights, WordGraph, keep_edges, unchecked_graph
from asr.lattice.paths import forward_backward
from asr.lm.automaton import NO_STATE, SENTENCE_END, Automaton, first_at_least, step

_NONE = -1
_CACHE_SIZE = 4096
_MOST_ARCS = 50_000_000
_UNIGRAM_SHARE = 0.8  # with its history, a word costs about this much of its unigram


class _Old(NamedTuple):
    first_edge: Ints  # [nodes + 1]
    target: Ints
    word: Ints  # in the LM's numbers
    cost: Floats  # without the LM
    cost_to_go: Floats  # [edges]: the estimated cost of the edge and the best way on from it
    remaining: Floats  # [nodes]: the estimated cost of the best way on
    estimate: Floats  # [nodes]: of the best whole path, by the arcs made so far
    newest_arc: Ints  # [nodes]: heads the list of the arcs into it


class _ExpandedArcs(NamedTuple):
    source: Ints
    target: Ints  # _NONE until its node is split, and for good if it is pruned
    edge: Ints
    state: Ints  # after the word
    older: Ints  # the next in its node's list
    language: Floats
    forward: Floats


class _Copies(NamedTuple):
    node: Ints
    state: Ints
    forward: Floats


class _Histories(NamedTuple):
    """The LM states that have arrived at the current node."""

    state: Ints
    copy: Ints
    backoff: Floats


class _Cache(NamedTuple):
    """LM steps, which recur because a word has edges at many neighbouring times."""

    key: Ints
    state: Ints
    cost: Floats


def expand(
    graph: WordGraph, lm: Automaton, lm_word: Ints, weights: Weights, beam: Cost
) -> WordGraph | None:
    """The graph with the LM's costs, less the paths that look `beam` worse than the best."""
    nodes = len(graph.time)
    costs = graph.costs(weights) - graph.language
    guesses = costs.copy()
    _add_unigrams(lm, lm_word, graph.word, np.full(len(graph.words), -1.0), guesses)
    remaining = forward_backward(graph, guesses, best_only=True).backward
    cost_to_go = guesses + remaining[graph.target]
    fixed = graph.first_edge, graph.target, lm_word, costs, cost_to_go, remaining
    cache = _Cache(np.full(_CACHE_SIZE, _NONE), np.empty(_CACHE_SIZE, int), np.empty(_CACHE_SIZE))
    room = 4 * len(costs) + 20_000
    while True:
        old = _Old(*fixed, np.full(nodes, np.inf), np.full(nodes, _NONE))
        ints, floats = np.empty((9, room), np.int32), np.empty((4, room))
        arcs = _ExpandedArcs._make((*ints[:5], *floats[:2]))
        copies = _Copies._make((*ints[5:7], floats[2]))
        histories = _Histories._make((*ints[7:], floats[3]))
        arc_count, copy_count = _expand(old, lm, float(beam), arcs, copies, histories, cache)
        if arc_count != _NONE:
            break
        if room >= _MOST_ARCS:
            raise InputError(f"the LM gives over {_MOST_ARCS:,} edges; use a narrower beam")
        room = min(4 * room, _MOST_ARCS)
    if copies.node[copy_count - 1] != nodes - 1:
        return None
    kept = np.flatnonzero(arcs.target[:arc_count] != _NONE)
    edge = arcs.edge[kept]
    untrimmed = unchecked_graph(
        graph.words,
        graph.time[copies.node[:copy_count]],
        arcs.source[kept],
        arcs.target[kept],
        graph.word[edge],
        graph.variant[edge],
        graph.acoustic[edge],
        graph.pronunciation[edge],
        arcs.language[kept].astype(np.float32),
        graph.frame_step,
    )
    return keep_edges(untrimmed, np.ones(len(kept), bool))


@leaf_kernel
def _add_unigrams(lm: Automaton, lm_word: Ints, word: Ints, known: Floats, costs: Floats) -> None:
    root = lm.start
    while lm.backoff_state[root] != NO_STATE:
        root = lm.backoff_state[root]
    for edge in range(len(costs)):
        if word[edge] != NO_WORD:
            if known[word[edge]] < 0.0:
                cost = step(lm, root, i64(lm_word[edge]))[0]
                known[word[edge]] = _UNIGRAM_SHARE * cost if cost < np.inf else 0.0
            costs[edge] += known[word[edge]]


@leaf_kernel
def _expand(
    old: _Old,
    lm: Automaton,
    beam: Cost,
    arcs: _ExpandedArcs,
    copies: _Copies,
    histories: _Histories,
    cache: _Cache,
) -> tuple[int, int]:
    """Returns the counts of arcs and copies, or _NONE if they do not fit."""
    last = len(old.remaining) - 1
    copies.node[0], copies.state[0], copies.forward[0] = 0, lm.start, 0.0
    old.estimate[0] = old.remaining[0]
    arc_count, copy_count, first_copy, leader, furthest = 0, i64(1), i64(0), 0, 0
    for node in range(last + 1):
        # Estimates drift as true LM costs replace guesses, so only open nodes are compared.
        if leader < node:
            leader = node
            for other in range(node, furthest + 1):
                if old.estimate[other] < old.estimate[leader]:
                    leader = other
        limit = old.estimate[leader] + beam
        copy_count = _split(old, lm, node, limit, arcs, copies, histories, copy_count)
        begin, end = old.first_edge[node], old.first_edge[node + 1]
        if arc_count + (copy_count - first_copy) * (end - begin) >= len(arcs.edge):
            return _NONE, _NONE
        for copy in range(first_copy, copy_count):
            for edge in range(begin, end):
                if copies.forward[copy] + old.cost_to_go[edge] > limit:
                    continue
                target = old.target[edge]
                language, state = 0.0, i64(copies.state[copy])
                if old.word[edge] != NO_WORD:
                    language, state = _cached_step(lm, cache, state, i64(old.word[edge]))
                if target == last and state != NO_STATE:
                    language += _cached_step(lm, cache, state, i64(SENTENCE_END))[0]
                if language == np.inf:
                    continue
                arc, forward = arc_count, copies.forward[copy] + old.cost[edge] + language
                arcs.source[arc], arcs.target[arc], arcs.edge[arc] = copy, _NONE, edge
                arcs.state[arc] = NO_STATE if target == last else state
                arcs.language[arc], arcs.forward[arc] = language, forward
                arcs.older[arc], old.newest_arc[target] = old.newest_arc[target], arc
                arc_count += 1
                old.estimate[target] = min(old.estimate[target], forward + old.remaining[target])
                furthest = max(furthest, target)
                if old.estimate[target] < old.estimate[leader]:
                    leader = target
        first_copy = copy_count
    return arc_count, copy_count


@leaf_kernel
def _split(
    old: _Old,
    lm: Automaton,
    node: int,
    limit: Cost,
    arcs: _ExpandedArcs,
    copies: _Copies,
    histories: _Histories,
    copy_count: int,
) -> int:
    """Lead each promising arc into a copy of its node. Returns the new count of copies."""
    first_copy, history_count = copy_count, 0
    arc = old.newest_arc[node]
    while arc != _NONE:
        if arcs.forward[arc] + old.remaining[node] <= limit:
            state, seen = i64(arcs.state[arc]), 0
            while seen < history_count and histories.state[seen] != state:
                seen += 1
            if seen == history_count:
                history_count += 1
                histories.state[seen], histories.backoff[seen] = state, 0.0
                # Every word to come would back off, so the arc pays now and histories merge.
                while state != NO_STATE and not _matters(old, lm, node, state):
                    histories.backoff[seen] += lm.backoff_cost[state]
                    state = i64(lm.backoff_state[state])
                copy = first_copy
                while copy < copy_count and copies.state[copy] != state:
                    copy += 1
                if copy == copy_count:
                    copy_count += 1
                    copies.node[copy], copies.state[copy] = node, state
                    copies.forward[copy] = np.inf
                histories.copy[seen] = copy
            copy = arcs.target[arc] = histories.copy[seen]
            arcs.language[arc] += histories.backoff[seen]
            forward = arcs.forward[arc] + histories.backoff[seen]
            copies.forward[copy] = min(copies.forward[copy], forward)
        arc = arcs.older[arc]
    return copy_count


@leaf_kernel
def _matters(old: _Old, lm: Automaton, node: int, state: int) -> bool:
    """Whether the state may have its own arc for a word that can follow the node."""
    if lm.backoff_state[state] == NO_STATE:
        return True
    low, high, checked = lm.first_arc[state], lm.first_arc[state + 1], NO_WORD
    for edge in range(old.first_edge[node], old.first_edge[node + 1]):
        begin, end = edge, edge + 1
        if old.word[edge] == NO_WORD:  # look past one silence
            begin, end = old.first_edge[old.target[edge]], old.first_edge[old.target[edge] + 1]
            if begin == end:
                return True
        for follower in range(begin, end):
            word = i64(old.word[follower])
            if word == NO_WORD:
                return True
            if word != checked:
                checked, arc = word, first_at_least(lm.word, low, high, word)
                if arc < high and lm.word[arc] == word:
                    return True
    return False


@leaf_kernel
def _cached_step(lm: Automaton, cache: _Cache, state: int, word: int) -> tuple[Cost, int]:
    key, slot = state << 32 | word, (state * 40_503 + word) & (_CACHE_SIZE - 1)
    if cache.key[slot] != key:
        cache.key[slot] = key
        cache.cost[slot], cache.state[slot] = step(lm, state, word)
    return cache.cost[slot], cache.state[slot]
