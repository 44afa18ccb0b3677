from itertools import pairwise
from math import log

import numpy as np
import pytest

from asr.lattice.confusion import confusion_network
from asr.lattice.decide import RULES, decide
from asr.lattice.graph import Weights, build_graph
from asr.lattice.posteriors import Posteriors
from tests.lattice.oracles import (
    WEIGHTS,
    all_paths,
    frame_posteriors,
    graph_of,
    path_cost,
    path_posteriors,
    random_graph,
)


@pytest.mark.parametrize("seed", range(15))
def test_each_rule_minimises_its_own_cost(seed):
    graph = random_graph(seed)
    table, weighted = frame_posteriors(graph), path_posteriors(graph)
    spans = list(zip(graph.word, graph.start, graph.end, strict=True))
    mass = dict.fromkeys(spans, 0.0)
    for path, posterior in weighted:
        for edge in path:
            mass[spans[edge]] += posterior

    def timed(path):
        return [spans[edge] for edge in path if graph.start[edge] < graph.end[edge]]

    costs = {
        "map": lambda path: path_cost(graph, path),
        "posterior": lambda path: -sum(log(mass[span]) for span in timed(path)),
        "tfer": lambda path: sum(
            (1 - table[w, s:e]).sum() / (1 + 0.05 * (e - s - 1)) + 1e-5 * (w >= 0)
            for w, s, e in timed(path)
        ),
    }
    for rule, cost in costs.items():
        expected = [span for span in timed(min(all_paths(graph), key=cost)) if span[0] >= 0]
        words = decide(graph, WEIGHTS, rule)
        assert [word[:3] for word in words] == [(graph.words[w], s, e) for w, s, e in expected]
        peaks = [table[w, s:e].max() for w, s, e in expected]
        assert [word.confidence for word in words] == pytest.approx(peaks)


def test_consensus_finds_a_sentence_that_is_no_path():
    costs = [-log(0.4), 0, -log(0.3), 0, -log(0.3), 0]
    ends = [0, 1, 0, 2, 0, 3], [1, 4, 2, 4, 3, 4]
    graph = build_graph("abcxyz", [0, 4, 7, 6, 12], *ends, [0, 3, 1, 4, 2, 4], language=costs)
    words = decide(graph, Weights(), "consensus")
    assert [word.text for word in words] == ["a", "y"]
    network = confusion_network(Posteriors(graph, Weights()))
    assert network.posterior == pytest.approx([0.4, 0.3, 0.3, 0.6, 0.4])


@pytest.mark.parametrize("seed", range(15))
def test_consensus_on_long_graphs_is_well_formed(seed):
    graph = random_graph(seed, nodes=80, extra=160)
    posteriors = Posteriors(graph, WEIGHTS)
    network = confusion_network(posteriors)
    assert np.bincount(network.slot, network.posterior).max() < 1 + 1e-9
    assert 0.9 < network.posterior.sum() / posteriors.edge[graph.word >= 0].sum() < 1 + 1e-9
    words = decide(graph, WEIGHTS, "consensus")
    assert all(0 <= word.start < word.end <= graph.frames for word in words)
    assert all(one.end <= other.start for one, other in pairwise(words))


@pytest.mark.parametrize("rule", RULES)
def test_silence_has_no_words(rule):
    assert decide(graph_of((0, 50, None, 1.0)), WEIGHTS, rule) == []
