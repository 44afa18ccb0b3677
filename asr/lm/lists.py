"""Lists of phrases or words, with an entry on each line, as people type or export them."""

import logging
import re
from collections.abc import Sequence

from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.forms import HEAD, Line, list_mark, split_lines, words_of
from asr.base.types import StrPath

log = logging.getLogger(__name__)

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
    lines = list(split_lines(read_blocks(path, encoding)))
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
