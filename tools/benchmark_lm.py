"""Measure estimation, loading and pruning, beside IRSTLM where it is installed.

python -m tools.benchmark_lm ../shared/corpora/libri WORK_FOLDER
"""

import argparse
import json
import lzma
import os
import shutil
import time
from pathlib import Path

from asr.lm.files import load_lm
from tools.measuring import run, run_asr


def measure(label: str, *arguments: object) -> None:
    print(f"{label:44}{run_asr('lm', *arguments)}", flush=True)


def report_perplexity(model: Path, work: Path) -> None:
    for part in ("dev", "test"):
        figures = json.loads(
            run_asr("lm", "perplexity", model, work / f"{part}.txt", "--json").stdout
        )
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

    measure("warm-up: a small text to ARPA", "train", work / "dev.txt", "-o", arpa)
    measure("warm-up: its ARPA to binary", "convert", arpa, "-o", binary)
    measure("trigram to ARPA", "train", text, "-o", arpa)
    measure("ARPA to binary", "convert", arpa, "-o", binary)
    report_perplexity(binary, work)
    start = time.process_time()
    load_lm(binary)
    print(f"{'opening the binary form':44}{time.process_time() - start:7.3f} CPU s")

    if tlm := shutil.which("tlm", path=f"{os.environ['PATH']}:/usr/lib/irstlm/bin"):
        options = [f"-tr={work / 'marked.txt'}", "-n=3", "-lm=ikn", "-ps=no", f"-o={arpa}"]
        print(f"{'IRSTLM: trigram to ARPA':44}{run(tlm, *options)}", flush=True)
        measure("IRSTLM's ARPA to binary", "convert", arpa, "-o", other)
        report_perplexity(other, work)

    measure("trigram with cut-offs 0,2,3", "train", text, "--cutoffs", "0,2,3", "-o", other)
    report_perplexity(other, work)
    longer = [*[text] * 8, "--cutoffs", "0,16,24", "-o", work / "long.bin"]
    measure("the same n-grams from 8 times the text", "train", *longer)
    size = str(len(load_lm(other).automaton.word))
    measure(f"trigram pruned to as many: {size}", "prune", binary, "--ngrams", size, "-o", other)
    report_perplexity(other, work)
    measure("4-gram to binary", "train", text, "--order", "4", "-o", binary)
    report_perplexity(binary, work)
    measure(f"4-gram pruned to {size}", "prune", binary, "--ngrams", size, "-o", other)
    report_perplexity(other, work)


if __name__ == "__main__":
    main()
