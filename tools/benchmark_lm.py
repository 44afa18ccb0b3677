"""Measure estimation, loading and pruning, beside IRSTLM where it is installed.

python tools/benchmark_lm.py ../shared/corpora/libri WORK_FOLDER
"""

import argparse
import json
import lzma
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from asr.lm.files import load_lm

ASR = [sys.executable, "-m", "asr", "lm"]


def measure(label: str, command: list[str | Path]) -> None:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    seconds, gigabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    print(f"{label:44}{seconds:7.1f} CPU s{gigabytes:7.2f} GB", flush=True)


def report_perplexity(model: Path, work: Path) -> None:
    for part in ("dev", "test"):
        command = [*ASR, "perplexity", model, work / f"{part}.txt", "--json"]
        figures = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        print(f"  perplexity on {part}: {figures['perplexity']:.2f}", flush=True)


def prepare(corpus: Path, work: Path) -> None:
    """Uncompressed text, and for IRSTLM the same with sentence markers."""
    with (work / "text.txt").open("wb") as plain, (work / "marked.txt").open("wb") as marked:
        for part in sorted((corpus / "lm-text").glob("*.xz")):
            with lzma.open(part) as lines:
                for line in lines:
                    plain.write(line)
                    marked.write(b"<s> " + line.rstrip() + b" </s>\n")
    for name in ("dev", "test"):
        files = sorted((corpus / name).rglob("*.trans.txt"))
        said = [line.split(maxsplit=1)[1] for f in files for line in f.read_text().splitlines()]
        (work / f"{name}.txt").write_text("\n".join(said))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    work = arguments.work
    work.mkdir(parents=True, exist_ok=True)
    prepare(arguments.corpus, work)
    text, arpa, binary, other = (work / n for n in ("text.txt", "lm.arpa", "lm.bin", "other.bin"))

    measure("warm-up: a small text to ARPA", [*ASR, "train", work / "dev.txt", "-o", arpa])
    measure("warm-up: its ARPA to binary", [*ASR, "convert", arpa, "-o", binary])
    measure("trigram to ARPA", [*ASR, "train", text, "-o", arpa])
    measure("ARPA to binary", [*ASR, "convert", arpa, "-o", binary])
    report_perplexity(binary, work)
    start = time.process_time()
    load_lm(binary)
    print(f"{'opening the binary form':44}{time.process_time() - start:7.3f} CPU s")

    if tlm := shutil.which("tlm", path=f"{os.environ['PATH']}:/usr/lib/irstlm/bin"):
        options = [f"-tr={work / 'marked.txt'}", "-n=3", "-lm=ikn", "-ps=no", f"-o={arpa}"]
        measure("IRSTLM: trigram to ARPA", [tlm, *options])
        measure("IRSTLM's ARPA to binary", [*ASR, "convert", arpa, "-o", other])
        report_perplexity(other, work)

    measure("trigram with cut-offs 0,2,3", [*ASR, "train", text, "--cutoffs", "0,2,3", "-o", other])
    report_perplexity(other, work)
    longer = [*[text] * 8, "--cutoffs", "0,16,24", "-o", work / "long.bin"]
    measure("the same n-grams from 8 times the text", [*ASR, "train", *longer])
    size = str(len(load_lm(other).automaton.word))
    measure(
        f"trigram pruned to as many: {size}", [*ASR, "prune", binary, "--ngrams", size, "-o", other]
    )
    report_perplexity(other, work)
    measure("4-gram to binary", [*ASR, "train", text, "--order", "4", "-o", binary])
    report_perplexity(binary, work)
    measure(f"4-gram pruned to {size}", [*ASR, "prune", binary, "--ngrams", size, "-o", other])
    report_perplexity(other, work)


if __name__ == "__main__":
    main()
