"""What the benchmarks share."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import soundfile

from asr.cli.options import SOME_SKIPPED
from asr.corpus.audio import read_audio
from asr.corpus.utterance import Utterance
from asr.evaluate.alignment import Counts, align_words
from asr.evaluate.plain import plain_words

RATE = 16000
# A process's peak memory starts at its parent's, so a bare Python stands in between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
print(end=f"\\n{cpu} {wall} {usage.ru_maxrss * 1024 / 1e9}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    stdout: str
    cpu: float
    wall: float
    gigabytes: float
    stderr: str

    def __str__(self) -> str:
        return f"{self.cpu:7.2f} CPU s {self.gigabytes:5.2f} GB"


def run(*command: object, may_skip: bool = False, **environment: str) -> Run:
    """Run a program to its end. With `may_skip`, asr's exit status 3 is no failure."""
    arguments = list(map(str, command))
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | environment,
    )
    if done.returncode not in (0, SOME_SKIPPED * may_skip):
        sys.exit(f"failed: {' '.join(arguments[:12])}\n{done.stderr[-2000:]}")
    stdout, _, figures = done.stdout.rpartition("\n")
    return Run(stdout, *map(float, figures.split()), done.stderr)


def run_asr(*arguments: object, **options: Any) -> Run:
    return run(sys.executable, "-m", "asr", *arguments, **options)


def join_audio(utterances: Iterable[Utterance], path: Path) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(draft := path.with_stem("draft"), "w", RATE, 1) as joined:
            for utterance in utterances:
                joined.write(read_audio(utterance, RATE).samples.clip(-1, 1))
        draft.replace(path)
    return path


def word_error(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> str:
    pairs = ((text, hypotheses.get(id_, "")) for id_, text in references.items())
    counts = Counts.total([align_words(*map(plain_words, pair)).counts for pair in pairs])
    return f"WER {counts.error_rate:.2f} of {counts.words} words"
