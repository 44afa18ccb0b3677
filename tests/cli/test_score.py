import json

import pytest


@pytest.fixture
def nist(shared):
    return shared / "formats/nist/lvc_ref.stm", shared / "formats/nist/lvc_hypc.ctm"


def test_json(run_asr, nist):
    status, out, _ = run_asr("score", *nist, "--json", "--by-speaker", "--confusions", 1)
    figures = json.loads(out)
    names = ["wer", "words", "substitutions", "deletions", "insertions", "nce"]
    assert status == 0
    expected = [52.670, 1779, 540, 226, 171, 0.205]
    assert [figures[name] for name in names] == pytest.approx(expected, abs=1e-3)
    assert figures["interval"][0] < figures["wer"] < figures["interval"][1]
    assert [row["words"] for row in figures["speakers"]] == [250, 637, 188, 704]
    assert figures["confusions"] == [{"reference": "the", "hypothesis": None, "count": 11}]


def test_tables_and_plot(run_asr, nist, tmp_path):
    plot = tmp_path / "det.svg"
    status, out, _ = run_asr("score", *nist, "--by-speaker", "--alignments", "--plot", plot)
    assert status == 0
    assert out.count("\nREF") >= 61
    assert "equal error 27.2%" in plot.read_text()


def test_compare(run_asr, tmp_path):
    for name, text in {"ref": "a b", "old": "a x", "new": "a b"}.items():
        (tmp_path / name).write_text("".join(f"u{n} {text}\n" for n in range(20)))
    files = [tmp_path / name for name in ("ref", "old", "new")]
    outcome = json.loads(run_asr("compare", *files, "--json")[1])
    assert (outcome["first"]["wer"], outcome["difference"], outcome["better"]) == (50, -50, 20)
    assert "nce" not in outcome["first"]
    assert "new is better" in run_asr("compare", *files)[1]
    assert run_asr("compare", *files, "--plot", tmp_path / "a.png")[0] == 2


def test_phones_by_cmudict(run_asr, tmp_path):
    (tmp_path / "ref").write_text("u Their cat.")
    (tmp_path / "hyp").write_text("u there bat")
    out = run_asr("score", tmp_path / "ref", tmp_path / "hyp", "--unit", "phone", "--json")[1]
    assert json.loads(out)["per"] == pytest.approx(100 / 6)
