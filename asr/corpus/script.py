"""A transcript as people write it: prose, an interview with labels and times, or subtitles."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from asr.base import forms
from asr.base.files import read_text
from asr.base.subtitles import (
    HIDDEN,
    LocatedCue,
    SubtitleFormat,
    cue_texts,
    find_cues,
    shown,
    subtitle_format,
    voices,
)
from asr.base.types import StrPath
from asr.corpus.labels import (
    Line,
    SpeakerLabel,
    Times,
    find_labels,
    without_stamps,
    without_turn_marks,
)

_NO_WORDS = re.compile(r"(?<!\S)</?s>(?!\S)|[♪♫♬]|</?(?:i|em|strong)>")


class Turn(NamedTuple):
    """A stretch of a transcript with one speaker and one time, such as an answer or a cue."""

    start: int  # characters of the transcript, from its label on
    end: int
    speaker: str | None = None  # as markup or a table names it; see `Script.speakers`
    times: Times | None = None  # as written: a hint that may be far off
    label: SpeakerLabel | None = None
    cue: int | None = None  # its place among the script's cues
    continues: bool = False  # whether, unless it is named, its speaker is that of the turn before


@dataclass(frozen=True, repr=False)
class Script:
    source: str  # the transcript as it was written
    visible: str  # as long as `source`, without markup and time stamps; see `hide_markup`
    turns: tuple[Turn, ...]  # in the order of speech
    format: SubtitleFormat | None = None
    cues: tuple[LocatedCue, ...] = ()

    def __repr__(self) -> str:
        return f"Script({len(self.source):,} characters, {len(self.turns):,} turns)"

    def __hash__(self) -> int:
        return hash(self.source)

    @cached_property
    def text(self) -> str:
        """What is said, on one line. Notes in brackets are still there."""
        return " ".join(filter(None, map(self._said_in, self.turns)))

    def _said_in(self, turn: Turn) -> str:
        label = turn.label
        start = label.end if label and label.certainty != "unlikely" else turn.start
        return shown(self.visible[start : turn.end])

    def speakers(self, spoken_labels: Container[int] | None = None) -> list[str | None]:
        """Each turn's speaker. `spoken_labels` are the turns whose labels were read aloud."""
        speakers: list[str | None] = []
        spellings: dict[str, str] = {}
        for number, (_, _, name, _, label, _, continues) in enumerate(self.turns):
            if label and not (
                label.certainty == "unlikely" if spoken_labels is None else number in spoken_labels
            ):
                name = name or spellings.setdefault(label.name.casefold(), label.name)
            speakers.append(name or (speakers[-1] if continues and speakers else None))
        return speakers

    def character_end(self, place: int) -> int:
        """Where the character at `place` ends in the source, which may spell it as `&amp;`."""
        is_entity = self.source[place] == "&" and self.visible[place + 1 : place + 2] == HIDDEN
        return max(self.source.find(";", place, place + 12) if is_entity else 0, place) + 1


def read_script(path: StrPath, encoding: str = "utf-8") -> Script:
    """Read a transcript. Its form is told from its content, whatever the file is called.

    Of a table or a list, only the words become the script's source.
    """
    source = read_text(path, encoding)
    lines = list(forms.split_lines([(1, source)]))
    head = lines[: forms.HEAD]
    forms.refuse_foreign(head, path, "a transcript")
    script = parse_script(source, path)
    if script.format:
        return script
    is_dialogue = any(script.speakers()) or any(turn.times for turn in script.turns)
    table = forms.find_table(head, path)
    if table and table.names:
        return _table_script(table, lines, path)
    if is_dialogue or (words := forms.words_of(head, lines, path)) is None:
        return script
    return parse_script("".join(f"{text}\n" for _, text in words), path)


def parse_script(source: str, path: StrPath | None = None) -> Script:
    """Find a transcript's turns, speakers and times. `path` is for messages."""
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    if kind := ":" in source and subtitle_format(source):
        return _subtitle_script(source, kind, path)
    visible = _NO_WORDS.sub(_blank, source)
    if not re.search(r"[:：\[(<>\t]|\n.", visible):
        return Script(source, visible, (Turn(0, len(source)),))
    lines = [
        without_turn_marks(line) if line.times or line.text.startswith(">>") else line
        for line in without_stamps(list(_lines(visible)))
    ]
    labels = {label.start: label for label in find_labels(lines)}
    times = {line.start: line.times for line in lines if line.times}
    marked = {line.start for line in lines if line.is_marked and not line.times}
    starts = sorted({0, *labels, *times, *marked})
    turns = [
        Turn(start, end, None, times.get(start), labels.get(start), None, start not in marked)
        for start, end in zip(starts, [*starts[1:], len(source)], strict=True)
    ]
    visible = "\n".join(line.text for line in lines)
    return Script(source, visible, tuple(_with_stamps_passed_on(turns, visible)))


def _with_stamps_passed_on(turns: Sequence[Turn], visible: str) -> list[Turn]:
    """A stamp on a line of its own is the time of the turn below it."""
    kept: list[Turn] = []
    times = None
    for turn in turns:
        times = turn.times or times
        if turn.label or shown(visible[turn.start : turn.end]):
            kept.append(turn._replace(times=times))
            times = None
    return kept


def _subtitle_script(source: str, kind: SubtitleFormat, path: StrPath | None) -> Script:
    cues = find_cues(source, path)
    pieces, reached = [], 0
    lines: list[list[Line]] = []
    for cue, marked_up in zip(cues, cue_texts(source, cues), strict=True):
        text = _NO_WORDS.sub(_blank, marked_up)
        lines.append([without_turn_marks(line) for line in _lines(text, cue.text.start)])
        pieces += [" " * (cue.text.start - reached), "\n".join(line.text for line in lines[-1])]
        reached = cue.text.stop
    labels = find_labels([line for own in lines for line in own], in_cues=True)
    places = [label.start for label in labels]
    turns: list[Turn] = []
    for number in sorted(range(len(cues)), key=lambda number: cues[number].start):
        cue = cues[number]
        first, last = (bisect_right(places, at - 1) for at in (cue.text.start, cue.text.stop))
        turns += _cue_turns(source, number, cue, lines[number], labels[first:last])
    visible = "".join(pieces).ljust(len(source))
    # Where only some turns have a label, as for voices off screen, it holds for its own cue.
    speech = (t for t in turns if t.label or re.match(r"[^\[(]*\w", visible[t.start : t.end]))
    if (opening := next(speech, None)) and not (opening.speaker or opening.label):
        turns = [turn._replace(continues=False) for turn in turns]
    return Script(source, visible, tuple(turns), kind, tuple(cues))


def _cue_turns(
    source: str, number: int, cue: LocatedCue, lines: Sequence[Line], labels: Sequence[SpeakerLabel]
) -> Iterator[Turn]:
    named = {cue.text.start + at: name for at, name in voices(source[cue.text])}
    labelled = {label.start: label for label in labels}
    marked = {line.start for line in lines if line.is_marked}
    inside = {at for at in named for label in labels if label.start < at < label.end}
    starts = sorted({cue.text.start, *named, *labelled, *marked} - inside)
    for start, end in zip(starts, [*starts[1:], cue.text.stop], strict=True):
        speaker, times = named.get(start, cue.speaker), (cue.start, cue.end)
        yield Turn(start, end, speaker, times, labelled.get(start), number, start not in marked)


def _table_script(table: forms.Table, lines: Sequence[forms.Line], path: StrPath) -> Script:
    text_column, speaker_column = table.text_column(path), table.column(forms.SPEAKER_COLUMNS)
    rows = [cells for _, cells in table.rows(lines, path)]
    source = "".join(f"{cells[text_column]}\n" for cells in rows)
    if speaker_column is None:
        return parse_script(source, path)
    turns = [
        Turn(line.start, line.start + len(line.text), cells[speaker_column] or None)
        for cells, line in zip(rows, _lines(source), strict=False)
    ]
    return Script(source, source, tuple(turns))


def _lines(text: str, start: int = 0) -> Iterator[Line]:
    for line in text.split("\n"):
        yield Line(start, line)
        start += len(line) + 1


def _blank(found: re.Match[str]) -> str:
    return (HIDDEN if len(found[0]) > 1 else " ") * len(found[0])
