import asr
from asr.lattice.folder import lattice_path
from tests.lattice.oracles import graph_of


def test_score_files_takes_word_graphs(tmp_path):
    graph = graph_of((0, 30, "the", 0), (30, 60, "cat", 0.1), (30, 60, "cap", 2))
    asr.write_slf(good := lattice_path(tmp_path / "out", "u1"), graph, asr.Weights(), "u1")
    good.with_name("u2.slf").write_text("nonsense\n")
    (ref := tmp_path / "ref").write_text("u1 the cap\nu2 lost\n")
    score = asr.score_files(ref, str(tmp_path / "out"))
    assert tuple(score.counts) == (1, 1, 1, 0) and len(score.confidences[0]) == 2
    assert [each[0] for each in score.skipped] == ["u2"]
    assert asr.score_files(ref, good).counts == score.counts
