"""Decode corpora with a model's neural network and without it, and compare errors and CPU time.

python -m tools.benchmark_network MODEL CORPUS... [-- OPTIONS OF asr decode]

MODEL is from `asr train --recipe network`. Times are of one thread, and leave out loading.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from asr.cli.options import show_table
from asr.evaluate.origin import read_report
from tools.measuring import run_asr

SYSTEMS = {"without": "--no-network", "with": "--network"}
FIGURES = "wer", "nce", "calibration_error"
REPORTED = "estimated_wer", "cpu_seconds"


def measure(model: Path | str, corpus: Path, options: list[str], work: Path) -> None:
    rows = []
    for name, option in SYSTEMS.items():
        arguments = model, corpus, "-o", work / name, "--jobs", 1, option, *options
        run_asr("decode", *arguments, may_skip=True)
        score, report = run_asr("score", corpus, work / name, "--json"), read_report(work / name)
        figures = json.loads(score.stdout)
        rows.append([name, *(figures[each] for each in FIGURES), *map(report.get, REPORTED)])
    print(f"{corpus}: {figures['words']} words in {report['audio_seconds']:.0f} s")
    show_table(["network", "WER", "NCE", "calibration error", "estimated WER", "CPU s"], rows)
    print(run_asr("compare", corpus, *(work / name for name in SYSTEMS)).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    split = [*sys.argv, "--"].index("--")
    arguments, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    for corpus in arguments.corpora:
        with tempfile.TemporaryDirectory() as work:
            measure(arguments.model, corpus, options, Path(work))


if __name__ == "__main__":
    main()
