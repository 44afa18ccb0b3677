"""Inputs of any size, made once by repeating, joining and cutting a little real speech."""

import json
import lzma
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, wraps
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

import asr
from asr.base.files import read_lines, write_text
from asr.corpus.audio import probe, read_audio
from asr.diagnose.spreadsheet import write_rows
from asr.lattice.folder import lattice_path
from asr.lattice.graph import concatenate
from asr.lexicon.files import save_lexicon
from tools.measuring import RATE, join_audio, run_asr

ORIGINALS = 150  # utterances, about 20 minutes


def kept(make: Callable[..., None]) -> Callable[..., Path]:
    """For a method that fills a folder. It then takes only the sizes, and returns the folder."""

    @wraps(make)
    def folder(self: "Inputs", *sizes: object) -> Path:
        path = self.work / "-".join(map(str, (make.__name__, *sizes)))
        if not (done := path / ".done").exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir(parents=True)
            make(self, path, *sizes)
            done.touch()
        return path

    return folder


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


KALDI_MODEL = Path(__file__).parents[2] / "tests" / "samples" / "kaldi" / "sat"


class Inputs:
    """`libri` holds `test` and `lm-text`. `out` is an empty folder for each measurement."""

    def __init__(self, libri: Path, work: Path) -> None:
        self.libri, self.work, self.out = libri, work / "inputs", work / "out"

    def clear_out(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir(parents=True)

    @cached_property
    def model(self) -> Path:
        return asr.bundled_model()

    @cached_property
    def _originals(self) -> tuple[asr.Utterance, ...]:
        return asr.read_corpus(self._wav()).utterances

    @kept
    def _wav(self, folder: Path) -> None:
        spoken = asr.read_corpus(self.libri / "test").utterances
        for each in spoken[:: max(len(spoken) // ORIGINALS, 1)][:ORIGINALS]:
            audio = join_audio([each], folder / each.speaker / f"{each.id}.wav")
            write_text(audio.with_suffix(".txt"), each.text)

    def _repeated(self, count: int) -> Iterable[tuple[str, asr.Utterance]]:
        """Each round of the originals has new ids and new speakers."""
        for number, each in enumerate(islice(cycle(self._originals), count)):
            yield f"{each.speaker}r{number // len(self._originals)}-{number:06}", each

    @kept
    def utterances(self, folder: Path, count: int) -> None:
        for name, each in self._repeated(count):
            path = folder / name.partition("-")[0] / f"{name}.wav"
            write_text(path.with_suffix(".txt"), each.text)
            os.link(each.recording.source, path)

    @kept
    def _recording(self, folder: Path, seconds: int) -> None:
        parts, left = [], seconds
        for each in cycle(self._originals):
            if left <= 0:
                break
            parts.append(each)
            left -= probe(each).duration
        write_text(folder / "talk.txt", " ".join(each.text for each in parts))
        join_audio(parts, folder / "talk.wav")

    def recording(self, seconds: int) -> Path:
        """With its text beside it."""
        return self._recording(seconds) / "talk.wav"

    @kept
    def _aligned(self, folder: Path) -> None:
        run_asr("align", self._wav(), "--check", "none", "-o", folder)

    @kept
    def clips(self, folder: Path, count: int, words: int, own_speakers: bool) -> None:
        """Files of a few words each, all by one speaker or each by its own."""
        timed, cut = defaultdict(list), []
        for _, line in read_lines(self._aligned() / "words.ctm"):
            name, _, start, duration, word, _ = line.split()
            timed[name].append((float(start), float(start) + float(duration), word))
        for each in self._originals:
            for at in range(0, len(timed[each.id]) - words + 1, words):
                starts, ends, said = zip(*timed[each.id][at : at + words], strict=True)
                span = {"start": max(starts[0] - 0.05, 0), "end": ends[-1] + 0.05}
                cut.append(replace(each, text=" ".join(said), **span))
        for number, each in enumerate(islice(cycle(cut), count)):
            path = folder / f"s{number * own_speakers}" / f"{number:06}.wav"
            write_text(path.with_suffix(".txt"), each.text)
            soundfile.write(path, read_audio(each).samples, RATE)

    @kept
    def _decode(self, folder: Path) -> None:
        run_asr("decode", self.model, self._wav(), "-o", folder)

    @kept
    def decoded(self, folder: Path, count: int) -> None:
        """Of `utterances(count)`, with its transcripts as `reference`."""
        timed, files = defaultdict(list), defaultdict(list)
        for _, line in read_lines(self._decode() / "words.ctm"):
            timed[line.split()[0]].append(line.split()[1:])
        (folder / "lattices").mkdir()
        for name, each in self._repeated(count):
            files["reference"].append(f"{name} {each.text}")
            files["text"].append(" ".join([name, *(word[3] for word in timed[each.id])]))
            files["words.ctm"] += [" ".join([name, *word]) for word in timed[each.id]]
            os.link(lattice_path(self._decode(), each.id), lattice_path(folder, name))
        for name, lines in files.items():
            write_lines(folder / name, lines)

    @kept
    def scored_lists(self, folder: Path, count: int) -> None:
        """The N-best lists of `decoded(count)` as `lists`, with made-up scores."""
        printed = run_asr("lattice", "nbest", self.decoded(count), "--format", "json").stdout
        lists = [json.loads(line) for line in printed.splitlines()]
        for sentence in (sentence for each in lists for sentence in each["sentences"]):
            sentence["log_probability"] = -len(sentence["text"])
        write_lines(folder / "lists", map(json.dumps, lists))

    @kept
    def aligned(self, folder: Path, seconds: int) -> None:
        run_asr("align", self.recording(seconds), "-o", folder)

    @kept
    def _graph(self, folder: Path, count: int) -> None:
        lattices = {each.utterance: each for each in asr.read_lattices(self._decode())}
        parts = [each for _, each in self._repeated(count)]
        graph = concatenate([lattices[each.id].graph for each in parts])
        asr.write_slf(folder / "talk.slf.gz", graph, lattices[parts[0].id].weights)
        write_lines(folder / "reference", [" ".join(["talk", *(each.text for each in parts)])])

    def graph(self, count: int) -> Path:
        """Those of so many utterances as one, with `reference` beside it."""
        return self._graph(count) / "talk.slf.gz"

    @kept
    def model_with_tree(self, folder: Path) -> None:
        run_asr("confidence-tree", self.model, self._decode(), "--ref", self._wav(), "-o", folder)

    @kept
    def _text(self, folder: Path, words: int) -> None:
        sentences, left = [], words
        with lzma.open(min(self.libri.glob("lm-text/*.xz")), "rt") as lines:
            for line in lines:
                sentences.append(line.strip().lower())
                if (left := left - len(line.split())) <= 0:
                    break
        write_lines(folder / "text.txt", sentences)
        priced = (
            f"{s.capitalize()}{f' for ${n:,}' * (n % 5 == 0)}." for n, s in enumerate(sentences)
        )
        write_text(folder / "prose.txt", " ".join(priced))

    def text(self, words: int) -> Path:
        return self._text(words) / "text.txt"

    def prose(self, words: int) -> Path:
        """All on one line."""
        return self._text(words) / "prose.txt"

    @kept
    def _lm(self, folder: Path, words: int, suffix: str) -> None:
        run_asr("lm", "train", self.text(words), "-o", folder / f"lm.{suffix}")

    def lm(self, words: int, suffix: str = "bin") -> Path:
        return self._lm(words, suffix) / f"lm.{suffix}"

    @kept
    def _lexicon(self, folder: Path, count: int) -> None:
        """A sample of CMUdict, and beyond its size compounds of its words."""
        listed = asr.load_lexicon("cmudict").entries
        words = np.random.default_rng(0).permutation([w for w in listed if w.isalpha()]).tolist()
        entries = {word: listed[word] for word in words[:count]}
        for first, second in zip(cycle(words), cycle(words[1:])):
            if len(entries) >= count:
                break
            phones = listed[first][0].phones + listed[second][0].phones
            entries[first + second] = (asr.Pronunciation(phones),)
        save_lexicon(asr.Lexicon(entries), folder / "words.dict")
        write_lines(folder / "words.txt", entries)
        asr.save_lm(asr.estimate_lm([list(entries)], order=1), folder / "lm.bin")

    def lexicon(self, count: int, name: str = "words.dict") -> Path:
        """Or its `words.txt`, or their unigram `lm.bin`."""
        return self._lexicon(count) / name

    @kept
    def model_of(self, folder: Path, words: int) -> None:
        language = asr.load_lm(self.lexicon(words, "lm.bin")), asr.load_lexicon(self.lexicon(words))
        asr.save_model(asr.load_model(self.model).with_language(*language), folder)

    @kept
    def _table(self, folder: Path, rows: int) -> None:
        random = np.random.default_rng(0)
        values, speakers = random.normal(size=(rows, 4)).round(3), np.arange(rows) // 40
        correct = (values[:, 0] + random.normal(size=rows) > -1).astype(int)
        cells = zip(speakers.tolist(), *values.T.tolist(), correct.tolist(), strict=True)
        write_rows(folder / "words.csv", [["speaker", *"abcd", "correct"], *cells])

    def table(self, rows: int) -> Path:
        """Of random features, with a speaker for each 40 rows."""
        return self._table(rows) / "words.csv"

    @kept
    def _matrix(self, folder: Path, tokens: int) -> None:
        own = np.resize(np.eye(100), (tokens, 100))
        distances = np.random.default_rng(0).normal(-3 * own).round(3)
        write_rows(folder / "distances.csv", distances.tolist())

    def matrix(self, tokens: int) -> Path:
        """Random distances to 100 words."""
        return self._matrix(tokens) / "distances.csv"
