"""The units of parallel work: groups of speakers whose data lie in files that memory-map.

Files are written once and never changed, so a task can be run again, on any machine that sees
the folder.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.phones import Contexts
from asr.acoustic.statistics import Frames
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.kaldi_archives import ArchiveEntry
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Floats, Int32s, Seconds
from asr.corpus.utterance import Recording, StoredFeatures, Utterance
from asr.frontend.mfcc import Cepstra
from asr.frontend.normalisation import Normalisation
from asr.search.phone_graph import PhoneGraph
from asr.search.viterbi import StateAlignment

CACHE = Format("training cache", 2, summed=False)
_SHARD_SECONDS = 30.0, 1200.0
_FEWEST_SHARDS = 8

Trust = float | Sequence[float]  # in a word, or in each of its phones


class Example(NamedTuple):
    """An utterance to train on."""

    utterance: Utterance
    words: tuple[str, ...]
    weights: tuple[Trust, ...] | None = None  # by default 1; with no words, () rejects it all

    def word_weights(self) -> list[float]:
        if self.weights is None:
            return [1.0] * len(self.words)
        return [fmean(each) if isinstance(each, Sequence) else each for each in self.weights]


Speakers = Sequence[Sequence[Example]]  # a speaker with much speech is in several shards


@dataclass(frozen=True)
class Shard:
    """Only paths, so that it is cheap to send and to hold."""

    listing: Path  # of the examples
    cepstra: Path  # as analysed, before any normalisation
    augmentation: str = ""
    graph: Path | None = None
    normalisation: Path | None = None  # of the cepstra, by utterance
    features: Path | None = None
    alignment: Path | None = None
    transforms: Path | None = None  # fMLLR, by speaker

    @property
    def speakers(self) -> Speakers:
        rows = json.loads(self.listing.read_bytes())
        return [[_from_row(*row) for row in speaker] for speaker in rows]

    @property
    def identity(self) -> str:
        """Of the cepstra: what audio they are from, and how much of it could be read."""
        return fingerprint(self.cepstra.name, self.first_frame().tolist())

    def retold(self, speakers: Speakers) -> "Shard":
        """The same utterances with other words or weights."""
        return replace(self, listing=write_listing(speakers, self.listing.parents[1]))

    @property
    def examples(self) -> list[Example]:
        return [example for speaker in self.speakers for example in speaker]

    def first_frame(self) -> Int32s:
        """By utterance. One that could not be read has no frames."""
        return read(self.cepstra)["first_frame"]

    def speaker_frames(self) -> Iterator[slice]:
        bounds = self.first_frame()[np.cumsum([0, *map(len, self.speakers)])]
        return (slice(low, high) for low, high in pairwise(bounds))

    def utterance_cepstra(self) -> Iterator[Cepstra]:
        arrays = read(self.cepstra)
        for low, high in pairwise(arrays["first_frame"]):
            yield Cepstra(arrays["values"][low:high], arrays["loudness"][low:high])

    def speaker_cepstra(self) -> Iterator[list[Cepstra]]:
        cepstra = self.utterance_cepstra()
        return (list(islice(cepstra, len(speaker))) for speaker in self.speakers)

    def normalised_cepstra(self) -> Iterator[Cepstra]:
        rows = zip(read(self.normalisation)["rows"], self.utterance_cepstra(), strict=True)
        return (Normalisation(*row)(cepstra) for row, cepstra in rows)

    def phone_graph(self) -> tuple[PhoneGraph, Floats]:
        """With the weight of each unit."""
        arrays = read(self.graph)
        contexts = Contexts(*(arrays.pop(name) for name in Contexts._fields))
        weight = arrays.pop("weight")
        return PhoneGraph(contexts=contexts, **arrays), weight

    def aligned(self) -> StateAlignment:
        arrays = read(self.alignment)
        return StateAlignment(self.first_frame(), arrays["unit"], arrays["place"], arrays["cost"])

    def frames(self) -> Frames:
        labels = read(self.alignment)
        return Frames(read(self.features)["features"], labels["state"], labels["weight"])


def total_frames(shards: Sequence[Shard]) -> int:
    return sum(int(shard.first_frame()[-1]) for shard in shards)


def read(path: Path | None) -> dict[str, Any]:
    if path is None:
        raise RuntimeError("a step ran before the one that makes its input")
    return load_arrays(path, CACHE).arrays


def write(path: Path, **arrays: Any) -> Path:
    save_arrays(path, CACHE, arrays)
    return path


def write_listing(speakers: Speakers, folder: Path) -> Path:
    """Always written afresh: it may name commands, and only those that the user allowed may run."""
    text = json.dumps([[_to_row(example) for example in speaker] for speaker in speakers])
    write_text(path := folder / "listings" / fingerprint(CACHE, text), text)
    return path


def _to_row(example: Example) -> list[Any]:
    utterance, recording = example.utterance, example.utterance.recording
    source = str(recording.source), isinstance(recording.source, Path)
    where = [recording.id, *source, recording.offset, recording.scored_as]
    stored = utterance.features and [*utterance.features.entry[1:], utterance.features.step]
    span = [utterance.start, utterance.end, utterance.channel, *(stored or ())]
    return [utterance.id, utterance.speaker, where, span, example.words, example.weights]


def _from_row(name: str, speaker: str, where: Any, span: Any, words: Any, weights: Any) -> Example:
    recording_id, source, is_file, offset, scored_as = where
    source, scored_as = Path(source) if is_file else source, scored_as and tuple(scored_as)
    recording = Recording(recording_id, source, offset, scored_as)
    stored = StoredFeatures(ArchiveEntry(source, *span[3:-1]), span[-1]) if span[3:] else None
    utterance = replace(Utterance(name, recording, speaker, None, *span[:3]), features=stored)
    return Example(utterance, tuple(words), None if weights is None else tuple(weights))


def group_speakers(examples: Sequence[Example], durations: Sequence[Seconds]) -> list[Speakers]:
    """Deal speakers into shards. The grouping depends on the corpus alone, not on the workers."""
    size = float(np.clip(sum(durations) / _FEWEST_SHARDS, *_SHARD_SECONDS))
    by_speaker = defaultdict(list)
    for number, example in enumerate(examples):
        by_speaker[example.utterance.speaker].append(number)
    shards: list[list[tuple[Example, ...]]] = []
    filled = np.inf
    for _, numbers in sorted(by_speaker.items()):
        seconds = sum(durations[number] for number in numbers)
        parts = min(int(seconds // _SHARD_SECONDS[1]) + 1, len(numbers))
        for part in np.array_split(numbers, parts):
            if filled + seconds / parts / 2 > size:
                shards.append([])
                filled = 0.0
            shards[-1].append(tuple(examples[number] for number in part))
            filled += seconds / parts
    return list(map(tuple, shards))
