import numpy as np
import pytest

from asr.lattice.posteriors import Posteriors
from tests.lattice.oracles import WEIGHTS, frame_posteriors, path_posteriors, random_graph


@pytest.mark.parametrize("seed", range(15))
def test_against_enumeration(seed):
    graph = random_graph(seed)
    posteriors, table = Posteriors(graph, WEIGHTS), frame_posteriors(graph)
    expected = np.zeros(len(graph.word))
    for path, posterior in path_posteriors(graph):
        expected[path] += posterior
    assert posteriors.edge == pytest.approx(expected)
    assert posteriors.sweeps.forward[-1] == pytest.approx(posteriors.sweeps.backward[0])

    found = np.zeros_like(table)
    spans, levels = posteriors.frame.pieces()
    for word, start, end, level in zip(*spans, levels, strict=True):
        found[word, start:end] = level
    assert found == pytest.approx(table, abs=1e-8)
    assert found.sum(axis=0) == pytest.approx(1)

    spans = graph.hypotheses
    frame = posteriors.frame
    measures = (
        posteriors.hypothesis,
        frame.total(spans),
        frame.peak(spans),
        frame.overlapping(spans),
    )
    for word, start, end, own, total, peak, overlap in zip(*spans, *measures, strict=True):
        same = graph.word == word
        exact = same & (graph.start == start) & (graph.end == end)
        assert own == pytest.approx(expected[exact].sum())
        assert total == pytest.approx(table[word, start:end].sum(), abs=1e-9)
        if word >= 0:
            touching = same & (graph.start < end) & (graph.end > start)
            assert peak == pytest.approx(table[word, start:end].max())
            assert overlap == pytest.approx(expected[touching].sum())
