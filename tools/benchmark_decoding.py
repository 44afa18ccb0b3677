"""Start-up, memory and the gain from a second thread, through the command line.

    python -m tools.benchmark_decoding ../shared/corpora/libri WORK

Run it on an idle machine with two cores or more.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from asr.cli.options import show_table
from recipes.experiment import Experiment
from tools.measuring import run_asr


def run(*commands: list[object]) -> list[float]:
    """Start the commands together. Gives wall seconds, CPU seconds and the largest's gigabytes."""
    with ThreadPoolExecutor(len(commands)) as threads:
        _, cpu, wall, memory, _ = zip(
            *threads.map(lambda each: run_asr(*each), commands), strict=True
        )
    return [max(wall), sum(cpu), max(memory)]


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
