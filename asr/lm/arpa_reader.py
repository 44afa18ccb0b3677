"""Reading the ARPA files of KenLM, SRILM, IRSTLM and the CMU tools."""

import math
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints, StrPath
from asr.lm.assemble import Listing, assemble
from asr.lm.automaton import MARKERS, SENTENCE_END, LanguageModel
from asr.lm.ngrams import MAX_ORDER, NEVER, to_lm
from asr.lm.wordtable import (
    NEWLINE,
    SPACE,
    HashedWords,
    as_bytes,
    new_table,
    read_word,
    skip_blanks,
    table_words,
    with_room,
)

DATA_LINE = re.compile(r"^[ \t]*(\\data\\|[iq]ARPA\b.*?)[ \t]*$", re.MULTILINE)
_HEADING = re.compile(r"\\(?:(\d{1,9})-grams:|end\\)[ \t]*\n")
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _I, _N, _F = b"+-.09einf"
_LOWER_CASE = 32  # the bit that ASCII letters differ in
_LN10 = math.log(10)


def read_arpa(path: StrPath, encoding: str = "utf-8") -> LanguageModel:
    """Read an ARPA file. The header's counts are ignored, so wrong ones do no harm."""
    table = new_table()
    pieces: list[list[Listing]] = []
    for order, line, lines in _sections(path, encoding):
        pieces += [[] for _ in range(len(pieces), order)]
        text = as_bytes(lines)
        table = with_room(table, len(text))
        most = np.count_nonzero(text == NEWLINE)
        rows, costs = np.empty((most, order), np.int32), np.zeros((2, most), np.float32)
        used, at = _parse(table, text, 0, rows, costs[0], costs[1])
        if at < len(text):
            message = (
                f"expected a log probability of at most 0, a {order}-gram and a back-off weight"
            )
            raise InputError(message, path, line + int(np.count_nonzero(text[:at] == NEWLINE)))
        pieces[order - 1].append(Listing(rows[:used], *costs[:, :used]))
    spelled = [unicodedata.normalize("NFC", word) for word in table_words(table)]
    for marker in set(MARKERS).difference(spelled):
        spelled = [marker if word == marker.upper() else word for word in spelled]
    if MARKERS[SENTENCE_END] not in spelled:
        raise InputError(f"the model lacks the sentence end {MARKERS[SENTENCE_END]}", path)
    index = {word: number for number, word in enumerate(dict.fromkeys([*MARKERS, *spelled]))}
    numbers = np.array([index[word] for word in spelled], np.int32)
    listings = []
    for order in range(1, len(pieces) + 1):
        listing = Listing.join(order, pieces.pop(0))
        listings.append(listing._replace(rows=numbers[listing.rows]))
    return to_lm(*assemble(list(index), listings))


def _sections(path: StrPath, encoding: str) -> Iterator[tuple[int, int, str]]:
    """Yield (order, first line's number, lines) for the entries of the file."""
    order = None  # 0 among the counts
    for line, block in read_blocks(path, encoding):
        start = 0
        if order is None:
            if not (data := DATA_LINE.search(block)):
                continue
            if "ARPA" in data[1]:
                raise InputError("an IRSTLM format: convert it with compile-lm --text=yes", path)
            order, start = 0, data.end()
            line += block.count("\n", 0, start)
        for heading in _HEADING.finditer(block, start) if "\\" in block else ():
            before = block[start : heading.start()].rstrip(" \t")
            if before and not before.endswith("\n"):
                continue  # part of a word
            if order:
                yield order, line, before
            if not heading[1]:
                return
            line += before.count("\n") + 1
            order, start = int(heading[1]), heading.end()
            if not 1 <= order <= MAX_ORDER:
                raise InputError(f"the order must be from 1 to {MAX_ORDER}", path, line - 1)
        if order:
            yield order, line, block[start:]
    if order is None:
        raise InputError(
            "not a language model: ARPA has a line \\data\\, and a phrase list is named .txt", path
        )
    raise InputError("the file is truncated: it has no line \\end\\", path)


@leaf_kernel
def _parse(
    table: HashedWords, text: Ints, at: int, rows: Ints, cost: Floats, backoff: Floats
) -> tuple[int, int]:
    """Returns the number of entries, and where reading stopped: short of the end at a fault."""
    used = 0
    while at < len(text):
        at = skip_blanks(text, at)
        if text[at] != NEWLINE:
            value, at = _parse_cost(text, at)
            if not value > -1e-3:  # tools round a probability of one upwards at times
                return used, at
            cost[used] = max(value, 0.0)
            for column in range(rows.shape[1]):
                at = skip_blanks(text, at)
                if text[at] == NEWLINE:
                    return used, at
                rows[used, column], at = read_word(table, text, at)
            at = skip_blanks(text, at)
            if text[at] != NEWLINE:
                backoff[used], at = _parse_cost(text, at)
                at = skip_blanks(text, at)
                if text[at] != NEWLINE or not backoff[used] > -NEVER:
                    return used, at
            used += 1
        at += 1
    return used, at


@leaf_kernel
def _parse_cost(text: Ints, at: int) -> tuple[float, int]:
    """A log10 probability as a cost, or NaN, and where it ends."""
    sign = _LN10 if text[at] == _MINUS else -_LN10
    at += text[at] == _MINUS or text[at] == _PLUS
    if text[at] | _LOWER_CASE == _I and text[at + 1] == _N and text[at + 2] == _F:
        return min(sign * np.inf, NEVER), at + 3
    value, scale, digits, fraction = 0.0, 1.0, 0, False
    while _ZERO <= text[at] <= _NINE or (text[at] == _POINT and not fraction):
        if text[at] == _POINT:
            fraction = True
        else:
            value = 10 * value + (text[at] - _ZERO)
            scale *= 10 if fraction else 1
            digits += 1
        at += 1
    if text[at] | _LOWER_CASE == _E:
        base = 10.0 if text[at + 1] == _MINUS else 0.1
        at += 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
        exponent = 0.0
        while _ZERO <= text[at] <= _NINE:
            exponent = 10 * exponent + (text[at] - _ZERO)
            at += 1
        scale *= base**exponent
    if digits == 0 or text[at] > SPACE:
        return np.nan, at
    cost = sign * value / scale
    return NEVER if cost > NEVER else cost, at
