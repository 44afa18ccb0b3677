"""What the benchmarks of transcribing and aligning share."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import soundfile

from asr.corpus.audio import read_audio
from asr.corpus.utterance import Utterance
from asr.evaluate.alignment import Counts, align_words
from asr.evaluate.plain import plain_words

RATE = 16000


class Run(NamedTuple):
    stdout: str
    cpu: float
    wall: float
    gigabytes: float


def run_asr(*arguments: object, **environment: str) -> Run:
    command, started = [sys.executable, "-m", "asr", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        stdout = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command[:8])}")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    return Run(stdout, cpu, wall, usage.ru_maxrss * 1024 / 1e9)


def join_audio(utterances: Iterable[Utterance], path: Path) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with soundfile.SoundFile(draft := path.with_name("draft.wav"), "w", RATE, 1) as joined:
            for utterance in utterances:
                joined.write(read_audio(utterance, RATE).samples.clip(-1, 1))
        draft.replace(path)
    return path


def word_error(references: Mapping[str, str], hypotheses: Mapping[str, str]) -> str:
    pairs = ((text, hypotheses.get(id_, "")) for id_, text in references.items())
    counts = Counts.total([align_words(*map(plain_words, pair)).counts for pair in pairs])
    return f"WER {counts.error_rate:.2f} of {counts.words} words"
