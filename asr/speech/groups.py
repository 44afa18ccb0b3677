"""Dealing a corpus out to workers, in groups of one speaker's audio."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.speech.sources import AudioSource

Item = TypeVar("Item")
Result = TypeVar("Result")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

ADAPTED_TOGETHER: Seconds = 600.0  # this bounds memory, and more would add little
_PROBED_TOGETHER = 50


class SpeakerGroup(NamedTuple):
    sources: list[AudioSource]  # of one speaker and one bandwidth
    map: Mapper = map  # may run on several threads
    track: Callable[[list[Any]], Iterable[Any]] = iter  # may show progress over a list's items


def by_speaker(
    work: Callable[[SpeakerGroup], list[Result]],
    utterances: Sequence[Utterance],
    band_of: Callable[[int], Hashable],
    workers: Workers,
    description: str,
) -> Iterator[Result | Skipped]:
    """Run `work` on each group, and yield its results. `band_of` takes a sample rate."""
    utterances = [each.anchored() for each in utterances] if workers.remote else utterances
    starts, voices = range(0, len(utterances), _PROBED_TOGETHER), defaultdict(list)
    for probed in workers.map(_probe, (utterances[at : at + _PROBED_TOGETHER] for at in starts)):
        for source in probed:
            if isinstance(source, Skipped):
                yield source
            else:
                voices[source.utterance.speaker, band_of(source.rate)].append(source)
    groups = [run for voice in voices.values() for run in even_runs(voice)]
    if workers.remote or len(groups) >= 4 * workers.count:
        results = track(workers.map(work, map(SpeakerGroup, groups)), description, len(groups))
    elif len(groups) > 1:  # too few to keep the threads busy, so they share each one's segments
        shared = (work(SpeakerGroup(group, workers.map)) for group in groups)
        results = track(shared, description, len(groups))
    else:
        inner = partial(_track_list, description)
        results = (work(SpeakerGroup(group, workers.map, inner)) for group in groups)
    with one_blas_thread():
        for found in results:
            yield from found


def even_runs(items: Sequence[Any], longest: Seconds = ADAPTED_TOGETHER) -> list[list[Any]]:
    """Split items that have a `duration` into the fewest even runs of about `longest` at most."""
    ends = np.cumsum([0, *(item.duration for item in items)]) + 1e-9
    count, runs = np.ceil(ends[-1] / longest), defaultdict(list)
    for item, middle in zip(items, (ends[:-1] + ends[1:]) / 2, strict=True):
        runs[int(middle / ends[-1] * count)].append(item)
    return list(runs.values())


def or_skipped(utterance: Utterance, function: Callable[[], Result]) -> Result | Skipped:
    """The function's result, or why the utterance is of no use to it."""
    try:
        return function()
    except InputError as error:
        return Skipped(utterance.id, str(error))


def _probe(utterances: Sequence[Utterance]) -> list[AudioSource | Skipped]:
    return [or_skipped(each, partial(AudioSource.of, each)) for each in utterances]


def _track_list(description: str, items: list[Item]) -> Iterable[Item]:
    return track(items, description, len(items))
