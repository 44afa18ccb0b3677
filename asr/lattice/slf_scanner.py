"""Reading the lines of our own SLF files, which all have the same fields, in a kernel."""

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints
from asr.lm.wordtable import NEWLINE, HashedWords, new_table, read_word

_EQUALS, _MINUS, _POINT, _ZERO, _NINE, _TAB, _WORD = b"=-.09\tW"
_MOST_DIGITS = 15  # that a float holds exactly


def scan_columns(lines: bytes, names: str) -> tuple[Floats, list[bytes]] | None:
    """A row of values for each name, and the words that those of `W` number.

    The result is None unless each line is just as `write_slf` writes it.
    """
    count = lines.count(b"\n")
    if not lines.endswith(b"\n") or lines.count(b"=") != count * len(names):
        return None
    if b"\\\t" in lines:  # the tab may be escaped
        return None
    words, values = new_table(4 << count.bit_length(), len(lines)), np.empty((len(names), count))
    text, letters = (np.frombuffer(bytearray(each), np.uint8) for each in (lines, names.encode()))
    if not _scan(text, 0, letters, words, values):
        return None
    return values, words.letters[: words.first[words.size[0]]].tobytes().split(b"\n")[:-1]


@leaf_kernel
def _scan(text: Ints, at: int, names: Ints, words: HashedWords, values: Floats) -> bool:
    """Fill `values`, or return False at a bad field. No step reads past its line's newline."""
    for row in range(values.shape[1]):
        for column in range(len(names)):
            if text[at] != names[column] or text[at + 1] != _EQUALS:
                return False
            if names[column] == _WORD:
                values[column, row], at = read_word(words, text, at + 2)
            else:
                values[column, row], at = _decimal(text, at + 2)
            ending = NEWLINE if column == len(names) - 1 else _TAB
            if text[at] != ending or np.isnan(values[column, row]):
                return False
            at += 1
    return True


@leaf_kernel
def _decimal(text: Ints, at: int) -> tuple[float, int]:
    """The number, or NaN, and where it ends."""
    scale = -1.0 if text[at] == _MINUS else 1.0
    at += scale < 0
    value, digits, fraction = 0.0, 0, False
    while _ZERO <= text[at] <= _NINE or (text[at] == _POINT and not fraction):
        if text[at] == _POINT:
            fraction = True
        else:
            value, digits = 10 * value + (text[at] - _ZERO), digits + 1
            scale *= 10 if fraction else 1
        at += 1
    return value / scale if 0 < digits <= _MOST_DIGITS else np.nan, at
