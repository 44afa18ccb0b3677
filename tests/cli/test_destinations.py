import shutil

import pytest


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").write_text("a b\n")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("lm train mine -o ./mine", "is an input"),
        ("lm train other --lexicon mine -o mine", "is an input"),
        ("text normalize other mine -o mine", "is an input"),
        ("lexicon convert mine -o mine", "is an input"),
        ("lattice convert mine -o mine", "is an input"),
        ("error-tree mine --csv mine", "is an input"),
        ("train corpus --lexicon mine -o model --report mine", "is an input"),
        ("train corpus --lexicon cmudict -o mine/model", "not a writable folder"),
        ("lattice prune . --beam 1 -o .", "the input's graphs"),
        ("lattice prune lattices --beam 1 -o .", "the input's graphs"),
        ("text normalize mine -o .", "is a folder"),
        ("text normalize mine --encoding hex", "no encoding"),
    ],
)
def test_refusals(run_asr, tmp_path, command, message):
    status, _, messages = run_asr(*command.split())
    assert status == 2 and message in messages
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a b\n"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("export-kaldi a.opus -o out", "text"),
        ("export-kaldi a.opus -o out --features", "feats.scp"),
        ("lattice convert a.slf -o out --to kaldi", "words.txt"),
    ],
)
def test_kaldi_files_replace_only_our_own(run_asr, demo, tmp_path, command, name):
    shutil.copy(min(demo.rglob("*.opus")), "a.opus")
    (tmp_path / "a.txt").write_text("words")
    (tmp_path / "a.slf").write_text("N=2 L=1\nI=0\nI=1\nJ=0 S=0 E=1 W=a\n")
    assert run_asr(*command.split())[0] == run_asr(*command.split())[0] == 0
    (tmp_path / "out" / name).write_text("mine")
    assert run_asr(*command.split())[0] == 2
    assert (tmp_path / "out" / name).read_text() == "mine"
