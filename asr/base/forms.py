"""Finding the words in a text file that is not plain: a table, a list, subtitles, or ids.

The form is decided from the file's first lines, and the file is read only once, so it may be a
pipe and of any length. A form whose words cannot be told for sure is refused with the cause.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from asr.base.compression import plain_name
from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.subtitles import cue_texts, find_cues, shown
from asr.base.types import StrPath

Line = tuple[int, str]  # a line's number and its text

HEAD = 200  # lines that decide the form
# Column names in order of preference, in lower case and without spaces and punctuation.
TEXT_COLUMNS = """text transcript transcription sentence reference ref hypothesis hyp phrase command
    word prompt caption subtitle content normalizedtext rawtext prediction utterance term keyword
    line""".split()  # noqa: SIM905
ID_COLUMNS = """id uttid utteranceid utt key segmentid fileid audioid filename file filepath path
    audio audiofile audiopath audiofilepath wav wavfilename clip recording name
    utterance""".split()  # noqa: SIM905
SPEAKER_COLUMNS = ["speaker", "speakerid", "spk", "spkid", "clientid"]
COLUMNS = {*TEXT_COLUMNS, *ID_COLUMNS, *SPEAKER_COLUMNS, "start", "end", "duration", "count"}
_TITLE_LINES = 8  # above a table's column names

_FOREIGN = {
    "JSON": r'\A\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\A\s*\[\s*"[^"\n]*"\s*[],]',
    "HTML or XML": r"(?i)\A\s*<(\?xml|!doctype|html)\b",
    "RTF": r"\A\{\\rtf",
    "a PDF": r"\A%PDF-",
    "a TextGrid": r'\A.*"ooTextFile',
    "an ARPA language model": r"(?m)^\\data\\\s*\nngram ",
    "a JSGF grammar": r"\A#JSGF\b",
    "an SLF word graph": r"(?m)^J=\d+\s+S(TART)?=\d",
    "a CTM or STM file": r"\A(;;.*\n)*(\S+ +\w+ +(\S+ +)?\d+\.\d+ +\d+\.\d+ +\S.*\n){2}",
}
_CLOCK = r"\d+(?::\d\d){1,2}(?:[.,]\d+)?"
_CUE = re.compile(rf"{_CLOCK} *--> *{_CLOCK}(\s+\S+:\S+)*$|Dialogue: *\w+(=\d)?,{_CLOCK},")
_STAMP = re.compile(rf"[\[(]?{_CLOCK}(?: *(?:-->|[-–,]) *{_CLOCK})?[\])]?(?:\s+[-–|]\s|\s*)")
_SURE_STAMP = re.compile(r"[\[(]|0+:|\d+:\d\d[:.]")  # unlike a time of day
_BULLET = r"[-*+–—]\s+(?:\[[ xX]\]\s+)?|[•◦▪▫■□●○‣⁃·➢✓\uf0b7]\s*"
_MARK = re.compile(rf"{_BULLET}|\(?\d+(?:\.\d+)*(?:[.)]+(?![\d.)])|:\s|\s+[-–]\s)\s*|\[\d+\]\s*")
_LETTER_MARK = re.compile(r"\(?([a-zA-Z]|[ivx]+|[IVX]+)[.)]\s+")
_ID = re.compile(r"(?=\S*\d)([A-Za-z][\w./-]{2,}|\w+[-_/][\w./-]{3,}|0\d{2,})|\S+\.(wav|flac|mp3)")
_TRN_ID = re.compile(r"\s\((?=[^\s()]*[^\W\d])[^\s()]*\d[^\s()]*( -?\d+)?\)$")
_NUMBER = re.compile(r"[-+\d.,:%eE ]*\d[.)%]?")
_DECORATION = re.compile(r"```\w*|[\s|:=*_,;-]*")  # a code fence, a rule or an empty row


class Table(NamedTuple):
    """The layout of a table, as `find_table` gives it."""

    delimiter: str
    first_line: int  # of the data, below any title and column names
    names: list[str]  # of the columns, as in TEXT_COLUMNS; empty if no row names them
    wordy: list[int]  # the columns that hold more than numbers and ids
    width: int

    def column(self, names: Sequence[str], besides: int | None = None) -> int | None:
        """The column with the earliest of these names, if there is one."""
        found = (self.names.index(name) for name in names if name in self.names)
        return next((column for column in found if column != besides), None)

    def text_column(self, path: StrPath, besides: int | None = None) -> int:
        """The column of the words: by its name, or as the only one that holds any."""
        if (named := self.column(TEXT_COLUMNS, besides)) is not None:
            return named
        known = {besides, self.column(SPEAKER_COLUMNS), self.column(ID_COLUMNS)}
        if len(wordy := [column for column in self.wordy if column not in known]) == 1:
            return wordy[0]
        hint = "add a first row of column names that calls it `text`"
        raise InputError(f"is a table, but which column holds the words? {hint}", path)

    def rows(
        self, lines: Iterable[Line], path: StrPath, last: int | None = None
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield (line number, cells) for the data rows among a file's lines.

        A row may have too many cells only if the column of the words, or `last`, ends the table.
        """
        last = self.column(TEXT_COLUMNS) if last is None else last
        data = (x for x in lines if x[0] >= self.first_line and not _DECORATION.fullmatch(x[1]))
        for number, record in _records(data, self.delimiter):
            cells = _cells(record, self.delimiter)
            if any(cells[self.width :]):
                if last != self.width - 1 and self.names:
                    message = f"has {len(cells)} cells in a table of {self.width} columns"
                    raise InputError(message, path, number)
                cells[self.width - 1 :] = [f"{self.delimiter} ".join(cells[self.width - 1 :])]
            yield number, cells + [""] * (self.width - len(cells))


def text_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[Line]:
    """Yield (line number, words) for each line, row or cue of a file that holds any text.

    Cue numbers, times, list marks, utterance ids and a table's other columns are left out.
    """
    blocks, found = _recognised(path, encoding)
    for number, line in split_lines(blocks) if found is None else found:
        if line := line.strip():
            yield number, line


def text_blocks(path: StrPath, encoding: str = "utf-8") -> Iterator[Line]:
    """`text_lines` in blocks of whole lines, as `read_blocks` gives them. Plain text is as fast."""
    blocks, found = _recognised(path, encoding)
    if found is None:
        yield from blocks
    while batch := list(islice(found or (), 5000)):
        yield batch[0][0], "".join(f"{text}\n" for _, text in batch)


def _recognised(path: StrPath, encoding: str) -> tuple[Iterator[Line], Iterator[Line] | None]:
    """A file's blocks and, unless it is plain, the lines of words that are drawn from them."""
    blocks = read_blocks(path, encoding)
    first = list(islice(blocks, 1))
    head, blocks = list(islice(split_lines(first), HEAD)), chain(first, blocks)
    return blocks, words_of(head, split_lines(blocks), path)


def split_lines(blocks: Iterable[Line]) -> Iterator[Line]:
    """The lines that are not blank. They are not stripped, as a row may start with empty cells."""
    for first, block in blocks:
        yield from (line for line in enumerate(block.split("\n"), first) if line[1].strip())


def words_of(head: Sequence[Line], lines: Iterable[Line], path: StrPath) -> Iterator[Line] | None:
    """The words in a file's `lines`, which start with `head`; None if the file is plain text."""
    refuse_foreign(head, path)
    if is_subtitles(head):
        return _cues(list(lines), path)
    if is_timed(head):
        return without_prefix(_STAMP, lines)
    if mark := list_mark(head):
        return without_prefix(mark, lines)
    if table := find_table(head, path):
        column = table.text_column(path)
        return ((number, cells[column]) for number, cells in table.rows(lines, path))
    texts = [text.strip() for _, text in head]
    if _have_ids(texts):
        return without_prefix(re.compile(rf"({_ID.pattern})(\s|$)"), lines)
    if sum(bool(_TRN_ID.search(text)) for text in texts) > 0.9 * len(texts):
        return ((number, _TRN_ID.sub("", text.strip())) for number, text in lines)
    return None


def _have_ids(texts: Sequence[str]) -> bool:
    """Whether lines start with utterance ids, rather than with words such as B12 or BA123."""
    ids = {text.split()[0] for text in texts if _ID.fullmatch(text.split()[0])}
    if len(ids) <= max(0.9 * len(texts), 1) or 2 * sum(" " in x for x in texts) <= len(texts):
        return False
    stems = {name.rstrip("0123456789") for name in ids}
    is_series = len(stems) == 1 and (len(min(stems)) > 1 or min(map(len, ids)) > 3 or "" in stems)
    return is_series or all(re.search(r"[-_/.]", name) or len(name) > 7 for name in ids)


def refuse_foreign(head: Sequence[Line], path: StrPath, wanted: str = "plain text") -> None:
    """Raise an InputError if a file is in a format whose markup would be taken for words."""
    start = "".join(f"{text[:1000]}\n" for _, text in head)
    for name, pattern in _FOREIGN.items():
        if re.search(pattern, start):
            raise InputError(f"is {name}, where {wanted} is needed", path)


def is_subtitles(head: Sequence[Line]) -> bool:
    """Whether it is SubRip, WebVTT or SubStation Alpha."""
    return any(_CUE.match(text.strip()) or text.strip() == "[Script Info]" for _, text in head)


def is_timed(head: Sequence[Line]) -> bool:
    """Whether times stand before the lines or between them, as in a video's transcript."""
    stamped = [text.strip() for _, text in head if _STAMP.match(text.strip())]
    bare = all(_STAMP.fullmatch(text.strip()) for _, text in head)
    return 3 * len(stamped) >= len(head) and not bare and bool(_SURE_STAMP.match(stamped[0]))


def list_mark(head: Sequence[Line], least: int = 2) -> re.Pattern[str] | None:
    """The pattern of the numbers, letters or bullets that start most lines, if there is one."""
    texts = [text.strip() for _, text in head if not _DECORATION.fullmatch(text)]
    letters = [found[1].lower() for found in map(_LETTER_MARK.match, texts) if found]
    lettered = letters[:2] in (["a", "b"], ["i", "ii"])  # and so no list of initials and names
    mark = re.compile(f"{_MARK.pattern}|{_LETTER_MARK.pattern}") if lettered else _MARK
    return mark if sum(bool(mark.match(x)) for x in texts) >= max(least, len(texts) / 2) else None


def find_table(head: Sequence[Line], path: StrPath, more: Collection[str] = ()) -> Table | None:
    """Recognise a table by its column names, or else by rows with equally many cells.

    `more` are column names to know besides COLUMNS.
    """
    head = [line for line in head if not _DECORATION.fullmatch(line[1])]
    is_csv = plain_name(Path(path)).lower().endswith((".csv", ".tsv"))
    for delimiter in "\t|;,":
        rows = [(number, _cells(text, delimiter)) for number, text in _records(head, delimiter)]
        # Prose has a space after its commas and semicolons, and none of the other delimiters.
        loose = {number for number, text in head if delimiter in ",;" and f"{delimiter} " in text}
        table = _named_table(rows, delimiter, more, set() if is_csv else loose)
        if table := table or _bare_table(rows, delimiter, is_csv, not loose):
            return table
    if is_csv and head and (name := column_name(head[0][1])) in TEXT_COLUMNS:
        return Table("\t", head[0][0] + 1, [name], [0], 1)
    return None


def _named_table(
    rows: list[tuple[int, list[str]]], delimiter: str, more: Collection[str], loose: set[int]
) -> Table | None:
    """`loose` are the lines in which the delimiter may be punctuation."""
    for place, (number, cells) in enumerate(rows[:_TITLE_LINES]):
        names, data = [*map(column_name, cells)], [row for _, row in rows[place + 1 :]]
        known = len(COLUMNS.union(more).intersection(names))
        if len(cells) < 2 or not known or any(len(x.split()) > 3 or _is_code(x) for x in cells):
            continue
        is_sure = number not in loose
        fitting = sum(len(row) == len(cells) for row in data)
        if known == 1:  # which may be chance, so the rows have to agree
            named = not {*TEXT_COLUMNS, *ID_COLUMNS}.isdisjoint(names)
            named &= not any(map(str.isdigit, "".join(names)))
            is_header = named and is_sure and not place and fitting > 0.8 * len(data)
        else:
            is_header = (is_sure and 2 * known > len(cells)) or 2 * fitting > len(data)
        if is_header:
            return Table(delimiter, number + 1, names, _wordy(data, len(cells)), len(cells))
    return None


def _bare_table(
    rows: list[tuple[int, list[str]]], delimiter: str, is_csv: bool, is_sure: bool
) -> Table | None:
    titles = len(list(takewhile(lambda row: sum(map(bool, row[1])) < 2, rows)))
    if not rows or titles > min(_TITLE_LINES, len(rows) // 3):
        return None
    rows = rows[titles:]
    data = [row for _, row in rows]
    is_prose = not is_sure or titles or any(row[0][-1:].isdigit() for row in data)
    if delimiter in ",;" and not is_csv and is_prose and _wordy(data[1:], 1):
        return None  # they are punctuation, or part of numbers
    width, count = Counter(map(len, data)).most_common(1)[0]
    if width < 2 or count < 0.9 * len(data) or any(row[0].endswith(":") for row in data):
        return None
    wordy = _wordy(data[1:] or data, width)
    filled = sum(any(row[column] for row in data if len(row) == width) for column in range(width))
    spaced = any(" " in cell for row in data for cell in row)
    if len(wordy) < filled:  # there is a column of numbers or ids
        if not (len(data) > 1 or is_csv or (delimiter in "\t|" and spaced)) or not wordy:
            return None
    elif len(data) < 2 or not (is_csv or spaced):
        return None  # the commas are punctuation, or the tabs stand for spaces
    # Column names that we do not know: single words, also above numbers and above sentences.
    titled = len(data) > 2 and spaced and len(wordy) < filled and "".join(data[0]).isalpha()
    return Table(delimiter, rows[titled][0], [], wordy, width)


def _wordy(rows: list[list[str]], width: int) -> list[int]:
    def is_wordy(column: int) -> bool:
        cells = [row[column] for row in rows if column < len(row) and row[column]]
        return sum(map(_is_code, cells)) < 0.9 * len(cells)

    return list(filter(is_wordy, range(width)))


def _is_code(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _ID.fullmatch(cell))


def column_name(cell: str) -> str:
    """A cell as it would be spelled in COLUMNS."""
    name = "".join(filter(str.isalnum, cell.lower()))
    return name[:-1] if name.endswith("s") and name[:-1] in COLUMNS else name


def _records(lines: Iterable[Line], delimiter: str) -> Iterator[Line]:
    """Join the lines of a quoted cell. Tabs are often unquoted, so there a full row stays apart."""
    opened = re.compile(rf'(^|\{delimiter})"(?:[^"]|"")*+$')
    waiting: Line | None = None
    for number, text in lines:
        if waiting and text.count("\t") < max(waiting[1].count("\t"), 1) and len(waiting[1]) < 9999:
            number, text = waiting[0], f"{waiting[1]} {text}"
        elif waiting:
            yield waiting
        waiting = (number, text) if text.count('"') % 2 and opened.search(text) else None
        if not waiting:
            yield number, text
    if waiting:
        yield waiting


def _cells(record: str, delimiter: str) -> list[str]:
    record = record.strip().strip("|") if delimiter == "|" else record  # as in Markdown
    cells = record.split(delimiter)
    if '"' in record:
        with suppress(csv.Error):
            (cells,) = csv.reader([record], delimiter=delimiter, skipinitialspace=True, strict=True)
    return [cell.strip() for cell in cells]


def without_prefix(prefix: re.Pattern[str], lines: Iterable[Line]) -> Iterator[Line]:
    """Strip each line, and take off a `prefix` where it has one."""
    for number, text in lines:
        found = prefix.match(text := text.strip())
        yield number, text[found.end() :] if found else text


def _cues(lines: list[Line], path: StrPath) -> Iterator[Line]:
    source = "".join(
        "\n" * (number - before) + text
        for (before, _), (number, text) in zip([(1, ""), *lines], lines, strict=False)
    )
    cues, number, reached = find_cues(source, path), 1, 0
    for cue, text in zip(cues, cue_texts(source, cues), strict=True):
        number += source.count("\n", reached, reached := cue.clocks[0].start)
        yield number, shown(text)
