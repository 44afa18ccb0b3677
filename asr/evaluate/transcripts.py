"""What each utterance says, from a corpus, a decode folder, a table, or a text, trn or STM file."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Literal, NamedTuple
from unicodedata import normalize

from asr.base import forms
from asr.base.compression import plain_name
from asr.base.errors import InputError
from asr.base.files import peek, read_blocks, read_lines
from asr.base.spelling import as_field
from asr.base.types import Seconds, StrPath
from asr.corpus.media import MEDIA_SUFFIXES
from asr.corpus.utterance import Skipped
from asr.evaluate.ctm import finite, read_ctm
from asr.evaluate.plain import plain_words

Layout = Literal["corpus", "decoded", "text", "table", "subtitles", "trn", "stm", "ctm"]

NO_IDS = "give --whole if the text has no ids"

_TIME = r"\s+(\d*[.,]\d+|\*)"
_SHAPES: dict[Layout, re.Pattern[str]] = {
    "ctm": re.compile(rf"\S+\s+\S+{_TIME}{_TIME}\s+\S+(\s+\S+)?$"),
    "stm": re.compile(rf"\S+\s+\S+\s+\S+{_TIME}{_TIME}(\s|$)"),
    "trn": re.compile(r".*\([^()]+\)$"),
}
_SPEAKER = re.compile(r"[^-_]*(?=[-_])")
_SPHINX_SCORE = re.compile(r"\s+(-\d+|0|\d{5,})$")  # in PocketSphinx's `words (id score)`
_COMMENT = re.compile(r";;|#+(\s|$)|```")


class TextEntry(NamedTuple):
    """One utterance of a reference or a hypothesis."""

    id: str
    text: str
    speaker: str
    recording: str
    channel: str | None = None  # None stands for every channel
    start: Seconds = 0.0
    end: Seconds = math.inf
    line: int | None = None
    scored_as: tuple[str, str] | None = None  # another name for the recording and channel


class TextEntries(NamedTuple):
    path: Path
    layout: Layout
    utterances: list[TextEntry]
    skipped: tuple[Skipped, ...] = ()


def read_transcripts(path: StrPath, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Map each utterance's id to its words, made comparable by `plain_words`."""
    return {each.id: plain_words(each.text) for each in load_transcripts(path, encoding).utterances}


def load_transcripts(path: StrPath, encoding: str = "utf-8") -> TextEntries:
    """Read the utterances of a reference or a hypothesis, with their text as it is typed."""
    path = Path(path)
    layout = layout_of(path, encoding)
    if layout == "corpus":
        return _from_corpus(path, encoding)
    if layout == "ctm":
        raise InputError("a CTM file lists no utterances, so it can only be a hypothesis", path)
    if layout == "subtitles":
        raise InputError(f"these are subtitles; {NO_IDS}", path)
    if layout == "decoded":
        path, encoding = path / "text", "utf-8" if (path / "words.ctm").exists() else encoding
    utterances: dict[str, TextEntry] = {}
    for entry in _rows(path, encoding) if layout == "table" else _lines(path, encoding, layout):
        if utterances.setdefault(entry.id, entry) is not entry:
            hint = f"; {NO_IDS}" * (layout == "text")
            raise InputError(f"the id {entry.id} occurs twice{hint}", path, entry.line)
    return TextEntries(path, layout, list(utterances.values()))


def load_whole(path: StrPath, encoding: str = "utf-8") -> TextEntries:
    """Take all the words of a file or a folder as one utterance."""
    path = Path(path)
    layout = "text" if path.is_fifo() else layout_of(path, encoding)
    if layout == "ctm":
        texts = [each.word for each in read_ctm(path, encoding)]
    elif layout in ("corpus", "decoded", "stm"):
        texts = [x.text for x in load_transcripts(path, encoding).utterances if not is_ignored(x)]
    elif layout == "trn" and path.suffix.lower() != ".txt":  # else prose may end in a (remark)
        texts = [each.text for each in load_transcripts(path, encoding).utterances]
    else:
        texts = [line for _, line in forms.text_lines(path, encoding)]
    return whole_text(path, texts)


def whole_text(path: Path, texts: list[str]) -> TextEntries:
    return TextEntries(path, "text", [TextEntry("all", " ".join(texts), "all", "all")])


def is_ignored(entry: TextEntry) -> bool:
    """Whether it has sclite's mark for a segment that is not scored, in either spelling."""
    return "IGNORETIMESEGMENTINSCORING" in entry.text.upper().replace("_", "")


def layout_of(path: Path, encoding: str = "utf-8") -> Layout:
    """Go by the name where it tells, and otherwise by the shape of the first lines."""
    if path.is_dir():
        decoded = (path / "text").is_file() and not (path / "wav.scp").exists()
        return "decoded" if decoded else "corpus"
    suffix = plain_name(path).lower().rpartition(".")[2]
    if suffix in ("fileids", "jsonl", "json", "scp", "textgrid"):
        return "corpus"
    for layout in _SHAPES:
        if suffix == layout:
            return layout
    head = _head(path, encoding)
    first = [line.strip() for _, line in head if not line.startswith(";;")]
    if forms.is_subtitles(head) or (head and forms.is_timed(head)):
        return "subtitles"
    table = forms.find_table(head, path)
    if table and table.names:
        is_corpus = suffix == "tsv" and {"clientid", "path"} <= set(table.names)
        return "corpus" if is_corpus and table.first_line == head[0][0] + 1 else "table"
    for layout, shape in _SHAPES.items():
        if sum(bool(shape.match(line)) for line in first) > 0.9 * len(first):
            return layout
    forms.refuse_foreign(head, path, "`id words` on each line")
    return "table" if table else "text"


def _head(path: Path, encoding: str) -> list[forms.Line]:
    lines = forms.split_lines(read_blocks(path, encoding))
    return list(islice(lines, forms.HEAD)) if peek(path, 1) else []


def _lines(path: Path, encoding: str, layout: Layout) -> Iterator[TextEntry]:
    parse = {"trn": _trn_line, "stm": _stm_line}.get(layout, _text_line)
    lines = (line for line in read_lines(path, encoding) if not _COMMENT.match(line[1]))
    for place, (number, line) in enumerate(lines):
        names = [] if place or layout != "text" else [*map(forms.column_name, line.split())]
        if names[1:] and names[0] in forms.ID_COLUMNS and forms.COLUMNS.issuperset(names):
            if names[2:]:
                raise InputError("is a table; put tabs between its columns", path, number)
            continue
        try:
            yield parse(normalize("NFC", line), number)
        except InputError as error:
            raise InputError(str(error), path, number) from None


def _rows(path: Path, encoding: str) -> Iterator[TextEntry]:
    table = forms.find_table(_head(path, encoding), path)
    assert table
    if table.names:
        key = table.column(forms.ID_COLUMNS)
        if key is None and table.names[0] not in forms.COLUMNS:
            key = 0
        if key is None:
            raise InputError(f"this table has no column `id`; {NO_IDS}", path)
    else:
        key = int(table.wordy == [0])
    text, speaker = table.text_column(path, key), table.column(forms.SPEAKER_COLUMNS)
    for number, cells in table.rows(forms.split_lines(read_blocks(path, encoding)), path):
        if not cells[key]:
            raise InputError("this row has no id", path, number)
        name = as_field(normalize("NFC", cells[key]))
        if name.lower().endswith(MEDIA_SUFFIXES):  # a corpus names it by its stem too
            name = PureWindowsPath(name).stem
        entry = _untimed(name, normalize("NFC", cells[text]), number)
        yield entry if speaker is None else entry._replace(speaker=cells[speaker])


def _from_corpus(path: Path, encoding: str) -> TextEntries:
    from asr.corpus.layouts import read_corpus

    # No audio is read, so the commands that a corpus lists are never run.
    corpus = read_corpus(path, encoding=encoding, allow_commands=True)
    utterances = [
        TextEntry(
            each.id,
            each.text,
            each.speaker,
            each.recording.id,
            None if each.channel is None else str(each.channel + 1),
            each.start,
            math.inf if each.end is None else each.end,
            scored_as=each.recording.scored_as,
        )
        for each in corpus.utterances
        if each.text is not None
    ]
    if not utterances:
        raise InputError("the corpus has no transcripts", path)
    return TextEntries(path, "corpus", utterances, corpus.skipped)


def _text_line(line: str, number: int) -> TextEntry:
    name = line.split(None, 1)[0]
    return _untimed(name, line[len(name) :], number)


def _trn_line(line: str, number: int) -> TextEntry:
    text, bracket, name = line[:-1].rpartition("(")
    if not (bracket and name.strip() and line.endswith(")")):
        raise InputError("expected `words (utterance-id)`")
    if _SPHINX_SCORE.search(name):
        name, text = _SPHINX_SCORE.sub("", name), "" if text.strip() == "(null)" else text
    return _untimed(as_field(name), text, number)


def _untimed(name: str, text: str, number: int) -> TextEntry:
    speaker = _SPEAKER.match(name)
    return TextEntry(name, text, speaker[0] if speaker else name, name, line=number)


def _stm_line(line: str, number: int) -> TextEntry:
    with suppress(ValueError):
        recording, channel, speaker, start, end, *words = line.split()
        if words and words[0].startswith("<") and words[0].endswith(">"):  # the segment's labels
            del words[0]
        name = "-".join((recording, channel, speaker, start, end))
        if finite(start) <= finite(end):
            text = " ".join(words)
            return TextEntry(
                name, text, speaker.lower(), recording, channel, float(start), float(end), number
            )
    raise InputError("expected `recording channel speaker start end words`, with start <= end")
