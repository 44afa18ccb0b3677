from dataclasses import replace

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.lattice.confusion import confusion_network
from asr.lattice.decide import decide
from asr.lattice.graph import Weights, build_graph, concatenate, pause_graph
from asr.lattice.nbest import n_best
from tests.lattice.oracles import random_graph


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_arrays_come_out_in_order(seed):
    graph = random_graph(seed)
    assert len(graph.word) == 19
    assert (graph.source < graph.target).all()
    assert (np.diff(graph.source) >= 0).all() and (np.diff(graph.time) >= 0).all()


def test_dead_ends_and_their_words_go():
    graph = build_graph("wxyz", [0, 3, 4, 5, 9], [0, 0, 2, 3], [3, 1, 3, 4], [3, 0, 1, 2])
    assert graph.words == ["y", "z"]
    assert graph.time.tolist() == [0, 5, 9]
    assert graph.spell(np.arange(2)) == ["z", "y"]


def test_no_path_is_none():
    assert build_graph("a", [0, 1, 2], [0], [1], [0]) is None
    assert build_graph("a", [0], [], [], []) is None


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [([0, 1], [1, 0], "cycle"), ([0, 2], [2, 1], "ends before"), ([0, 1], [1, 3], "not exist")],
)
def test_impossible_graphs(source, target, message):
    with pytest.raises(InputError, match=message):
        build_graph("a", [0, 1, 2], source, target, [0, 0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"target": [1, 9]}, "outside 0 to 2"),
        ({"source": [-1, 1]}, "outside"),
        ({"source": [1, 0], "target": [2, 1]}, "sorted"),
        ({"target": [1, 1]}, "higher"),
        ({"target": [2, 2]}, "on no path"),
        ({"time": [0, 5, 3]}, "times"),
        ({"word": [0]}, "each edge"),
        ({"word": [0.5, 0]}, "integers"),
        ({"acoustic": [np.nan, 0]}, "NaN"),
    ],
)
def test_a_bad_graph_never_reaches_a_kernel(change, cause):
    with pytest.raises(InputError, match=cause):
        replace(build_graph("a", [0, 1, 2], [0, 1], [1, 2], [0, 0]), **change)


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: Weights(0),
        lambda graph: Weights("15"),
        lambda graph: Weights()._replace(word_penalty=np.nan),
        lambda graph: decide(graph, 15),
        lambda graph: decide(replace(graph, words=[]), Weights()),
        lambda graph: decide("a.slf", Weights()),
        lambda graph: decide(graph, Weights(), "tfer", -1),
        lambda graph: n_best(graph, Weights(), 0),
        confusion_network,
    ],
)
def test_public_functions_check_their_input(call):
    with pytest.raises(InputError):
        call(random_graph(0))


def test_segments_join_over_a_pause():
    word = build_graph("a", [0, 10], [0], [1], [0])
    joined = concatenate([word, pause_graph(50), word])
    assert [each[:3] for each in decide(joined, Weights())] == [("a", 0, 10), ("a", 60, 70)]
    assert repr(joined) == "<WordGraph of 0.7 s: 4 nodes, 3 edges, 1 words>"
