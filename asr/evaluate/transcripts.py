"""What each utterance says, from a corpus, a decode folder, or a text, trn or STM file."""

import math
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple
from unicodedata import normalize

from asr.base.errors import InputError
from asr.base.files import peek, read_lines
from asr.base.spelling import as_field
from asr.base.types import Seconds, StrPath
from asr.corpus.utterance import Skipped
from asr.evaluate.ctm import finite
from asr.evaluate.plain import plain_words

Layout = Literal["corpus", "decoded", "text", "trn", "stm", "ctm"]

_TIME = r"\s+(\d*[.,]\d+|\*)"
_SHAPES: dict[Layout, re.Pattern[str]] = {
    "ctm": re.compile(rf"\S+\s+\S+{_TIME}{_TIME}\s+\S+(\s+\S+)?$"),
    "stm": re.compile(rf"\S+\s+\S+\s+\S+{_TIME}{_TIME}(\s|$)"),
    "trn": re.compile(r".*\([^()]+\)$"),
}
_SPEAKER = re.compile(r"[^-_]*(?=[-_])")
_COLUMN_NAMES = re.compile(
    r"(id|key|(utt|utterance|file)_?(id|name)?)\s+(text|transcript(ion)?|sentence|words)", re.I
)
_TSV_COLUMNS = {"client_id", "sentence", "transcription"}


class Transcript(NamedTuple):
    id: str
    text: str
    speaker: str
    recording: str
    channel: str | None = None  # None stands for every channel
    start: Seconds = 0.0
    end: Seconds = math.inf
    line: int | None = None
    scored_as: tuple[str, str] | None = None  # another name for the recording and channel


class Transcripts(NamedTuple):
    path: Path
    layout: Layout
    utterances: list[Transcript]
    skipped: tuple[Skipped, ...] = ()


def read_transcripts(path: StrPath, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Map each utterance's id to its words, made comparable by `plain_words`."""
    return {each.id: plain_words(each.text) for each in load_transcripts(path, encoding).utterances}


def load_transcripts(path: StrPath, encoding: str = "utf-8") -> Transcripts:
    path = Path(path)
    layout = layout_of(path, encoding)
    if layout == "corpus":
        return _from_corpus(path, encoding)
    if layout == "ctm":
        raise InputError("a CTM file lists no utterances, so it can only be a hypothesis", path)
    if layout == "decoded":
        path, encoding = path / "text", "utf-8" if (path / "words.ctm").exists() else encoding
    parse = {"trn": _trn_line, "stm": _stm_line}.get(layout, _text_line)
    utterances: dict[str, Transcript] = {}
    for number, line in read_lines(path, encoding):
        if line.startswith(";;") or (not utterances and _COLUMN_NAMES.fullmatch(line)):
            continue
        try:
            utterance = parse(normalize("NFC", line), number)
        except InputError as error:
            raise InputError(str(error), path, number) from None
        if utterances.setdefault(utterance.id, utterance) is not utterance:
            raise InputError(f"the id {utterance.id} occurs twice", path, number)
    return Transcripts(path, layout, list(utterances.values()))


def load_whole(path: StrPath, encoding: str = "utf-8") -> Transcripts:
    """Take a file of running text, with no ids, as one utterance."""
    text = " ".join(line for _, line in read_lines(path, encoding))
    return Transcripts(Path(path), "text", [Transcript("all", text, "all", "all")])


def layout_of(path: Path, encoding: str = "utf-8") -> Layout:
    """Go by the name where it tells, and otherwise by the shape of the first lines."""
    if path.is_dir():
        decoded = (path / "text").is_file() and not (path / "wav.scp").exists()
        return "decoded" if decoded else "corpus"
    suffix = re.sub(r"\.(gz|xz|bz2)$", "", path.name.lower()).rpartition(".")[2]
    if suffix in ("fileids", "jsonl", "json", "scp", "textgrid"):
        return "corpus"
    if suffix == "csv":
        raise InputError("CSV is not read; save it with a tab between the id and the words", path)
    for layout in _SHAPES:
        if suffix == layout:
            return layout
    lines = (line for _, line in read_lines(path, encoding) if not line.startswith(";;"))
    first = list(islice(lines, 50)) if peek(path, 1) else []
    if suffix == "tsv" and first and _TSV_COLUMNS.intersection(first[0].split("\t")):
        return "corpus"
    for layout, shape in _SHAPES.items():
        if sum(bool(shape.match(line)) for line in first) > 0.9 * len(first):
            return layout
    return "text"


def _from_corpus(path: Path, encoding: str) -> Transcripts:
    from asr.corpus.layouts import read_corpus

    # No audio is read, so the commands that a corpus lists are never run.
    corpus = read_corpus(path, encoding=encoding, allow_commands=True)
    utterances = [
        Transcript(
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
    return Transcripts(path, "corpus", utterances, corpus.skipped)


def _text_line(line: str, number: int) -> Transcript:
    name = line.split(None, 1)[0]
    return _untimed(name, line[len(name) :], number)


def _trn_line(line: str, number: int) -> Transcript:
    text, bracket, name = line[:-1].rpartition("(")
    if not (bracket and name.strip() and line.endswith(")")):
        raise InputError("expected `words (utterance-id)`")
    return _untimed(as_field(name), text, number)


def _untimed(name: str, text: str, number: int) -> Transcript:
    speaker = _SPEAKER.match(name)
    return Transcript(name, text, speaker[0] if speaker else name, name, line=number)


def _stm_line(line: str, number: int) -> Transcript:
    with suppress(ValueError):
        recording, channel, speaker, start, end, *words = line.split()
        if words and words[0].startswith("<") and words[0].endswith(">"):  # the segment's labels
            del words[0]
        name = "-".join((recording, channel, speaker, start, end))
        if finite(start) <= finite(end):
            text = " ".join(words)
            return Transcript(
                name, text, speaker.lower(), recording, channel, float(start), float(end), number
            )
    raise InputError("expected `recording channel speaker start end words`, with start <= end")
