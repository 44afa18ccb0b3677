"""Writing SubRip and WebVTT subtitles, and cutting timed words into cues."""

import html
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Literal, NamedTuple, Protocol

from asr.base.types import Seconds

SubtitleOutput = Literal["srt", "vtt"]

_LINE = 42  # characters; a cue has two lines
_LONGEST_CUE: Seconds = 7.0
_CUE_PAUSE: Seconds = 0.7
_CLAUSE_END: Seconds = 0.2  # the pause that a comma or a stop is worth
_JOINER = "\u2060"  # invisible
_NUMBER_LINE = re.compile(r"^\d+\n(?=[\d:,.]+ --> )", re.MULTILINE)


class Cue(NamedTuple):
    start: Seconds
    end: Seconds
    text: str  # its lines
    speaker: str | None = None
    has_markup: bool = False  # whether <i>, <b> and <u> in the text are tags


class TimedText(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def start(self) -> Seconds: ...
    @property
    def end(self) -> Seconds: ...


def split_cues(words: Sequence[TimedText], speaker: str | None = None) -> Iterator[Cue]:
    """Runs of words that are too long for a cue are split at a long pause or at punctuation."""
    runs, label = [words] if words else [], " " * len(f"{speaker}: ") if speaker else ""
    wrap = textwrap.TextWrapper(_LINE, label, break_long_words=False, break_on_hyphens=False).wrap
    while runs:
        run = runs.pop()
        gaps = [run[i].start - run[i - 1].end for i in range(1, len(run))]
        is_short = run[-1].end - run[0].start <= _LONGEST_CUE and max(gaps, default=0) < _CUE_PAUSE
        if is_short or not gaps:
            lines = wrap(" ".join(word.text for word in run))
            if len(lines) <= 2 or not gaps:
                yield Cue(run[0].start, run[-1].end, "\n".join(lines).strip(), speaker)
                continue
        # Favouring the middle keeps cues even, and the work near n log n.
        worth = [
            (max(gap, 0) + 0.05 + _CLAUSE_END * word.text.endswith((*",;:.?!",)))
            * min(i, len(run) - i) ** 0.5
            for i, (gap, word) in enumerate(zip(gaps, run, strict=False), 1)
        ]
        cut = worth.index(max(worth)) + 1
        runs += [run[cut:], run[:cut]]


def format_subtitles(
    cues: Iterable[Cue], kind: SubtitleOutput, first: int = 1, header: bool = True
) -> str:
    """A subtitle file, or without `header` a later part of one whose cues count from `first`."""
    from pysubs2 import SSAEvent, SSAFile

    file = SSAFile()
    for cue in cues:
        file.append(SSAEvent(round(1000 * cue.start), round(1000 * cue.end), _text(cue, kind)))
    content, numbers = file.to_string(kind, keep_ssa_tags=True), count(first)
    content = _NUMBER_LINE.sub(lambda _: f"{next(numbers)}\n" * (kind == "srt"), content)
    return content if header else content.removeprefix("WEBVTT\n\n")


def format_clock(seconds: Seconds, kind: SubtitleOutput) -> str:
    from pysubs2.formats import SubripFormat, WebVTTFormat

    return (SubripFormat if kind == "srt" else WebVTTFormat).ms_to_timestamp(round(1000 * seconds))


def _text(cue: Cue, kind: SubtitleOutput) -> str:
    parts = re.split(r"(</?[ibu]>)", cue.text) if cue.has_markup else [cue.text]
    text = "".join(part if n % 2 else _escaped(part, kind) for n, part in enumerate(parts))
    if not cue.speaker:
        return text
    name = _escaped(" ".join(cue.speaker.split()), kind)
    return f"<v {name}>{text}" if kind == "vtt" else f"{name}: {text}"


def _escaped(text: str, kind: SubtitleOutput) -> str:
    """SRT has no escapes, so a word joiner keeps players from seeing tags and arrows."""
    text = text.replace("\\", f"{_JOINER}\\{_JOINER}")  # or `\n` and `{\i1}` would be markup
    if kind == "vtt":
        return html.escape(text, quote=False)
    return re.sub(r"<|\{|--(?=>)|&(?=#?\w+;)", rf"\g<0>{_JOINER}", text)
