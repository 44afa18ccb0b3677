"""The units of parallel work: groups of speakers whose data lie in files that memory-map.

Files are written once and never changed, so a task can be run again, on any machine that sees
the folder.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.phones import Contexts
from asr.acoustic.statistics import Frames
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Floats, Ints, Seconds
from asr.corpus.utterance import Utterance
from asr.frontend.analysis import Cepstra
from asr.search.phone_graph import PhoneGraph
from asr.search.viterbi import Alignment

CACHE = Format("training cache", 1)
_SHARD_SECONDS = 30.0, 1200.0
_FEWEST_SHARDS, _MOST_SHARDS = 8, 400


class Example(NamedTuple):
    """An utterance to train on."""

    utterance: Utterance
    words: tuple[str, ...]
    weights: tuple[float, ...] | None = None  # how far to trust each word; by default fully


@dataclass(frozen=True)
class Shard:
    speakers: tuple[tuple[Example, ...], ...]  # a speaker with much speech is in several shards
    cepstra: Path
    augmentation: str = ""
    graph: Path | None = None
    features: Path | None = None
    alignment: Path | None = None
    transforms: Path | None = None  # fMLLR, by speaker

    @property
    def examples(self) -> list[Example]:
        return [example for speaker in self.speakers for example in speaker]

    def first_frame(self) -> Ints:
        """By utterance. One that could not be read has no frames."""
        return read(self.cepstra)["first_frame"]

    def speaker_frames(self) -> Iterator[slice]:
        bounds = self.first_frame()[np.cumsum([0, *map(len, self.speakers)])]
        return (slice(low, high) for low, high in pairwise(bounds))

    def utterance_cepstra(self) -> Iterator[Cepstra]:
        arrays = read(self.cepstra)
        for low, high in pairwise(arrays["first_frame"]):
            yield Cepstra(arrays["values"][low:high], arrays["loudness"][low:high])

    def phone_graph(self) -> tuple[PhoneGraph, Floats]:
        """With the weight of each unit."""
        arrays = read(self.graph)
        contexts = Contexts(*(arrays.pop(name) for name in Contexts._fields))
        weight = arrays.pop("weight")
        return PhoneGraph(contexts=contexts, **arrays), weight

    def aligned(self) -> Alignment:
        arrays = read(self.alignment)
        return Alignment(self.first_frame(), arrays["unit"], arrays["place"], arrays["cost"])

    def frames(self) -> Frames:
        labels = read(self.alignment)
        return Frames(read(self.features)["features"], labels["state"], labels["weight"])


def read(path: Path | None) -> dict[str, Any]:
    if path is None:
        raise RuntimeError("a step ran before the one that makes its input")
    return load_arrays(path, CACHE).arrays


def write(path: Path, **arrays: Any) -> Path:
    save_arrays(path, CACHE, arrays)
    return path


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def group_speakers(
    examples: Sequence[Example], durations: Sequence[Seconds]
) -> list[tuple[tuple[Example, ...], ...]]:
    """Deal speakers into shards. The grouping depends on the corpus alone, not on the workers."""
    total = sum(durations)
    size = max(float(np.clip(total / _FEWEST_SHARDS, *_SHARD_SECONDS)), total / _MOST_SHARDS)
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
