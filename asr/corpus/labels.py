"""Speaker labels and time stamps in a transcript's lines.

`Anna:` may be a label, or a word that is read aloud. The whole text says which is likelier, and
unless it is certain the aligner lets the audio decide.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from asr.base.subtitles import CLOCK, HIDDEN, clock_seconds, hide, shown
from asr.base.types import Seconds
from asr.corpus.notes import SOUND

Certainty = Literal["certain", "likely", "unlikely"]
Times = tuple[Seconds, Seconds | None]

_GAP = rf"[ \t{HIDDEN}]*+"
_RANGE = rf"(?P<start>{CLOCK})(?: ?(?:-->|[-–—]) ?(?P<end>{CLOCK}))?(?:-\d(?=#))?"
_STAMP = re.compile(rf"([\[(<{{#] ?)?(?<![\w:.]){_RANGE}(?(1) ?[\])>}}#]|(?!\w|:\d))")
_NO_TIME_OF_DAY = re.compile(r"[\[<{#]|\(?(?:0+:|\d+:\d+[:.,]\d)")
_TURN_MARK = re.compile(rf"{_GAP}(?:>>+|[-–—](?!\d))")

_ROLE = r"""(?:unknown\ |unidentified\ |male\ |female\ )*
    (?:speaker|spk|interviewer|interviewee|respondent|participant|moderator|host|guest|narrator)"""
_CERTAIN = re.compile(rf"{_ROLE}[ _-]?(?:\d+|[a-z])|[a-z]{{1,3}}[ _]?\d+|[a-z]", re.I | re.X)
_ANY_ROLE = re.compile(rf"{_ROLE}(?:[ _-]?\d+|[ _][a-z])?", re.I | re.X)
# What stands before a colon in prose, in forms and in a transcript's heading.
_HEADING = re.compile(
    r"""(?:act|address|article|book|caution|chapter|date|day|duration|example|figure|first|lesson
    |location|n\.?b|note|number|p\.?s|page|part|phone|re|rule|scene|second|section|step|subject
    |summary|third|time|tip|title|topic|transcript|verse|volume|warning)\b""",
    re.I | re.X,
)
_NAME = r"[^\W\d_][\w.'’#-]{0,30}+(?:,? [\w#][\w.'’-]{0,30}+){0,4}"
_ASIDE = rf"(?:{_GAP}[\[(][^\[\]()\n]{{0,40}}[\])])?"  # as in `Anna (laughing):`
_BOLD = r"(?:\*\*?|__)?"
_FORMS = {
    "colon": rf"{_BOLD}({_NAME}){_BOLD}{_ASIDE}{_GAP}(?::{_BOLD}(?!{HIDDEN}*+[^\sA-Z\"“(\[])|：)",
    "bracket": rf"[\[(<]({_NAME}):?[\])>](?:{_GAP}:)?",
    "tab": rf"({_NAME})\t(?=.*\S)",
    "dash": rf"({_NAME}) [-–—](?= )",
    "examination": r"([QA])\.(?=\s)",
    "alone": rf"{_BOLD}({_NAME}){_BOLD}{_GAP}$",
}
# Of the lines, before a form that prose has too is taken for labels.
_LEAST_SHARE = {"bracket": 0.1, "tab": 0.2, "alone": 0.15, "dash": 0.5}
_PARTICLES = frozenset(["al", "bin", "da", "de", "del", "der", "di", "la", "le", "van", "von"])


class SpeakerLabel(NamedTuple):
    name: str
    start: int  # characters of the transcript
    end: int
    certainty: Certainty


class Line(NamedTuple):
    start: int  # characters of the transcript
    text: str
    times: Times | None = None  # of a stamp beside the label or in its place
    is_marked: bool = False  # by a dash or `>>`, as a new speaker's


def without_stamps(lines: Sequence[Line]) -> list[Line]:
    """Hide the time stamps. A time of day, as in `10:30 suits me`, stays."""
    is_stamped = any(
        _NO_TIME_OF_DAY.match(stamp[0]) and _is_heading(line.text, stamp)
        for line in lines
        for stamp in _STAMP.finditer(line.text)
    )
    return [_without_stamps(line, is_stamped) if ":" in line.text else line for line in lines]


def _without_stamps(line: Line, is_stamped: bool) -> Line:
    times: list[Times] = []

    def replace(stamp: re.Match[str]) -> str:
        is_heading, written = _is_heading(line.text, stamp), stamp[0]
        is_certain = re.match(r"[\[<{#].*[\]>}#]$|\(?0\d?:\d\d:|\(\d+:\d+:|\(00:", written)
        if not (is_certain or (is_heading and is_stamped)):
            return stamp[0]
        if is_heading:
            end = clock_seconds(stamp["end"]) if stamp["end"] else None
            times.append((clock_seconds(stamp["start"]), end))
        return hide(stamp) if is_heading else " " * len(stamp[0])

    text = _STAMP.sub(replace, line.text)
    if times:
        text = re.sub(rf"\A{_GAP}(?<={HIDDEN})[:|]", hide, text)
    return line._replace(text=text, times=times[0] if times else None)


def _is_heading(text: str, stamp: re.Match[str]) -> bool:
    """Whether it opens the line, or stands between a name and a colon or the line's end."""
    if stamp.start() > 80:
        return False
    before, after = text[: stamp.start()].strip(" \t*-–|"), text[stamp.end() :].lstrip(" \t*")
    is_name = re.fullmatch(_NAME, before) and _is_name(before) and not _HEADING.match(before)
    return not before or bool(is_name and after[:1] in ("", ":"))


def without_turn_marks(line: Line) -> Line:
    mark = _TURN_MARK.match(line.text)
    return (
        line._replace(text=hide(mark) + line.text[mark.end() :], is_marked=True) if mark else line
    )


class _Candidate(NamedTuple):
    form: str
    name: str
    line: Line
    end: int  # in the line


class _Pattern(NamedTuple):
    """How a transcript uses one form of label."""

    has_several: bool  # names
    opens_text: bool
    share: float  # of the lines


def find_labels(lines: Sequence[Line], in_cues: bool = False) -> list[SpeakerLabel]:
    """The labels in a transcript's lines, in order. Time stamps must be hidden."""
    lines = [line for line in lines if shown(line.text)]
    candidates = [found for line in lines if (found := _candidate(line, in_cues))]
    has_lower_case = any(line.text != line.text.upper() for line in lines)
    labels = []
    for form in {each.form for each in candidates}:
        own = [each for each in candidates if each.form == form]
        uses = Counter(each.name.casefold() for each in own)
        pattern = _Pattern(len(uses) > 1, own[0].line is lines[0], len(own) / len(lines))
        for each in own:
            is_repeated = uses[each.name.casefold()] > 1
            stands_out = each.name.isupper() and has_lower_case
            if certainty := _certainty(each, pattern, is_repeated, stands_out):
                labels.append(
                    SpeakerLabel(each.name, each.line.start, each.line.start + each.end, certainty)
                )
    return sorted([*labels, *_inner_labels(lines, labels, has_lower_case)], key=lambda x: x.start)


def _certainty(
    candidate: _Candidate, pattern: _Pattern, is_repeated: bool, stands_out: bool
) -> Certainty | None:
    """How sure it is that a candidate is a label; None if it is not one."""
    form, name, line, end = candidate
    is_dialogue, is_name = pattern.has_several and pattern.opens_text, _is_name(name)
    if form == "examination":
        return "certain" if pattern.has_several else None
    if _ANY_ROLE.fullmatch(name):
        is_plain = form in ("colon", "alone") and not line.times and not _CERTAIN.fullmatch(name)
        return "likely" if is_plain else "certain"
    if form == "colon" and _CERTAIN.fullmatch(name) and (is_repeated or is_dialogue):
        return "certain"
    if not is_name:
        return "likely" if form == "colon" and is_dialogue and " " not in name else None
    if form == "colon":
        if line.times and (is_repeated or is_dialogue):
            return "certain"
        return "likely" if is_repeated or is_dialogue or stands_out or line.times else "unlikely"
    is_habit = pattern.has_several and pattern.share >= _LEAST_SHARE[form]
    if form == "alone":
        follows = line.times and not line.text.lstrip(" ").startswith(HIDDEN)  # `Anna 0:03`
        is_header = follows or (is_repeated and is_habit and (stands_out or line.times))
        return "likely" if is_header else None
    is_label = is_habit and (is_repeated or (is_dialogue and form != "dash"))
    return "likely" if is_label or ":" in line.text[:end] else None


def _candidate(line: Line, in_cues: bool) -> _Candidate | None:
    for form, pattern in _FORMS.items():
        if (found := re.match(_GAP + pattern, line.text)) and not _HEADING.match(name := found[1]):
            is_sound = form != "colon" and SOUND.search(name)
            if not is_sound and not (form == "alone" and (in_cues or name.endswith("."))):
                return _Candidate(form, name, line, found.end())
    return None


def _is_name(name: str) -> bool:
    return all(not word[0].islower() or word in _PARTICLES for word in name.split())


def _inner_labels(
    lines: Sequence[Line], labels: Sequence[SpeakerLabel], has_lower_case: bool
) -> Iterator[SpeakerLabel]:
    """Labels inside a line, where a transcript that has labels has lost its line breaks."""
    known = {label.name for label in labels if label.certainty != "unlikely"}
    if not known:
        return
    ends = {label.start: label.end - label.start for label in labels}
    inner = re.compile(r"(?<=\s)(?:\[(\w[\w ]{0,30})\]:?|(\w{1,30}(?: \d+)?):(?=\s))")
    for line in lines:
        for found in inner.finditer(line.text, ends.get(line.start, 0)):
            name, before = (
                found[1] or found[2],
                line.text[max(found.start() - 3, 0) : found.start()],
            )
            stands_out = found[2] and name.isupper() and has_lower_case and len(name) > 1
            is_role = _ANY_ROLE.fullmatch(name) and not name.islower()
            follows_stop = re.search(r"[.?!…]", before)
            if is_role or (name in known and (stands_out or follows_stop)):
                yield SpeakerLabel(
                    name, line.start + found.start(), line.start + found.end(), "likely"
                )
