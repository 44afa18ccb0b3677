import inspect
import re
from dataclasses import is_dataclass
from pathlib import Path

import asr
from tools import benchmark_commands as benchmark
from tools.measuring import run
from tools.timing.calls import CALLS
from tools.timing.commands import COMMANDS
from tools.write_command_reference import every_command


def test_every_command_has_a_row():
    assert {row.name for row in COMMANDS} == {"--help", *every_command()}


def test_every_public_call_has_a_row():
    def does_work(value):
        is_record = inspect.isclass(value) and issubclass(value, tuple | Exception)
        return callable(value) and not (is_record or is_dataclass(value))

    calls = {name for name in asr.__all__ if does_work(getattr(asr, name))}
    calls -= {"Cluster"}  # tools/benchmark_cluster.py times it
    documented = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    for owner in asr.Transcriber, asr.Aligner, asr.Model:
        methods = (name for name, value in vars(owner).items() if inspect.isfunction(value))
        shown = (name for name in methods if re.search(rf"`\.?{name}\(", documented))
        calls |= {f"{owner.__name__}.{name}" for name in shown}
    assert {name for row in CALLS for name in row.label.split(", ")} == calls


def test_the_page_has_only_rows_that_are_timed():
    table = benchmark.PAGE.read_text("utf-8").partition(benchmark.HEADER)[2].splitlines()
    headings = [re.match(r"\|[^|]*\|[^|]*\|", line)[0] for line in table]
    assert headings and set(headings) <= set(map(benchmark.heading, benchmark.ROWS))


def test_chosen_rows_are_measured_and_the_others_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    kept, stale = (f"{benchmark.heading(row)} old |" for row in (COMMANDS[1], COMMANDS[0]))
    (page := tmp_path / "page.md").write_text(f"Text\n{benchmark.HEADER}{stale}\n{kept}\n")
    benchmark.main(["none", str(tmp_path), "help", "load_recipe", "--page", str(page)])
    text, _, _, first, second, third = page.read_text().splitlines()
    assert (text, second) == ("Text", kept)
    for line, name in (first, "asr --help"), (third, "load_recipe"):
        assert re.match(rf"\| `{name}` \|[^|]*\| [\d.]+ / [\d.]+ / [1-9]\d+ \|", line)


def test_a_programs_memory_is_its_own():
    ballast = b"x" * 200_000_000
    assert run("true").gigabytes < 0.1 < len(ballast) / 1e9
