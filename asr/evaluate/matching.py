"""Finding the part of a hypothesis that belongs to each reference utterance."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.corpus.listing import as_id
from asr.evaluate.ctm import CtmWord, channel_number, read_ctm
from asr.evaluate.decoded import DecodedWords, read_decoded
from asr.evaluate.origin import DecodeRecord
from asr.evaluate.transcripts import TextEntries, TextEntry, layout_of, load_transcripts


class Matched(NamedTuple):
    path: Path
    heard: dict[str, TextEntry | list[CtmWord]]  # by the reference's id
    unmatched: list[str]  # utterances or channels that the reference lacks
    nist: bool  # whether the hypothesis is written with NIST's marks
    has_ids: bool = True  # False if only its first words stand where ids belong
    record: DecodeRecord | None = None


def match_hypothesis(
    reference: TextEntries, hypothesis: Path | DecodedWords, encoding: str = "utf-8"
) -> Matched:
    """Pair a hypothesis with the reference: by id where it has ids, and else by time."""
    if isinstance(hypothesis, DecodedWords):
        return _match_decoded(reference, hypothesis)
    layout = layout_of(hypothesis, encoding)
    if layout == "decoded":
        return _match_decoded(reference, read_decoded(hypothesis, encoding))
    if layout == "ctm":
        timed, unmatched = _by_time(reference.utterances, read_ctm(hypothesis, encoding))
        return Matched(hypothesis, dict(timed), unmatched, True)
    entries = load_transcripts(hypothesis, encoding).utterances
    heard, unmatched = _by_id(reference, entries)
    return Matched(hypothesis, dict(heard), unmatched, layout in ("trn", "stm"), layout != "text")


def _by_id(
    reference: TextEntries, entries: Sequence[TextEntry]
) -> tuple[dict[str, TextEntry], list[str]]:
    names = _Names(each.id for each in reference.utterances)
    found = [(names.find(each.id), each) for each in entries]
    unmatched = [each.id for name, each in found if name is None]
    return {name: each for name, each in found if name is not None}, unmatched


def _match_decoded(reference: TextEntries, decoded: DecodedWords) -> Matched:
    """`text` is the result, edits included; the CTM only adds times and confidences."""
    entries = [TextEntry(name, text, name, name) for name, text in decoded.texts.items()]
    texts, unmatched = _by_id(reference, entries)
    ctm = decoded.path / "words.ctm"
    loose = read_ctm(ctm) if not decoded.timed and ctm.is_file() else []
    if not texts and (decoded.timed or loose):  # the reference cuts the recordings otherwise
        if loose and Counter(x.word for x in loose) != Counter(
            " ".join(decoded.texts.values()).split()
        ):
            message = "differs from words.ctm, and has no times; score one of the two files"
            raise InputError(message, decoded.path / "text")
        timed, strays = _by_time(reference.utterances, loose or decoded.timed_texts())
        if timed or not strays:
            is_stm = reference.layout == "stm"
            return Matched(decoded.path, dict(timed), strays, is_stm, record=decoded.record)
    heard: dict[str, TextEntry | list[CtmWord]] = dict(texts)
    by_time, _ = _by_time(reference.utterances, loose)
    for name, each in texts.items():
        for run in (decoded.timed.get(each.id, []), by_time.get(name, [])):
            if [word.word for word in run] == each.text.split():
                heard[name] = run
    return Matched(decoded.path, heard, unmatched, False, record=decoded.record)


class _Names:
    """Finds a name exactly, or else ignoring case as sclite does, or else without its folders."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {as_id(name).lower(): name for name in self._names}

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        folded = as_id(name).lower()
        found = (
            self._folded.get(x) for x in (folded, folded.replace("/", "-"), folded.split("/")[-1])
        )
        return next(filter(None, found), None)


def _by_time(
    utterances: Sequence[TextEntry], words: Iterable[CtmWord]
) -> tuple[dict[str, list[CtmWord]], list[str]]:
    segments: dict[tuple[str | None, str | None], list[TextEntry]] = defaultdict(list)
    for each in utterances:
        segments[each.recording, each.channel and channel_number(each.channel)].append(each)
        if each.scored_as and each.scored_as[0] != each.recording:
            segments[each.scored_as[0], channel_number(each.scored_as[1])].append(each)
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
        keys = [key for key in ((known, channel_number(channel)), (known, None)) if key in segments]
        if keys:
            streams[keys[0]] += stream
        elif name := ids.find(recording):  # Kaldi's tools also write a CTM by utterance
            heard[name] = stream
        else:
            unmatched.append(f"{recording} {channel}")
    for key, stream in streams.items():
        heard |= _cut(stream, sorted(segments[key], key=lambda each: each.start))
    return heard, unmatched


def _cut(words: list[CtmWord], segments: list[TextEntry]) -> dict[str, list[CtmWord]]:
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
