"""NIST CTM: a timed word on each line."""

import math
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

from asr.base.errors import InputError
from asr.base.files import read_lines, write_text
from asr.base.spelling import as_field
from asr.base.types import Seconds, StrPath

ALTERNATION_MARKS = ("<ALT_BEGIN>", "<ALT>", "<ALT_END>", "@")  # their times are `*`, read as NaN


class CtmWord(NamedTuple):
    recording: str
    channel: str  # we number channels from "1"; other tools also write "A" and "B"
    start: Seconds  # on the recording's clock
    duration: Seconds
    word: str
    confidence: float | None = None


def format_ctm(words: Iterable[CtmWord]) -> str:
    """Lines in the order that NIST's tools need: by recording, channel and time."""
    rows = [word._replace(recording=as_field(word.recording)) for word in words]
    return "".join(
        f"{recording} {channel} {start:.3f} {duration:.3f} {as_field(word)}"
        + ("\n" if confidence is None else f" {confidence:.6g}\n")
        for recording, channel, start, duration, word, confidence in sorted(
            rows, key=lambda row: row[:3]
        )
    )


def write_ctm(path: StrPath, words: Iterable[CtmWord]) -> None:
    write_text(path, format_ctm(words))


def read_ctm(path: StrPath, encoding: str = "utf-8") -> list[CtmWord]:
    words = []
    for number, line in read_lines(path, encoding):
        if line.startswith(";;"):
            continue
        try:
            recording, channel, start, duration, word, *rest = normalize("NFC", line).split()
            if word.upper() in ALTERNATION_MARKS:
                words.append(CtmWord(recording, channel, math.nan, math.nan, word.upper()))
                continue
            confidence = finite(rest[0]) if rest and rest[0].upper() != "NA" else None
            words.append(
                CtmWord(recording, channel, finite(start), finite(duration), word, confidence)
            )
        except ValueError:
            message = "expected `recording channel start duration word [confidence]`"
            raise InputError(message, path, number) from None
    return words


def channel_number(name: str) -> str:
    """One name for a channel, which tools call either `A` or `1`."""
    return {"a": "1", "b": "2"}.get(name.lower(), name.lower())


def finite(text: str) -> float:
    if not abs(value := float(text)) < 1e30:  # so that sums and products stay finite too
        raise ValueError(text)
    return value
