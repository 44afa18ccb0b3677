import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

from asr.cli import options
from asr.cli.commands import Task, declared
from asr.confidence.measures import MEASURES
from asr.lattice.decide import RULES

ROOT = Path(__file__).parents[2]


def python(*arguments, cwd=ROOT):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def test_numpy_is_not_loaded_before_its_threads_are_bounded():
    check = "import sys, asr.cli.main as m; m.assemble(); sys.exit('numpy' in sys.modules)"
    assert python("-c", check).returncode == 0


def test_the_choices_of_options_are_the_librarys():
    assert get_args(options.Rule) == RULES
    assert set(get_args(options.Measure)) == set(MEASURES)


def test_help_lists_every_command_under_its_task(run_asr):
    status, text, _ = run_asr("--help")
    sections = dict(re.findall(r"(?m)^(\w[\w ]+):\n((?:  .*\n)+)", text))
    assert status == 0 and list(sections) == ["Options", *get_args(Task)]
    for name, each in declared.items():
        assert re.search(rf"(?m)^  {name}  +[A-Z]", sections[each.task]), name


def test_the_version_is_the_projects(run_asr):
    version = re.search(r'(?m)^version = "(.*)"', (ROOT / "pyproject.toml").read_text())[1]
    assert run_asr("--version")[:2] == (0, f"asr {version}\n")


@pytest.mark.parametrize("place", [None, 0, 1, 3])
def test_verbose_may_stand_anywhere(tmp_path, place):
    (tmp_path / "prose").write_text("One. Two.")
    arguments = ["text", "normalize", tmp_path / "prose"]
    if place is not None:
        arguments.insert(place, "-v")
    done = python("-m", "asr", *arguments)
    assert done.stdout == "one\ntwo\n" and ("s of CPU" in done.stderr) == (place is not None)


def test_a_work_folder_keeps_a_log_of_its_runs(run_asr, tmp_path):
    arguments = "train", tmp_path / "absent", "--lexicon", "graphemes", "-o", tmp_path / "model"
    assert run_asr(*arguments)[0] == 2 and not list(tmp_path.iterdir())
    (tmp_path / "model.work").mkdir()
    assert run_asr(*arguments)[0] == run_asr(*arguments)[0] == 2
    log = (tmp_path / "model.work/asr.log").read_text()
    assert log.count("--lexicon graphemes") == len(re.findall("failed: .*absent", log)) == 2


@pytest.mark.parametrize(
    ("given", "value"),
    [("mix", "'mix'"), ("1", "0"), ("12", "11"), ("0", None), ("left", None), ("9" * 5000, None)],
    ids=lambda value: str(value)[:5],
)
def test_channels_are_counted_from_one(given, value):
    app = typer.Typer()

    @app.command()
    def show(channel: options.Channel = "auto"):
        print(repr(channel), end="")

    result = CliRunner().invoke(app, ["--channel", given])
    assert result.stdout == value if value else result.exit_code == 2
