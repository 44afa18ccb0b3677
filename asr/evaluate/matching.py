"""Finding the part of a hypothesis that belongs to each reference utterance."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.corpus.listing import as_id
from asr.evaluate.ctm import CtmWord, read_ctm
from asr.evaluate.transcripts import Transcript, Transcripts, layout_of, load_transcripts

_CHANNEL_NUMBERS = {"a": "1", "b": "2"}


class Matched(NamedTuple):
    path: Path
    heard: dict[str, Transcript | list[CtmWord]]  # by the reference's id
    unmatched: list[str]  # utterances or channels that the reference lacks
    nist: bool  # whether the hypothesis is written with NIST's marks


def match_hypothesis(reference: Transcripts, path: Path, encoding: str = "utf-8") -> Matched:
    layout = layout_of(path, encoding)
    if layout == "decoded" and reference.layout == "stm":
        layout, path, encoding = "ctm", path / "words.ctm", "utf-8"
    if layout == "ctm":
        timed, unmatched = _by_time(reference.utterances, read_ctm(path, encoding))
        return Matched(path, dict(timed), unmatched, True)
    hypothesis = load_transcripts(path, encoding)
    names = _Names(each.id for each in reference.utterances)
    found = {names.find(each.id): each for each in hypothesis.utterances}
    unmatched = [each.id for each in hypothesis.utterances if names.find(each.id) is None]
    texts = {name: each for name, each in found.items() if name is not None}
    heard: dict[str, Transcript | list[CtmWord]] = dict(texts)
    if layout == "decoded" and (path / "words.ctm").is_file():
        words = read_ctm(path / "words.ctm")
        timed, _ = _by_time(reference.utterances, words)
        in_step = _in_step(hypothesis.utterances, words)
        for name, each in texts.items():  # `text` is the result; the CTM only adds to it
            for run in (in_step.get(each.id, []), timed.get(name, [])):
                if [word.word for word in run] == each.text.split():
                    heard[name] = run
    return Matched(hypothesis.path, heard, unmatched, layout in ("trn", "stm"))


class _Names:
    """Finds a name exactly, or else ignoring case as sclite does."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {as_id(name).lower(): name for name in self._names}

    def find(self, name: str) -> str | None:
        return name if name in self._names else self._folded.get(as_id(name).lower())


def _in_step(texts: Sequence[Transcript], words: Sequence[CtmWord]) -> dict[str, list[CtmWord]]:
    """For a reference with no times: cut the CTM by length, if it spells the same as `text`."""
    if [word.word for word in words] != [word for each in texts for word in each.text.split()]:
        return {}
    rest = iter(words)
    return {each.id: [next(rest) for _ in each.text.split()] for each in texts}


def _by_time(
    utterances: Sequence[Transcript], words: Iterable[CtmWord]
) -> tuple[dict[str, list[CtmWord]], list[str]]:
    segments: dict[tuple[str | None, str | None], list[Transcript]] = defaultdict(list)
    for each in utterances:
        segments[each.recording, each.channel and _channel(each.channel)].append(each)
        if each.scored_as and each.scored_as[0] != each.recording:
            segments[each.scored_as[0], _channel(each.scored_as[1])].append(each)
    recordings = _Names(recording or "" for recording, _ in segments)
    ids = _Names(each.id for each in utterances)
    channels = defaultdict(list)
    for word in words:
        channels[word.recording, word.channel].append(word)
    streams: dict[tuple[str | None, str | None], list[CtmWord]] = defaultdict(list)
    heard: dict[str, list[CtmWord]] = {}
    unmatched = []
    for (recording, channel), stream in channels.items():
        known = recordings.find(recording)
        keys = [key for key in ((known, _channel(channel)), (known, None)) if key in segments]
        if keys:
            streams[keys[0]] += stream
        elif name := ids.find(recording):  # Kaldi's tools also write a CTM by utterance
            heard[name] = stream
        else:
            unmatched.append(f"{recording} {channel}")
    for key, stream in streams.items():
        heard |= _cut(stream, sorted(segments[key], key=lambda each: each.start))
    return heard, unmatched


def _channel(name: str) -> str:
    return _CHANNEL_NUMBERS.get(name.lower(), name.lower())


def _cut(words: list[CtmWord], segments: list[Transcript]) -> dict[str, list[CtmWord]]:
    """A word joins the first segment that ends after its midpoint; the last takes the rest."""
    heard: dict[str, list[CtmWord]] = {each.id: [] for each in segments}
    with np.errstate(over="ignore"):  # sclite holds the ends in single precision
        ends = np.array([each.end for each in segments[:-1]] + [math.inf], np.float32).tolist()
    index = 0
    for _, middle, run in sorted(_runs(words), key=lambda timed: timed[0]):
        while index + 1 < len(segments) and middle >= ends[index]:
            index += 1
        heard[segments[index].id] += run
    return heard


def _runs(words: list[CtmWord]) -> Iterator[tuple[float, float, list[CtmWord]]]:
    """Each word, or whole alternation, with its start and its latest midpoint."""
    depth, first = 0, 0
    start = middle = 0.0
    for last, word in enumerate(words, 1):
        depth += (word.word == "<ALT_BEGIN>") - (word.word == "<ALT_END>")
        if depth > 0 and last < len(words):
            continue
        run, first = words[first:last], last
        if timed := [each for each in run if not math.isnan(each.start)]:
            start, middle = timed[0].start, max(each.start + each.duration / 2 for each in timed)
        yield start, middle, run
