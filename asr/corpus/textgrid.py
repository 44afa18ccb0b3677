"""Praat TextGrids in their long and short text forms.

praatio's reader needs Praat's own line breaks, drops minus signs, and takes a cut file for whole.
"""

import codecs
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from asr.base.errors import InputError
from asr.base.files import peek, read_text
from asr.base.types import Seconds

Value = TypeVar("Value", str, float)

# The long and short forms are one stream of strings and free-standing numbers; the rest is decor.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])(-?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?)(?!\S)'
)


class Interval(NamedTuple):
    start: Seconds
    end: Seconds
    text: str


class Tier(NamedTuple):
    name: str
    intervals: list[Interval]


def read_textgrid(path: Path, encoding: str = "utf-8") -> list[Tier]:
    """The interval tiers of a TextGrid in either text form."""
    if peek(path, 2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE):
        encoding = "utf-16"  # what Praat saves when the text is not ASCII
    try:
        return _tiers(_tokens(read_text(path, encoding)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"not a TextGrid in text form: {error}", path) from None


def _tokens(text: str) -> Iterator[str | float]:
    for token in _TOKEN.finditer(text):
        if token[1] is not None:
            yield token[1].replace('""', '"')
        elif token[2]:
            yield float(token[2])


def _tiers(tokens: Iterator[str | float]) -> list[Tier]:
    def take(kind: type[Value]) -> Value:
        token = next(tokens, None)
        if not isinstance(token, kind):
            raise ValueError("it ends early" if token is None else f"unexpected {token!r:.60}")
        return token

    if not take(str).startswith("ooTextFile") or take(str) != "TextGrid":
        raise ValueError("the header is missing")
    take(float), take(float)
    tiers = []
    for _ in range(int(take(float))):
        kind, name, _start, _end = take(str), take(str), take(float), take(float)
        count = int(take(float))
        if kind == "IntervalTier":
            intervals = [Interval(take(float), take(float), take(str)) for _ in range(count)]
            for start, end, _text in intervals:
                if not -math.inf < start <= end < math.inf:
                    raise ValueError(f"an interval runs from {start} to {end}")
            tiers.append(Tier(name, intervals))
        else:
            for _ in range(count):
                take(float), take(str)
    return tiers
