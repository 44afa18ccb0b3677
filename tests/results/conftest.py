import pytest

from asr.evaluate.origin import DecodeRecord, Place, RecordedDecision, write_report
from asr.lattice.folder import lattice_path
from asr.lattice.graph import Weights
from asr.lattice.slf_writer import write_slf


@pytest.fixture
def store(tmp_path):
    """Write graphs as a folder. With `start`, a record puts them there in the recording `talk`."""

    def store(name, graphs, weights=Weights(), start=None, rejected=(), **record):  # noqa: B008
        for utterance, graph in graphs.items():
            write_slf(lattice_path(tmp_path / name, utterance), graph, weights, utterance)
        if start is not None:
            places = {
                utterance: Place("talk", "B", start + 100 * i, start + 100 * i + graph.frames / 100)
                for i, (utterance, graph) in enumerate(graphs.items())
            }
            decision = RecordedDecision(*weights, "consensus", 0.05)
            made = DecodeRecord(model=None, decision=decision, utterances=places, **record)
            write_report(tmp_path / name, made, rejected=list(rejected))
        return tmp_path / name

    return store
