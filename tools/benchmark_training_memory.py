"""Peak memory of `asr train` on one thread, for corpora of different sizes. Linux only."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

SAMPLE_SECONDS = 0.01
# Anonymous memory leaves out mapped files, which the system can drop at any time.
ANONYMOUS = re.compile(r"RssAnon:\s+(\d+) kB")


def measure(corpus: Path, work: Path, until: str | None) -> tuple[float, float, float]:
    """Peak anonymous and resident megabytes, and CPU seconds."""
    options = "--lexicon", "cmudict", "--jobs", "1", "-o", work / "model"
    options += ("--until", until) if until else ()
    process = subprocess.Popen([sys.executable, "-m", "asr", "train", corpus, *options])
    peak, status_file = 0, Path(f"/proc/{process.pid}/status")
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max([peak, *map(int, ANONYMOUS.findall(status_file.read_text()))])
        time.sleep(SAMPLE_SECONDS)
    _, status, usage = ended
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        sys.exit(f"training on {corpus} failed")
    return peak / 1024, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="gets a new folder for each corpus")
    parser.add_argument("corpora", type=Path, nargs="+", help="the smallest first")
    parser.add_argument("--until", help="the last stage; by default all run")
    options = parser.parse_args()
    first = None
    for corpus in options.corpora:
        (work := options.work / corpus.name).mkdir(parents=True)  # a cached run would cost nothing
        anonymous, resident, seconds = measure(corpus, work, options.until)
        first = first or anonymous
        print(
            f"{corpus.name}: {anonymous:.0f} MB ({anonymous / first - 1:+.0%}),"
            f" {resident:.0f} MB with mapped files, {seconds:.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    main()
