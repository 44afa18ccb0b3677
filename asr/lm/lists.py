"""Lists of phrases or words, with an entry on each line, as people type or export them."""

import logging
import re
from collections.abc import Sequence
from itertools import islice

from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.forms import (
    HEAD,
    Line,
    find_table,
    is_subtitles,
    list_mark,
    refuse_foreign,
    split_lines,
    words_of,
)
from asr.base.types import StrPath

log = logging.getLogger(__name__)

MAX_LINES = 5_000_000
_RULE = re.compile(r"([-=*_~])\1{2,}|```\w*")
_HEADING = re.compile(r"(#+|//|;;)\s.*|#+|[^:]*\w:|\*\*.*\*\*|=+ .* =+")
_LIST_NAME = re.compile(
    r"(?i)(list of .*|((voice|my|allowed|accepted|test|valid|new) )*"
    r"(phrases?|commands|keywords|vocabulary|(phrase|word|command|keyword) ?list))"
)
_BARE_NUMBER = re.compile(r"(\d+) +\S")


def read_list(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """The entries of a phrase list or a word list, as typed and in order.

    List marks and a table's other columns are left out. So are a title and headings, with a
    warning for each. A line that could be either a title or an entry is an InputError.
    """
    return _entries(_lines(path, encoding), path)


def read_words(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """The words of a word list. A count may stand before each, or other columns after it."""
    lines = _lines(path, encoding)
    head, rows = lines[:HEAD], [text.split() for _, text in lines]
    refuse_foreign(head, path)
    table = find_table(head, path)
    is_marked = (
        list_mark(head)
        or is_subtitles(head)
        or (table and (table.names or table.delimiter != "\t"))
    )
    if is_marked or 2 * sum(len(row) > 1 for row in rows) <= len(rows):
        return [word for entry in _entries(lines, path) for word in entry.split()]
    counted = all(len(row) > 1 and row[0].isdigit() for row in rows)
    return [row[counted] for row in rows]


def _lines(path: StrPath, encoding: str) -> list[Line]:
    lines = list(islice(split_lines(read_blocks(path, encoding)), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise InputError(f"a list may have {MAX_LINES:,} lines at most", path)
    return lines


def _entries(lines: list[Line], path: StrPath) -> list[str]:
    if mark := list_mark(_without_headings(lines[:HEAD], None), least=1):
        entries = _items(_without_headings(lines, path), mark, path)
    elif (found := words_of(lines[:HEAD], lines, path)) is not None:
        entries = list(found)
    else:
        entries = _without_title(_without_headings(lines, path), path)
        _refuse_bare_numbers(entries, path)
    if texts := [text.strip() for _, text in entries if text.strip()]:
        return texts
    raise InputError("lists no words", path)


def _without_headings(lines: Sequence[Line], path: StrPath | None) -> list[Line]:
    """Drop comments, and lines that are marked or underlined as headings."""
    lines = [(number, text.strip()) for number, text in lines]
    underlined = {number - 1 for number, text in lines[:2] if _RULE.fullmatch(text)}
    kept = []
    for number, text in lines:
        if _HEADING.fullmatch(text) or (number in underlined and lines[1][1][0] != "`"):
            if path:
                _leave_out((number, text), path)
        elif not _RULE.fullmatch(text):
            kept.append((number, text))
    return kept


def _items(lines: Sequence[Line], mark: re.Pattern[str], path: StrPath) -> list[Line]:
    items: list[Line] = []
    for number, text in lines:
        if found := mark.match(text):
            items.append((number, text[found.end() :]))
        elif items:
            hint = "mark it too, or end it with a colon if it is a heading"
            raise InputError(f"`{text[:80]}` lacks the other lines' mark; {hint}", path, number)
        else:
            _leave_out((number, text), path)
    return items


def _without_title(lines: list[Line], path: StrPath) -> list[Line]:
    if len(lines) < 3:
        return lines
    (number, first), rest = lines[0], lines[1:]
    starts_alike = first.lower().split()[0] in {text.lower().split()[0] for _, text in rest}
    if not _LIST_NAME.fullmatch(first) and (starts_alike or first[-1] in ".!?"):
        return lines
    apart = rest[0][0] > number + 1 and rest[-1][0] - rest[0][0] < len(rest)
    stands_out = first[0].isupper() and not any(text[0].isupper() for _, text in rest)
    named = _LIST_NAME.fullmatch(first) and (apart or not first.islower() or " " not in first)
    if named or (apart and stands_out):
        _leave_out(lines[0], path)
        return rest
    if apart and not first.islower():
        hint = "delete it if it is one, or else the blank line below it"
        raise InputError(f"`{first[:80]}` stands apart like a title; {hint}", path, number)
    if stands_out and " " in first:
        log.warning("%s:%d: `%s` is read as an entry; if it is a title, start it with `# `",
                    path, number, first[:80])  # fmt: skip
    return lines


def _refuse_bare_numbers(lines: Sequence[Line], path: StrPath) -> None:
    numbers = [int(found[1][:9]) for _, text in lines if (found := _BARE_NUMBER.match(text))]
    if len(lines) > 1 and numbers == list(range(1, len(lines) + 1)):
        hint = "write `1.` if they only count the lines, and `one` if they are spoken"
        raise InputError(f"the lines start with the numbers 1, 2 and so on; {hint}", path)


def _leave_out(line: Line, path: StrPath) -> None:
    log.warning("%s:%d: `%s` is taken for a heading, and left out", path, line[0], line[1][:80])
