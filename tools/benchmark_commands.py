"""Time every command and public call at three sizes, and write the table of docs/timings.md.

python -m tools.benchmark_commands ../shared/corpora/libri WORK [PATTERN...]

Patterns choose rows by their first column, and the other rows stay as they are. WORK keeps the
inputs; empty it when the bundled model changes. Linux only.
"""

import argparse
import json
import re
import sys
import time
from pathlib import Path

from asr.base.files import write_text
from tools.measuring import run, run_asr
from tools.timing.calls import CALLS, Call
from tools.timing.commands import COMMANDS, Command
from tools.timing.inputs import Inputs
from tools.write_command_reference import every_command

PAGE = Path(__file__).parents[1] / "docs" / "timings.md"
ROWS: list[Command | Call] = [*COMMANDS, *CALLS]
HEADER = "| Command or call | Input | Small | Usual | Ten times |\n|---|---|---|---|---|\n"
Cost = tuple[float, float, float]  # wall seconds, CPU seconds and gigabytes


def time_command(row: Command, inputs: Inputs, size: int) -> Cost:
    arguments = [*row.name.split(), *row.arguments(inputs, size), *row.options.split()]
    if row.output:
        arguments += "-o", inputs.out / row.output
    if row.name in (commands := every_command()):
        arguments += ["--jobs", 1] * any(each.name == "jobs" for each in commands[row.name].params)
    for _ in range(2):
        inputs.clear_out()
        done = run_asr(*arguments, may_skip=True)
        if "Compiling" not in done.stderr:
            break
    return done.wall, done.cpu, done.gigabytes


def time_call(row: Call, inputs: Inputs, size: int) -> Cost:
    inputs.clear_out()
    call = row.prepare(inputs, size)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    wall, cpu = time.perf_counter(), time.process_time()
    call()
    seconds = time.perf_counter() - wall, time.process_time() - cpu
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return *seconds, int(peak) * 1024 / 1e9


def measure(row: Command | Call, inputs: Inputs) -> list[Cost]:
    if isinstance(row, Command):
        return [time_command(row, inputs, size) for size in row.shape.sizes]
    places = inputs.libri, inputs.out.parent
    command = sys.executable, "-m", __spec__.name, *places, "--call", ROWS.index(row)
    for _ in range(2):  # making inputs would add to the process's memory
        before = set(inputs.work.glob("*"))
        done = run(*command, OPENBLAS_NUM_THREADS="1")
        if before == set(inputs.work.glob("*")):
            break
    return json.loads(done.stdout)


def heading(row: Command | Call) -> str:
    return f"| `{row.label}` | {row.shape} |"


def cells(costs: list[Cost]) -> str:
    def seconds(value: float) -> str:
        return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f}"

    shown = [f"{seconds(wall)} / {seconds(cpu)} / {1000 * size:.0f}" for wall, cpu, size in costs]
    return "".join(f" {cell} |" for cell in [*shown, "", ""][:3])


def record(page: Path, line: str) -> None:
    """Replace one row of the table that ends the page."""
    text, _, table = page.read_text().partition(HEADER)
    lines = [line, *table.splitlines()]
    found = (next((x for x in lines if x.startswith(heading(row))), None) for row in ROWS)
    write_text(page, text + HEADER + "".join(f"{each}\n" for each in found if each))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("libri", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("patterns", nargs="*", default=[""], help="regular expressions")
    parser.add_argument("--page", type=Path, default=PAGE)
    parser.add_argument("--call", type=int, help=argparse.SUPPRESS)  # in a process of its own
    options = parser.parse_args(arguments)
    inputs = Inputs(options.libri.resolve(), options.work.resolve())
    if options.call is not None:
        row = ROWS[options.call]
        costs = [time_call(row, inputs, size) for size in (row.shape.sizes[0], *row.shape.sizes)]
        print(json.dumps(costs[1:]))  # the first loads the kernels
        return
    chosen = [row for row in ROWS if re.search("|".join(options.patterns), row.label)]
    for row in chosen or parser.error("no row matches"):
        print(line := heading(row) + cells(measure(row, inputs)), flush=True)
        record(options.page, line)


if __name__ == "__main__":
    main()
