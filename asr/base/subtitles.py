"""Finding the cues of subtitles: SubRip, WebVTT, YouTube's SBV and SubStation Alpha.

A cue is located in its file, so that its words can be traced and its times replaced while all
else stays. pysubs2 keeps no places, and drops WebVTT's settings, comments and names of cues.
"""

import html
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath

SubtitleFormat = Literal["srt", "vtt", "sbv", "ass"]

CLOCK = r"\d{1,4}(?::\d\d?){1,2}(?:[.,]\d{1,6})?"
HIDDEN = "\ufeff"  # stands in for markup, so that the other characters keep their places

_TIMING = re.compile(
    rf"^[ \t]*({CLOCK})(?:[ \t]*--?>[ \t]*|(?<=\.\d{{3}}),)({CLOCK})(?:[ \t]+\S+:\S+)*[ \t]*$", re.M
)
_DIALOGUE = re.compile(rf"^[ \t]*Dialogue:[^,\n]*, *({CLOCK}), *({CLOCK}),.*\S", re.M)
_NEXT_NUMBER = re.compile(r"\n[ \t]*\d+[ \t]*\n\s*\Z")
_MARKUP = re.compile(r"</?[A-Za-z][^<>]{0,200}>|<[\d:.]+>|\{(?:\\|[A-Za-z]:)[^{}]*\}|\u2060")
_ASS_MARKUP = re.compile(r"\{[^{}]*\}")
_ENTITY = re.compile(r"&#?\w{1,10};")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?[ \t]+([^<>]+)>")


class LocatedCue(NamedTuple):
    """A cue's times, and where its parts stand in the file's content."""

    start: Seconds
    end: Seconds
    text: slice  # where in the file its text is, markup included
    clocks: tuple[slice, slice]  # where its two times are
    speaker: str | None = None  # SubStation's name field


def subtitle_format(source: str) -> SubtitleFormat | None:
    """The format that a file's content is in, or None if it is not subtitles."""
    if re.search(r"^\[Script Info\]", source, re.M):
        return "ass"
    if re.match(r"\s*WEBVTT\b", source):
        return "vtt"
    if not (first := _TIMING.search(source)):
        return None
    return "srt" if ">" in first[0] else "sbv"


def find_cues(source: str, path: StrPath | None = None) -> list[LocatedCue]:
    """The cues of a file's content, in the file's order. `path` is for messages."""
    kind = subtitle_format(source)
    if kind == "ass":
        return list(_substation_cues(source, path))
    timings, cues = list(_TIMING.finditer(source)), []
    for timing, following in zip(timings, [*timings[1:], None], strict=False):
        start, end = timing.end(), following.start() if following else len(source)
        if kind == "vtt":  # after an empty line come comments, styles and the next cue's name
            end = blank if (blank := source.find("\n\n", start, end)) >= 0 else end
        elif following and kind == "srt" and (number := _NEXT_NUMBER.search(source, start, end)):
            end = number.start()
        times = clock_seconds(timing[1]), clock_seconds(timing[2])
        cues.append(LocatedCue(*times, _stripped(source, start, end), _clocks(timing)))
    if kind and (damaged := _damaged_timing(source, timings)):
        message = "a cue's times should look like 00:01:02,500 --> 00:01:04,000"
        raise InputError(message, path, damaged)
    return cues


def _damaged_timing(source: str, timings: list[re.Match[str]]) -> int | None:
    """The number of a line that is meant for times, and would otherwise be taken for words."""
    good = {timing.start() for timing in timings}
    for line in re.finditer(r"^[ \t]*-?\d+:[^\n>]{1,30}--+ ?>", source, re.M):
        if line.start() not in good:
            return source.count("\n", 0, line.start()) + 1
    return None


def _substation_cues(source: str, path: StrPath | None) -> Iterator[LocatedCue]:
    import pysubs2

    try:
        events = pysubs2.SSAFile.from_string(source, "ass").events
        dialogue = (event for event in events if not event.is_comment)
        pairs = list(zip(dialogue, _DIALOGUE.finditer(source), strict=True))
    except (pysubs2.Pysubs2Error, ValueError, LookupError) as error:
        raise InputError(f"these subtitles cannot be read: {error}", path) from None
    for event, line in pairs:
        if event.is_text:
            text, times = slice(line.end() - len(event.text), line.end()), (event.start, event.end)
            start, end = (milliseconds / 1000 for milliseconds in times)
            yield LocatedCue(start, end, text, _clocks(line), event.name.strip() or None)


def _clocks(line: re.Match[str]) -> tuple[slice, slice]:
    return slice(*line.span(1)), slice(*line.span(2))


def _stripped(source: str, start: int, end: int) -> slice:
    text = source[start:end]
    start += len(text) - len(text.lstrip())
    return slice(start, start + len(text.strip()))


def clock_seconds(clock: str) -> Seconds:
    """The seconds in a time such as 1:02, 01:02.5 or 0:01:02,500."""
    parts = reversed(clock.replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**power for power, part in enumerate(parts)), 3)


def hide_markup(text: str, kind: SubtitleFormat | None) -> str:
    """A cue's text as viewers see it, padded with HIDDEN to the same length."""
    text = re.sub(r"(?i)<br ?/?>|\\N", lambda found: "\n".ljust(len(found[0]), HIDDEN), text)
    if kind == "ass":
        return _ASS_MARKUP.sub(hide, text).replace("\\h", f" {HIDDEN}")
    text = _MARKUP.sub(hide, text)
    return _ENTITY.sub(lambda found: _character(found[0]).ljust(len(found[0]), HIDDEN), text)


def _character(entity: str) -> str:
    character = html.unescape(entity)
    return character if character.isprintable() else " "


def hide(found: re.Match[str]) -> str:
    """As many HIDDEN characters as the match is long, for use with `re.sub`."""
    return HIDDEN * len(found[0])


def voices(text: str) -> list[tuple[int, str]]:
    """Where each of WebVTT's `<v Name>` tags begins in a cue's text, and its name."""
    return [(tag.start(), html.unescape(tag[1]).strip()) for tag in _VOICE.finditer(text)]


def shown(text: str) -> str:
    """The visible text, on one line, of a text whose markup has been hidden."""
    return " ".join(text.replace(HIDDEN, "").split())


def cue_texts(source: str, cues: list[LocatedCue]) -> list[str]:
    """Each cue's new text, with markup hidden.

    Rolling captions show each line twice, first below and then above. The second is hidden.
    """
    kind = subtitle_format(source)
    texts = [hide_markup(source[cue.text], kind) for cue in cues]
    lines = [[*filter(None, map(shown, text.split("\n")))] for text in texts]
    repeats = [
        bool(before and now and now[0] == before[-1])
        for before, now in zip([[], *lines], lines, strict=False)
    ]
    rolled = sum(repeat and len(now) > 1 for repeat, now in zip(repeats, lines, strict=True))
    if not rolled or 2 * sum(repeats) < len(cues):
        return texts
    return [
        re.sub(rf"\A[\s{HIDDEN}]*.*", hide, text) if repeat else text
        for text, repeat in zip(texts, repeats, strict=True)
    ]
