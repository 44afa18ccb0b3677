import pytest

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder


def run(folder, files, kind="decode", **options):
    with OutputFolder(folder, kind, **options) as out:
        for name, text in files.items():
            out.write(name, text)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in paths}
    return {name: path.read_text() for name, path in named.items() if not name.startswith(".")}


def test_a_run_replaces_the_last_and_leaves_the_users_files(tmp_path):
    run(tmp_path, {"text": "1", "graphs/a": "1"})
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, {"text": "2", "b": "2"})
    assert contents(tmp_path) == {"text": "2", "b": "2", "notes": "mine"}
    assert not (tmp_path / "graphs").exists()


def test_an_edited_result_is_refused_before_any_work(tmp_path):
    run(tmp_path, {"text": "1"})
    (tmp_path / "text").write_text("2")
    with pytest.raises(InputError, match="text: was edited"):
        OutputFolder(tmp_path, "decode").__enter__()
