from math import log

import numpy as np
import pytest

from asr.confidence.features import graph_features
from asr.confidence.measures import MEASURES, measure, n_best_posterior
from asr.lattice.decide import decide_from
from asr.lattice.graph import Weights, build_graph
from asr.lattice.posteriors import Posteriors
from tests.lattice.oracles import (
    WEIGHTS,
    all_paths,
    frame_posteriors,
    graph_of,
    path_cost,
    random_graph,
)


@pytest.mark.parametrize("seed", range(10))
def test_frame_measures_against_enumeration(seed):
    graph = random_graph(seed)
    posteriors, table = Posteriors(graph, WEIGHTS), frame_posteriors(graph)
    words = decide_from(posteriors, "tfer")
    rows = [table[graph.word[word.edge], word.start : word.end] for word in words]
    frames = [table[:, word.start : word.end] for word in words]
    expected = {
        "middle": [row[len(row) // 2] for row in rows],
        "maximum": [row.max() for row in rows],
        "mean": [row.mean() for row in rows],
        "density": [1 / (each > 0).sum(axis=0).mean() for each in frames],
    }
    for name, values in expected.items():
        assert measure(name, posteriors, words) == pytest.approx(values)
    entropy = [-(each * np.log(each + 1e-300)).sum(axis=0).mean() for each in frames]
    assert graph_features(posteriors, words)["entropy"] == pytest.approx(entropy, abs=1e-6)


def test_position_posteriors_of_the_thesis_example():
    """Figure 4.1: in the second place of `b d a e`, d has 0.4, c 0.3 and no word 0.3."""
    sentences = {"bdae": 0.3, "bcae": 0.2, "bae": 0.3, "bdab": 0.1, "acae": 0.1}
    time, edges = [0, 9], []
    for sentence, probability in sentences.items():
        nodes = [0, *range(len(time), len(time) + len(sentence) - 1), 1]
        time += range(1, len(sentence))
        for place, word in enumerate(sentence):
            cost = 0 if place else -log(probability)
            edges.append((nodes[place], nodes[place + 1], "abcde".index(word), cost))
    *columns, cost = zip(*edges, strict=True)
    graph = build_graph("abcde", time, *columns, language=cost, last=1)
    paths = {"".join(graph.spell(path)): np.array(path) for path in all_paths(graph)}
    posteriors = Posteriors(graph, Weights())
    assert n_best_posterior(posteriors, paths["bdae"]) == pytest.approx([0.9, 0.4, 1, 0.9])
    assert n_best_posterior(posteriors, paths["bcae"])[1] == pytest.approx(0.3)


def test_stability_is_the_share_of_weights_at_which_a_word_wins():
    graph = build_graph("ab", [0, 9], [0, 0], [1, 1], [0, 1], acoustic=[0, 14.5], language=[1, 0])
    posteriors = Posteriors(graph, Weights(10.0))
    assert path_cost(graph, [0], Weights(14.5)) == path_cost(graph, [1], Weights(14.5))
    assert measure("stability", posteriors, decide_from(posteriors)) == pytest.approx([0.75])


@pytest.mark.parametrize("word", [None, "a"])
def test_graphs_without_rivals(word):
    posteriors = Posteriors(graph_of((0, 9, word, 0)), WEIGHTS)
    words = decide_from(posteriors)
    for name in MEASURES:
        assert measure(name, posteriors, words).tolist() == [1] * len(words)
    for column in graph_features(posteriors, words).values():
        assert len(column) == len(words) and np.isfinite(column).all()
