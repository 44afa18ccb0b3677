"""Measure transcribing: accuracy, other recognisers, long recordings, start-up and streaming.

python -m tools.benchmark_transcribe ../shared/corpora WORK_FOLDER [PART...]

The parts are accuracy, peer, joined, microphones, start, stream and memory. The peers' results are
kept in the work folder, since they are slow.
"""

import argparse
import mmap
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import median

import numpy as np
import soundfile

from asr.corpus.audio import probe, read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Utterance
from asr.transcriber import Transcriber
from tools.benchmark_network import measure
from tools.benchmark_rejection import DIGITS
from tools.measuring import RATE, join_audio, run_asr, word_error
from tools.transcribing_peers import PEERS, run_peer

PARTS = "accuracy", "peer", "joined", "microphones", "start", "stream", "memory"
TEST_SETS = "libri/test", "libri/test-other", "commonvoice/test"


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.work = arguments, arguments.work
        self.libri = arguments.corpora / "libri"
        self.options = ["--jobs", 1, *(["--model", arguments.model] if arguments.model else [])]

    def transcribe(self, label: str, references: dict[str, str], *arguments: object) -> None:
        run = run_asr("transcribe", *arguments, *self.options)
        (self.work / f"{label}.txt").write_text(run.stdout)
        lines = (line.partition(" ")[::2] for line in run.stdout.splitlines())
        print(f"{label}: {word_error(references, dict(lines))}, {run.cpu:.1f} CPU s", flush=True)

    def accuracy(self) -> None:
        """Through `asr decode`, which can leave the network out."""
        for part in TEST_SETS:
            measure(self.arguments.model or "bundled", self.arguments.corpora / part, [], self.work)

    def peer(self) -> None:
        """All get the same files, and none is told who speaks."""
        for part, every in zip(TEST_SETS, self.arguments.every, strict=True):
            chosen = read_corpus(self.arguments.corpora / part).utterances[::every]
            seconds, speakers = sum(probe(u).duration for u in chosen), {u.speaker for u in chosen}
            print(f"{part}: {len(chosen)} files of {len(speakers)} speakers, {seconds:.0f} s")
            for name in PEERS:
                heard, cpu = run_peer(name, chosen, self.work)
                print(f"{name}: {word_error(texts(chosen), heard)}, {cpu:.1f} CPU s")
            self.transcribe("asr", texts(chosen), *(each.recording.source for each in chosen))

    def joined(self) -> None:
        """To set against `accuracy`'s figure for the cut utterances."""
        self.transcribe("test joined", self._join(1), self.work / "joined")

    def microphones(self) -> None:
        an4 = self.arguments.corpora / "an4" / "etc"
        listing, digits = an4 / "an4_test.fileids", self.arguments.corpora / "digits"
        self.transcribe(
            "AN4", texts(read_corpus(listing).utterances), listing, "--lm", an4 / "an4.lm"
        )
        (phrases := self.work / "digits.list").write_text("\n".join(DIGITS))
        said = {each.id: DIGITS[int(each.id[0])] for each in read_corpus(digits).utterances}
        files = sorted(digits.rglob("*.flac"))
        self.transcribe("digits", said, *files, "--phrases", phrases, "--least-match", 0)

    def start(self) -> None:
        test = read_corpus(self.libri / "test").utterances
        clip = min(test, key=lambda each: abs(probe(each).duration - 5))
        audio = join_audio([clip], self.work / "short.wav")
        audio.with_suffix(".txt").write_text(clip.text)
        (odd := self.work / "odd.txt").write_text(f"{clip.text} zorblat")
        align = "-o", self.work / "short", *self.options
        with tempfile.TemporaryDirectory() as empty:
            for name, cache, command in (
                ("transcribe", "a", ["transcribe", audio, *self.options]),
                ("align, with a wrong and unlisted word", "b", ["align", audio, odd, *align]),
                ("align", "b", ["align", audio, *align]),
                ("help", "b", ["--help"]),
            ):
                folders = dict.fromkeys(("NUMBA_CACHE_DIR", "ASR_CACHE"), f"{empty}/{cache}")
                first, *later = (run_asr(*command, **folders) for _ in range(6))
                cpu, wall = median(run.cpu for run in later), min(run.wall for run in later)
                print(f"{name}: median {cpu:.2f} CPU s, at best {wall:.2f} s by the clock")
                if "Compiling" in first.stderr:
                    print(f"  the first run says why: {first.cpu:.1f} CPU s, {first.wall:.1f} s")

    def stream(self) -> None:
        references, heard, delays = self._join(self.arguments.speakers), {}, []
        transcriber, started, seconds = Transcriber(self.arguments.model), time.process_time(), 0
        for speaker in references:
            samples, _ = soundfile.read(self.work / "joined" / f"{speaker}.wav", dtype="int16")
            stream, segments = transcriber.stream(RATE), []
            for at in range(0, len(samples), size := RATE // 50):
                before = time.process_time()
                for each in stream.feed(samples[at : at + size]):
                    ends = np.array([each.end, each.words[-1].end])
                    delays.append([*((at + size) / RATE - ends), time.process_time() - before])
                    segments.append(each)
            heard[speaker] = " ".join(each.text for each in segments + stream.finish())
            seconds += len(samples) / RATE
        cpu = (time.process_time() - started) / seconds
        print(f"stream: {word_error(references, heard)}, {cpu:.3f} CPU s a second")
        names = "audio after the end point", "audio after the last word", "CPU at the end point"
        for name, column in zip(names, np.transpose(delays), strict=True):
            print(f"  {name}: median, 95%, most", np.percentile(column, [50, 95, 100]).round(2))
        if (files := self.work / "test joined.txt").exists():
            lines = dict(line.split(maxsplit=1) for line in files.read_text().splitlines())
            print(f"  as files: {word_error(references, lines)}")

    def memory(self) -> None:
        """One stream of sentences with faint noise between them. Linux only."""
        test, tenth = read_corpus(self.libri / "test").utterances, self.arguments.hours * 360
        stream, sentences = Transcriber(self.arguments.model).stream(RATE), cycle(test)
        gap = np.random.default_rng(0).normal(0, 1e-4, int(self.arguments.gap * RATE))
        fed = spoken = segments = 0
        for part in range(1, 11):
            while fed < part * tenth * RATE:
                speech = read_audio(next(sentences), RATE).samples
                segments += len(stream.feed(speech)) + len(stream.feed(gap))
                fed, spoken = fed + len(speech) + len(gap), spoken + len(speech)
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            print(
                f"{fed / RATE / 3600:.1f} h, {spoken / RATE / 60:.0f} minutes of speech,"
                f" {segments} segments: {pages * mmap.PAGESIZE / 1e6:.0f} MB",
                flush=True,
            )

    def _join(self, every: int) -> dict[str, str]:
        speakers = defaultdict(list)
        for each in read_corpus(self.libri / "test").utterances:
            speakers[each.speaker].append(each)
        chosen = {name: speakers[name] for name in sorted(speakers)[::every]}
        for name, spoken in chosen.items():
            join_audio(spoken, self.work / "joined" / f"{name}.wav")
        return {name: " ".join(texts(spoken).values()) for name, spoken in chosen.items()}


def texts(utterances: Sequence[Utterance]) -> dict[str, str]:
    return {each.id: each.text for each in utterances}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--every", type=int, nargs=3, default=[6, 4, 3], help="nth file, for peer")
    parser.add_argument("--speakers", type=int, default=4, help="every nth, for stream")
    parser.add_argument("--hours", type=float, default=10, help="for memory")
    parser.add_argument("--gap", type=float, default=110, help="between sentences, for memory")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        getattr(Benchmark(arguments), part)()


if __name__ == "__main__":
    main()
