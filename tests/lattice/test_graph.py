import numpy as np
import pytest

from asr.base.errors import InputError
from asr.lattice.graph import build_graph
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
