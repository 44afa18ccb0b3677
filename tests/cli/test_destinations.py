import json
import os
import shutil
from pathlib import Path

import pytest

from asr.base.errors import InputError
from asr.base.files import read_text, write_text
from asr.base.outputs import OutputFolder
from asr.cli.destinations import guarding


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
        ("error-tree mine --csv new --plot ./new", "for both --plot and --csv"),
        ("train corpus --lexicon cmudict -o new --report new", "for both"),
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


def write(output, **inputs):
    """A command that reads each file which its `listing` names."""
    with guarding("copy", {"output": Path(output), **inputs}):
        for name in read_text(inputs["listing"]).split() if "listing" in inputs else ():
            read_text(name)
        write_text(output, "result")


def is_refused(message, output, **inputs):
    before = Path(output).read_bytes()
    with pytest.raises(InputError, match=message):
        write(output, **inputs)
    return Path(output).read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_an_input_is_that_input(link):
    link("mine", "other")
    assert is_refused("is an input", "other", text=Path("mine"))
    assert is_refused("is an input", "mine", texts=[Path("other")])


def test_a_file_that_an_input_lists_is_an_input():
    write_text("list", "mine")
    assert is_refused("is an input", "mine", listing=Path("list"))


@pytest.mark.parametrize("name", ["a.opus", "a.txt", "a"])
def test_a_recording_is_never_replaced(demo, name):
    shutil.copy(min(demo.rglob("*.opus")), name)
    assert is_refused("is a recording", name)


def test_samples_without_a_header_are_told_from_text():
    Path("a.raw").write_bytes(b"\n\0\1\0" * 100)
    assert is_refused("is a recording", "a.raw")
    write_text("b.raw", "two\nlines\n")
    write("b.raw")


def test_inside_an_input_folder_only_our_own_unedited_output_is_replaced():
    write_text("corpus/anna/a.txt", "said")
    assert is_refused("is part of corpus", "corpus/anna/a.txt", corpus=Path("corpus"))
    for _ in range(2):
        write("corpus/all.txt", corpus=Path("corpus"))
    write_text("corpus/all.txt", "corrected")
    assert is_refused("was edited", "corpus/all.txt", corpus=Path("corpus"))


@pytest.mark.parametrize("name", ["model/model.json", "model/parts/lm.bin"])
def test_a_model_is_kept_even_if_it_is_no_input(name):
    write_text("model/model.json", json.dumps({"format": "asr model"}))
    write_text("model/parts/lm.bin", "an LM")
    assert is_refused("is part of .*model", name)


@pytest.mark.parametrize("name", ["a.srt", "anna/a.srt"])
def test_a_correction_in_a_folder_of_results_is_kept(name):
    with OutputFolder("subtitles", "subtitles") as out:
        out.write(name, "first")
    write(path := Path("subtitles", name))
    write(path)
    write_text(path, "corrected")
    assert is_refused("was edited", path)


def test_a_single_file_elsewhere_is_replaced_and_leaves_no_ledger(tmp_path):
    write("mine")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["result"]


def test_one_output_does_not_replace_a_file_inside_another():
    given = {"output": Path("model"), "report": Path("model/model.json")}
    with pytest.raises(InputError, match="another output"), guarding("train", given):
        write_text("model/model.json", "the model")
        write_text("model/model.json", "the report")
    assert Path("model/model.json").read_text() == "the model"


def test_a_read_only_file_is_kept(monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "mine")  # even for root
    assert is_refused("is read-only", "mine")
