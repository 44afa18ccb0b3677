"""Writing ARPA files that the strictest reader, KenLM, accepts."""

import math

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints, StrPath
from asr.lm.automaton import LanguageModel
from asr.lm.ngrams import spell_out, to_ngrams
from asr.lm.wordtable import NEWLINE, SPACE, as_bytes

_BATCH = 1 << 16  # lines
_NUMBER_WIDTH = 12
_TAB, _MINUS, _POINT, _ZERO = b"\t-.0"
_MILLIONTHS = 1e6 / math.log(10)


def write_arpa(lm: LanguageModel, path: StrPath) -> None:
    levels = to_ngrams(lm).levels
    letters = as_bytes("\n".join(lm.words) + "\n")
    first = np.r_[0, np.flatnonzero(letters <= SPACE) + 1]
    if len(first) != len(lm.words) + 1 or "" in lm.words:
        raise InputError("ARPA files cannot hold empty words, or words with spaces", path)
    widths = np.diff(first)
    with writing(path) as file:
        sizes = [f"ngram {order}={len(level.word)}\n" for order, level in enumerate(levels, 1)]
        file.write("".join(["\\data\\\n", *sizes]).encode())
        for order, level in enumerate(levels, 1):
            file.write(f"\n\\{order}-grams:\n".encode())
            for start in range(0, len(level.word), _BATCH):
                batch = slice(start, min(start + _BATCH, len(level.word)))
                rows = spell_out(levels[:order], np.arange(batch.start, batch.stop))
                text = np.empty(widths[rows].sum() + 2 * _NUMBER_WIDTH * len(rows), np.uint8)
                end = _format(
                    rows, level.cost[batch], level.backoff[batch], first, letters, text, 0
                )
                file.write(text[:end].data)
        file.write(b"\n\\end\\\n")


@leaf_kernel
def _format(
    rows: Ints, cost: Floats, backoff: Floats, first: Ints, letters: Ints, text: Ints, at: int
) -> int:
    for i in range(len(rows)):
        at = _format_cost(cost[i], text, at)
        for column in range(rows.shape[1]):
            text[at] = SPACE if column else _TAB
            at += 1
            word = rows[i, column]
            for letter in range(first[word], first[word + 1] - 1):
                text[at] = letters[letter]
                at += 1
        if backoff[i] != 0:
            text[at] = _TAB
            at = _format_cost(backoff[i], text, at + 1)
        text[at] = NEWLINE
        at += 1
    return at


@leaf_kernel
def _format_cost(cost: float, text: Ints, at: int) -> int:
    """Write a log10 probability from -99 to 99, with six decimals."""
    size = abs(cost) * _MILLIONTHS + 0.5
    digits = int(size) if size < 98.9999e6 else 99_000_000
    if cost > 0:
        text[at] = _MINUS
        at += 1
    end = at + 8 + (digits >= 10_000_000)
    for place in range(end - 1, at - 1, -1):
        if place == end - 7:
            text[place] = _POINT
        else:
            text[place] = _ZERO + digits % 10
            digits //= 10
    return end
