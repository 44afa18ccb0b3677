"""Praat TextGrids as transcripts: a tier for each speaker, an interval for each utterance."""

import codecs
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from asr.base.errors import InputError
from asr.base.files import peek, read_text
from asr.base.types import Seconds
from asr.corpus.listing import as_id
from asr.corpus.utterance import Utterance

Value = TypeVar("Value", str, float)

# The long and short forms are one stream of strings and free-standing numbers; the rest is decor.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])(-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?)(?!\S)'
)
_ALIGNED_TIER = re.compile(r"(?:(.*) - )?(word|phone)s?", re.IGNORECASE)


class Interval(NamedTuple):
    start: Seconds
    end: Seconds
    text: str


class Tier(NamedTuple):
    name: str
    intervals: list[Interval]


def read_textgrid(path: Path, encoding: str = "utf-8") -> list[Tier]:
    """The interval tiers of a TextGrid in either text form."""
    if peek(path, 2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE):
        encoding = "utf-16"  # what Praat saves when the text is not ASCII
    try:
        return _tiers(_tokens(read_text(path, encoding)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"not a TextGrid in text form: {error}", path) from None


def textgrid_utterances(
    path: Path, encoding: str, whole: Utterance, channels: tuple[int, ...]
) -> list[Utterance]:
    """The labelled intervals. Tiers are shared out in order among channels that differ."""
    tiers = list(_speaker_tiers(read_textgrid(path, encoding), whole.speaker))
    if len(tiers) % len(channels):
        message = f"{len(tiers)} tiers cannot be shared out among {len(channels)} distinct channels"
        raise InputError(message, path)
    utterances: list[Utterance] = []
    for number, (speaker, intervals) in enumerate(tiers):
        channel = channels[number * len(channels) // len(tiers)] if len(channels) > 1 else None
        for start, end, text in intervals:
            name = f"{whole.id}-{len(utterances):04d}"
            utterances.append(Utterance(name, whole.recording, speaker, text, start, end, channel))
    if not utterances:
        raise InputError("has no labelled interval", path)
    return utterances


def _speaker_tiers(tiers: list[Tier], default_speaker: str) -> Iterator[Tier]:
    """Tiers named by speaker. Of an aligner's output, the words become one utterance."""
    for name, intervals in tiers:
        spoken = [
            Interval(max(start, 0), end, " ".join(text.split()))
            for start, end, text in intervals
            if text.strip() and end > max(start, 0)
        ]
        aligned = _ALIGNED_TIER.fullmatch(name)
        if not aligned and name.rpartition(" - ")[2] != "mismatches":
            yield Tier(as_id(name) or default_speaker, spoken)
        elif aligned and aligned[2].lower() == "word" and spoken:
            words = " ".join(interval.text for interval in spoken)
            span = min(i.start for i in spoken), max(i.end for i in spoken)
            yield Tier(as_id(aligned[1] or "") or default_speaker, [Interval(*span, words)])


def _tokens(text: str) -> Iterator[str | float]:
    for token in _TOKEN.finditer(text):
        if token[1] is not None:
            yield token[1].replace('""', '"')
        elif token[2]:
            yield float(token[2])


def _tiers(tokens: Iterator[str | float]) -> list[Tier]:
    def take(kind: type[Value]) -> Value:
        token = next(tokens, None)
        if not isinstance(token, kind):
            raise ValueError("it ends early" if token is None else f"unexpected {token!r:.60}")
        return token

    if not take(str).startswith("ooTextFile") or take(str) != "TextGrid":
        raise ValueError("the header is missing")
    take(float), take(float)
    tiers = []
    for _ in range(int(take(float))):
        kind, name, _start, _end = take(str), take(str), take(float), take(float)
        count = int(take(float))
        if kind == "IntervalTier":
            intervals = [Interval(take(float), take(float), take(str)) for _ in range(count)]
            for start, end, _text in intervals:
                if not -math.inf < start <= end < math.inf:
                    raise ValueError(f"an interval runs from {start} to {end}")
            tiers.append(Tier(name, intervals))
        else:
            for _ in range(count):
                take(float), take(str)
    return tiers
