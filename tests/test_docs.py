import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tools import write_command_reference as reference

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("recipes/*/README.md"))]
COMMANDS = reference.every_command()
QUICK = """
[[stage]]
name = "mono"
gaussians = 400
steps = ["flat", "6 * align grow"]
"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def test_the_reference_is_current():
    hint = "run `python -m tools.write_command_reference`"
    assert reference.PAGE.read_text("utf-8") == reference.reference(), hint


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w-]+\.md)\)", (DOCS / "README.md").read_text("utf-8")))
    assert listed | {"README.md"} == {page.name for page in DOCS.glob("*.md")}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text("utf-8"))
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs


@each_page
def test_commands_have_the_options_that_they_are_shown_with(page):
    text = page.read_text("utf-8")
    for line in re.findall(r"(?m)(?:^|`|\$ |\| )asr ([a-z][^`#|\n]*)(?:[`#]|$)", text):
        names = [name for name in COMMANDS if f"{line} ".startswith(f"{name} ")]
        assert names or any(name.startswith(f"{line.strip()} ") for name in COMMANDS), line
        for name in names:
            known = {flag for p in COMMANDS[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)) <= known, line


@each_page
def test_python_names_exist(page):
    text = page.read_text("utf-8")
    imports = re.findall(r"(?m)^from (asr[\w.]*) import (.*)", text)
    for module, names in [*imports, *re.findall(r"`(asr(?:\.\w+)*)\.(?!log`)(\w+)", text)]:
        for name in names.split(", "):
            assert hasattr(import_module(module), name) or import_module(f"{module}.{name}")
    for module in re.findall(r"python -m ((?:tools|recipes)[\w.]+\w)", text):
        assert ROOT.joinpath(*module.split(".")).with_suffix(".py").exists()


def test_the_tutorial_runs(demo, tmp_path, monkeypatch, run_asr):
    monkeypatch.chdir(tmp_path)
    for part, voices in ("train", "andy annie f1"), ("dev", "f2"), ("test", "m2"):
        for voice in voices.split():
            shutil.copytree(demo / "train" / voice, Path(part, voice))
    clips = [soundfile.read(clip)[0] for clip in sorted(demo.glob("train/m3/*.opus"))]
    Path("raw").mkdir()
    soundfile.write("raw/meeting.wav", np.concatenate(clips), 16_000)
    sentences = (path.read_text().strip().capitalize() for path in demo.glob("train/*/*.txt"))
    Path("books.txt").write_text(". ".join(sorted(sentences)))
    Path("quick.toml").write_text(QUICK)
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.S)
    for line in "".join(blocks).splitlines():
        arguments = shlex.split(line)[1:]
        quickly = ["--recipe", "quick.toml"] * arguments[0].endswith("train")
        status, _, errors = run_asr(*arguments, *quickly)
        assert status == 0, f"{line}: {errors}"
    for name in "first.work/report.html", "errors.html", "second.report/transcribe-next.txt":
        assert Path(name).read_text("utf-8")
    assert Path("meeting.srt").read_text().count(" the ") > 5
