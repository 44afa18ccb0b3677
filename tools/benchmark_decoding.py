"""Start-up, memory and the gain from a second thread, through the command line.

    python -m tools.benchmark_decoding ../shared/corpora/libri WORK

Run it on an idle machine with two cores or more.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from asr.cli.options import show_table
from recipes.experiment import Experiment


def run(*commands: list[object]) -> list[float]:
    """Start the commands together. Gives wall seconds, CPU seconds and the largest's gigabytes."""
    started, cpu, memory = time.perf_counter(), 0.0, 0.0
    for process in [
        subprocess.Popen([sys.executable, "-m", "asr", *map(str, c)]) for c in commands
    ]:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {process.args}")
        cpu, memory = cpu + usage.ru_utime + usage.ru_stime, max(memory, usage.ru_maxrss * 1024e-9)
    return [time.perf_counter() - started, cpu, memory]


def main(experiment: Experiment) -> None:
    experiment.trained("lda")
    experiment.lm("small")
    model, test = experiment.work / "models" / "lda", experiment.part("test")
    clip = min(test.rglob("*.wav"), key=lambda path: path.stat().st_size)

    def decode(corpus: Path, out: str, *options: object) -> list[object]:
        return [
            "decode",
            model,
            corpus,
            "-o",
            experiment.output(out, test),
            "--adapt",
            "none",
            *options,
        ]

    run(decode(clip, "timed"))  # compiles
    rows = {
        "one clip, pruned trigram by --lm": run(
            decode(clip, "timed", "--lm", experiment.work / "small.bin")
        ),
        "one clip, full trigram": run(decode(clip, "timed")),
        "test, one thread": run(decode(test, "timed", "--jobs", 1)),
        "test, two threads": run(decode(test, "timed", "--jobs", 2)),
        "test twice, two processes": run(
            *(decode(test, f"timed{n}", "--jobs", 1) for n in range(2))
        ),
    }
    show_table(
        ["asr decode", "wall s", "CPU s", "peak GB"], ([name, *row] for name, row in rows.items())
    )


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
