import errno
import gzip
import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import filelock
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base import locks, outputs
from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.outputs import OutputFolder, choose_format

posix = pytest.mark.skipif(os.name == "nt", reason="needs modes, links or signals")


def run(folder, files, kind="decode", **options):
    with OutputFolder(folder, kind, **options) as out:
        for name, text in files.items():
            out.write(name, text)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_text() for name, path in named.items() if not name.startswith(".asr")}


def refused(folder, message, kind="decode", **options):
    before = contents(folder)
    with pytest.raises(InputError, match=message), OutputFolder(folder, kind, **options):
        pytest.fail("the work began")
    return contents(folder) == before


def nothing(name):
    return False


def test_a_run_replaces_the_last_and_leaves_the_users_files(tmp_path):
    run(tmp_path, {"text": "1", "graphs/a": "1"})
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, {"text": "2", "b": "2"})
    assert contents(tmp_path) == {"text": "2", "b": "2", "notes": "mine"}
    assert not (tmp_path / "graphs").exists()


def test_runs_that_add_supersede_only_their_own_recordings(tmp_path):
    run(tmp_path, {"a-1": "1", "a-2": "1", "b-1": "1", "c": "1"})
    (tmp_path / "b-1").write_text("corrected")
    run(tmp_path, {"a-3": "2"}, names=["c"], replaces=lambda name: name.startswith("a-"))
    assert contents(tmp_path) == {"a-3": "2", "b-1": "corrected"}


def test_two_kinds_of_word_graphs_are_not_mixed(tmp_path):
    run(tmp_path, {"lattices/a-00000000.slf": "1"}, "graphs", replaces=nothing)
    assert refused(tmp_path, r"another kind \(graphs\)", "decode")
    run(tmp_path, {"a.srt": "1"}, "subtitles", replaces=nothing)


def test_refusals_come_before_any_work(tmp_path):
    run(tmp_path, {"text": "1", "graphs/a": "1"})
    assert refused(tmp_path, "text: is a result of another kind", "align", names=["text"])
    assert refused(tmp_path, "a: is an input", inputs=[None, tmp_path / "graphs"])
    (tmp_path / "mine").write_text("1")
    assert refused(tmp_path, "mine: was not written by asr", names=["mine"])
    assert refused(tmp_path, "graphs: was not written by asr", names=["graphs"])
    assert refused(tmp_path, "mine is not a writable folder", names=["mine/a"])
    assert refused(tmp_path, "no name for a file", names=["../x"])
    (tmp_path / "graphs/a").write_text("2")
    assert refused(tmp_path, "a: was edited")


@pytest.mark.parametrize("error", [InputError("no audio"), KeyboardInterrupt()], ids=repr)
def test_a_failed_run_changes_nothing(tmp_path, error):
    run(tmp_path / "old", {"text": "1", "a": "1"})
    before = sorted(tmp_path.rglob("*"))
    for folder in "old", "new/inner":
        with pytest.raises(type(error)), OutputFolder(tmp_path / folder, "decode") as out:
            out.write("text", "2")
            raise error
    assert sorted(tmp_path.rglob("*")) == before
    assert contents(tmp_path / "old") == {"text": "1", "a": "1"}


def test_an_edit_during_the_run_loses_neither_side(tmp_path):
    run(tmp_path, {"text": "1"})
    with (
        pytest.raises(InputError, match=r"was edited.*results are in .*new-results"),
        OutputFolder(tmp_path, "decode") as out,
    ):
        out.write("text", "2")
        (tmp_path / "text").write_text("mine")
    assert sorted(contents(tmp_path).values()) == ["2", "mine"]
    assert (tmp_path / "text").read_text() == "mine"


def test_a_run_that_died_while_moving_its_files_can_be_repeated(tmp_path, monkeypatch):
    run(tmp_path, {"a": "1", "b": "1"})

    def move_only_a(new, path):
        if new.name != "a":
            raise OSError("the power failed")
        new.replace(path)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="power"):
        patch.setattr(outputs, "put_in_place", move_only_a)
        run(tmp_path, {"a": "2", "b": "2"})
    run(tmp_path, {"c": "3"})
    assert contents(tmp_path) == {"c": "3"}


def test_what_a_killed_run_staged_is_swept_away(tmp_path):
    script = (
        "import os, sys; from asr.base.outputs import OutputFolder\n"
        "with OutputFolder(sys.argv[1], 'decode') as out: out.write('a', '1'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2])
    assert contents(tmp_path) == {} and list(tmp_path.rglob("a"))
    run(tmp_path, {"b": "2"})
    assert not list(tmp_path.rglob("a"))


def test_only_runs_that_add_may_share_a_folder(tmp_path):
    with OutputFolder(tmp_path, "decode"):
        assert refused(tmp_path, "another run")
    with OutputFolder(tmp_path, "subtitles", replaces=nothing) as first:
        first.write("a", "1")
        run(tmp_path, {"b": "1"}, "subtitles", replaces=nothing)
    assert contents(tmp_path) == {"a": "1", "b": "1"}
    run(tmp_path, {"a": "2", "b": "2"}, "subtitles", replaces=nothing)


@pytest.mark.parametrize("error", [NotImplementedError(), OSError(errno.ENOLCK, "")], ids=repr)
def test_a_file_system_without_locks_gets_one_warning(tmp_path, monkeypatch, caplog, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(filelock.FileLock, "acquire", fail)
    locks._warn_once.cache_clear()
    with locks.exclusively(tmp_path):
        run(tmp_path, {"a": "1"})
    assert contents(tmp_path) == {"a": "1"} and caplog.text.count("has no locks") == 1


@posix
@pytest.mark.parametrize("is_alone", [True, False], ids=["file", "folder"])
def test_modes_and_links_are_kept(tmp_path, is_alone):
    folder, names = tmp_path / "out", ("private", "symbolic", "hard")

    def write(text):
        if is_alone:
            for name in names:
                write_text(folder / name, text)
        else:
            run(folder, dict.fromkeys(names, text))

    write("1")
    (folder / "private").chmod(0o600)
    (folder / "symbolic").rename(tmp_path / "target")
    (folder / "symbolic").symlink_to("../target")
    (tmp_path / "twin").hardlink_to(folder / "hard")
    write("2")
    assert (folder / "private").stat().st_mode & 0o777 == 0o600
    assert (folder / "symbolic").is_symlink()
    assert (tmp_path / "target").read_text() == (tmp_path / "twin").read_text() == "2"
    assert contents(folder) == dict.fromkeys(names, "2")


@pytest.mark.parametrize("damage", ["", "[]", '{"version": 1, "files": {"text": 1}}'])
def test_a_damaged_ledger_vouches_for_nothing(tmp_path, damage):
    run(tmp_path, {"text": "1"})
    (tmp_path / ".asr-output/ledger.json").write_text(damage)
    assert refused(tmp_path, "not written by asr", names=["text"])


def test_a_ledger_reaches_nothing_outside_its_folder(tmp_path):
    run(tmp_path / "out", {"text": "1"})
    (tmp_path / "text").write_text("1")
    ledger = tmp_path / "out/.asr-output/ledger.json"
    ledger.write_text(ledger.read_text().replace('"text"', '"../text"'))
    run(tmp_path / "out", {})
    assert (tmp_path / "text").exists()


NAMES = st.sampled_from(["a", "b", "c", "d/e"])
STEPS = st.tuples(st.sampled_from(["edit", "delete", "run", "add", "fail"]), st.sets(NAMES))


@given(st.lists(STEPS, max_size=8))
def test_any_history_keeps_the_users_files_and_nothing_stale(tmp_path_factory, steps):
    folder, ours, users = tmp_path_factory.mktemp("out"), {}, {}
    for number, (action, names) in enumerate(steps):
        files = dict.fromkeys(names, str(number))
        if action in ("edit", "delete"):
            for name in names:
                write_text(folder / name, files[name])
                ours.pop(name, None)
                users[name] = files[name]
                if action == "delete":
                    (folder / name).unlink()
                    del users[name]
        elif action == "fail":
            with suppress(InputError), OutputFolder(folder, "decode") as out:
                out.write("a", "half")
                raise InputError("no audio")
        else:
            try:
                run(folder, files, names=names, replaces=nothing if action == "add" else None)
                ours = ours | files if action == "add" else files
            except InputError:
                assert users
        assert contents(folder) == ours | users and not ours.keys() & users.keys()


def write_in_turn(folder, files):
    """As release 0.1.0 did, a second apart."""
    for second, (name, text) in enumerate(files.items(), 10**9):
        write_text(folder / name, text)
        os.utime(folder / name, (second, second))


def report(format_, **facts):
    return json.dumps({"format": format_, "version": 1, **facts})


def old_ledger(*texts):
    return "".join(f"{hashlib.sha256(text.encode()).hexdigest()[:32]}\n" for text in texts)


OLD_FOLDERS = {
    "decode": {"text": "1", "words.ctm": "1", "report.json": report("asr decode folder")},
    "self-train": {
        "rounds.json": report("asr self-training report"),
        "text": "1",
        "transcribe-next.txt": "1",
    },
    "export-kaldi": {
        "wav/a-0123456789ab.wav": "3",
        "text": "1",
        "feats.ark": "3",
        "feats.scp": "2",
        "wav.scp": "2",
        ".asr-written": old_ledger("1", "2"),
    },
}


@pytest.mark.parametrize("kind", OLD_FOLDERS)
def test_folders_of_the_first_release_are_replaced_unless_edited(tmp_path, kind):
    for folder in "intact", "edited":
        write_in_turn(tmp_path / folder, OLD_FOLDERS[kind] | {"notes": "mine"})
    run(tmp_path / "intact", {"text": "new"}, kind)
    assert contents(tmp_path / "intact") == {"text": "new", "notes": "mine"}
    (tmp_path / "edited/text").write_text("corrected")
    assert refused(tmp_path / "edited", "text: was", kind, names=["text"])


def test_the_first_releases_segment_graphs_are_known_by_their_compression(tmp_path):
    write_text(ours := tmp_path / "lattices/a-00000000.slf.gz", "N=1")
    (edited := tmp_path / "lattices/b-00000000.slf.gz").write_bytes(gzip.compress(b"N=1"))
    run(tmp_path, {}, "graphs", replaces=lambda name: "/a-" in name)
    with pytest.raises(InputError, match="was edited"):
        run(tmp_path, {}, "graphs", replaces=lambda name: "/b-" in name)
    assert edited.exists() and not ours.exists()


def test_the_first_releases_ledger_vouches_for_any_name(tmp_path):
    write_in_turn(tmp_path, {"a.srt": "1", "b.srt": "2", ".asr-written": old_ledger("1", "2")})
    for name in "a.srt", "b.srt":
        run(tmp_path, {name: "new"}, "subtitles", replaces=nothing)
    assert contents(tmp_path) == {"a.srt": "new", "b.srt": "new"}


@pytest.mark.parametrize(
    ("path", "asked", "chosen"),
    [
        (None, None, "txt"),
        ("a", "srt", "srt"),
        ("a.v2", None, "txt"),
        ("A.SRT", None, "srt"),
        ("a.srt.gz", "srt", "srt"),
        ("a.ark.txt", None, "kaldi"),
        ("folder.srt", "txt", "txt"),
        ("a.txt", "srt", None),
    ],
)
def test_the_suffix_chooses_the_format(tmp_path, path, asked, chosen):
    (tmp_path / "folder.srt").mkdir()
    suffixes = {".txt": "txt", ".srt": "srt", ".ark.txt": "kaldi"}
    if chosen:
        assert choose_format(path and tmp_path / path, asked, suffixes, "txt") == chosen
    else:
        with pytest.raises(InputError, match="is for txt, not srt"):
            choose_format(path, asked, suffixes, "txt")
