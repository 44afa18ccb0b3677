import json

import numpy as np
import pytest

from asr.confidence.tree import WordTree


def test_error_tree(run_asr, tmp_path):
    rows = [f"=1+1,{n % 8 + 1},{n % 8 + 1},{int(n % 8 > 1)}\n" for n in range(400)]
    (tmp_path / "t.csv").write_text("word,letters,phones,correct\n" + "".join(rows))
    outputs = "--plot", tmp_path / "t.png", "--csv", tmp_path / "used.csv", "-o", tmp_path / "tree"
    status, out, _ = run_asr("error-tree", tmp_path / "t.csv", "--exclude", "letters", *outputs)
    assert (status, out.splitlines()[0]) == (0, "100.0% wrong (100 of 100 words): phones <= 2")
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert WordTree.load(tmp_path / "tree").confidence({"phones": [7]}) > 0.99
    again = json.loads(run_asr("error-tree", tmp_path / "used.csv", "--json")[1])
    assert again["importances"] == pytest.approx({"phones": 100})


def test_vocabulary_size(run_asr, tmp_path):
    scores = np.random.default_rng(0).normal(size=(4, 30, 30)) + 3 * np.eye(30)
    np.save(tmp_path / "m.npy", scores)
    command = "vocabulary-size", tmp_path / "m.npy", "--similarities", "--predict", 100
    result = json.loads(run_asr(*command, "--json")[1])
    wrong = 100 * (scores.argmax(axis=2) != np.arange(30)).mean()
    assert result["measured"][-1]["standard"] == pytest.approx(wrong)
    assert result["predicted"][0]["2 components"] == pytest.approx(wrong, rel=0.05)
    assert result["predicted"][1]["2 components"] > wrong
    assert run_asr(*command, "--plot", tmp_path / "m.svg")[0] == 0
    assert "2 components, r = " in (tmp_path / "m.svg").read_text("utf-8")
