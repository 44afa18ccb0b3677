from dataclasses import replace

import pytest

from asr.lattice.slf import read_slf, write_slf
from tests.lattice.oracles import WEIGHTS, random_graph


@pytest.mark.parametrize("name", ["plain.slf", "packed.slf.gz"])
@pytest.mark.parametrize("words", ["abcd", ["'em", 'a"b c', "=1+1\\", "!NULL"], "é#\n'"])
def test_round_trip(tmp_path, name, words):
    graph = replace(random_graph(1), words=list(words), frame_step=0.0125)
    write_slf(tmp_path / name, graph, WEIGHTS, "../x y")
    utterance, read, weights = read_slf(tmp_path / name)
    assert (utterance, read.frame_step) == ("../x y", 0.0125)
    assert weights == pytest.approx(WEIGHTS)
    assert read.spell(slice(None)) == graph.spell(slice(None))
    for column in ("time", "source", "target", "variant", "acoustic", "language", "pronunciation"):
        assert getattr(read, column) == pytest.approx(getattr(graph, column), abs=0.0051)
