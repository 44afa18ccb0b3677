"""From a dictionary file to rows of a word and its fields, whatever stands around the entries."""

import logging
import re
import sys
import unicodedata
from itertools import takewhile

from asr.base import forms
from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.types import StrPath

log = logging.getLogger(__name__)

Row = tuple[int, list[str]]  # a line's number and its fields

NUMBER = re.compile(r"-?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"^(;;|##|#$|#\s|```).*|\s#.*")
_SPREADSHEET_CELL = re.compile(r'"[^"]+"|\w[^,;]*[,;].')
_PROSE = re.compile(r"[^\W\d_]{5}")  # more letters than a phone has
_NOISE_PHONE = re.compile(r"(?i)sil|noise|laugh|garbage|unknown|speech|breath|music|cough|pause")
_TITLE_WORD = re.compile(r"(?i)lexicon|dictionary|pronunciation|vocabulary|version|:$")
_HEADING_ROWS = 3
_WORD_COLUMNS = "word", "words", "headword", "orthography", "spelling", "grapheme", "token", "entry"
_PHONE_COLUMNS = (
    *("phones", "phone", "phonemes", "phoneme", "pronunciation", "pronunciations", "pron"),
    *("ipa", "arpabet", "xsampa", "sampa", "phonetic", "transcription"),
)
_WEIGHT_COLUMNS = "probability", "prob", "weight"


def read_rows(path: StrPath, encoding: str) -> list[Row]:
    """The entries, without comments, headings, list marks and a table's other columns."""
    lines = [
        (number, text)
        for number, line in forms.split_lines(read_blocks(path, encoding))
        if (text := unicodedata.normalize("NFC", _without_comment(line))).strip()
    ]
    head = lines[: forms.HEAD]
    forms.refuse_foreign(head, path, "a pronunciation dictionary")
    if forms.is_subtitles(head):
        raise InputError("is subtitles, where a pronunciation dictionary is needed", path)
    if (rows := _from_table(lines, path)) is not None:
        return rows
    lines = [(number, text.strip()) for number, text in lines]
    if mark := forms.list_mark(head):
        lines = list(forms.without_prefix(mark, lines))
    return _without_heading(_fields([line for line in lines if line[1]], path), path)


def refuse_misread(rows: list[Row], path: StrPath) -> None:
    """Raise an InputError if the rows are in a layout that would make phones of other things."""
    sample = [fields for _, fields in rows[:: len(rows) // 1000 + 1]]

    def mostly(count: int) -> bool:
        return 2 * count > len(sample)

    if mostly(sum(bool(_SPREADSHEET_CELL.match(fields[0])) for fields in sample)):
        hint = "add a first row that names the columns `word` and `phones`"
        raise InputError(f"is CSV without column names; {hint}", path)
    inner = {field for fields in sample for field in fields[1:-1]}
    if mostly(sum(_is_swapped(fields, inner) for fields in sample)):
        raise InputError("its columns are swapped: each word must come before its phones", path)
    wordy = {tuple(found) for fields in sample if (found := _prose_phones(fields))}
    if len(sample) > 2 and mostly(len(wordy)):
        hint = "each line needs a word and then its phones, with spaces between them"
        raise InputError(f"`{min(wordy)[0][:80]}` and others look like no phones; {hint}", path)


def _is_swapped(fields: list[str], inner: set[str]) -> bool:
    """Whether the last field looks like a word, and the first like a phone."""
    *phones, word = [*fields[0].split("_"), *fields[1:]]
    if len(phones) < 2 or not word.replace("'", "").isalpha() or word in inner:
        return False
    if len(fields) == 2:  # what stood before the tab had spaces, and what followed had none
        return max(map(len, phones)) <= 3
    in_capitals = all(map(str.isupper, phones)) and not word.isupper()
    is_longest = len(word) > max(map(len, phones))
    return in_capitals or (is_longest and (phones[0] in inner or len(phones[0]) < 3 < len(word)))


def _without_comment(line: str) -> str:
    return _COMMENT.sub("", line.strip()) if "#" in line or line.lstrip()[0] in ";`" else line


def _from_table(lines: list[forms.Line], path: StrPath) -> list[Row] | None:
    """Take the columns by name. None if no row names them."""
    table = forms.find_table(lines[: forms.HEAD], path, (*_WORD_COLUMNS, *_PHONE_COLUMNS))
    if not table:
        return None
    word, phones = table.column(_WORD_COLUMNS), table.column(_PHONE_COLUMNS)
    if word is None or phones is None:
        return None
    columns = [column for column in (table.column(_WEIGHT_COLUMNS), phones) if column is not None]
    rows = table.rows(lines, path, last=phones)
    return [
        (number, ["_".join(cells[word].split()), *" ".join(cells[n] for n in columns).split()])
        for number, cells in rows
        if cells[word]
    ]


def _fields(lines: list[forms.Line], path: StrPath) -> list[Row]:
    """Where tabs end the words, a phrase such as `new york` becomes the word `new_york`."""
    rows = [(number, [*map(sys.intern, text.split())]) for number, text in lines]  # saves memory
    heads = {row: text.split("\t")[0] for row, (_, text) in enumerate(lines) if "\t" in text}
    cells = [lines[row][1].split("\t")[1:] for row in list(heads)[: forms.HEAD]]
    cells = [[x.strip() for x in row if x.strip() and not NUMBER.fullmatch(x)] for row in cells]
    if 2 * sum(len(row) > 1 and " " in "".join(row) for row in cells) > len(cells):
        hint = "add a first row that names its columns, `word` and `phones` among them"
        raise InputError(f"is a table with more than words and phones; {hint}", path)
    spaced = {row: head.split() for row, head in heads.items() if " " in head.strip()}
    if spaced:
        phones = {phone for row in heads for phone in lines[row][1].split("\t", 1)[1].split()}
        for row, words in spaced.items():
            if len(words) > 1 and not (NUMBER.fullmatch(words[1]) or phones.issuperset(words[1:])):
                rows[row][1][: len(words)] = ["_".join(words)]
    return rows


def _prose_phones(fields: list[str]) -> list[str]:
    """The fields after the word that look like words, but for noises and as in `yes YES`."""
    prose = (x for x in fields[1:] if len(x) > 4 and _PROSE.match(x))
    return [x for x in prose if x.lower() != fields[0].lower() and not _NOISE_PHONE.search(x)]


def _without_heading(rows: list[Row], path: StrPath) -> list[Row]:
    """Drop a title and column names: first lines that alone have words where phones belong."""

    def is_heading(row: Row) -> bool:
        first, *rest = row[1]
        if first.lower() in _WORD_COLUMNS and rest and rest[-1].lower() in _PHONE_COLUMNS:
            return True
        prose = _prose_phones(row[1]) if first[0].isalpha() else []
        if not rest:
            return bool(_TITLE_WORD.search(first)) and first.istitle()
        return len(prose) > 1 or any(first.istitle() or _TITLE_WORD.search(x) for x in prose)

    count = len(list(takewhile(is_heading, rows[:_HEADING_ROWS])))
    if not 0 < count < len(rows) or any(map(is_heading, rows[count:])):
        return rows
    for number, _ in rows[:count]:
        log.warning("%s:%d: taken for a heading, and left out", path, number)
    return rows[count:]
