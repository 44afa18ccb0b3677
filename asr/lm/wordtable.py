"""Numbering the words of UTF-8 text inside kernels, several times faster than a dict can."""

from typing import NamedTuple

import numpy as np

from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.types import Int32s, Int64s, Ints

NEWLINE, SPACE = 10, 32  # all bytes up to SPACE separate words


class HashedWords(NamedTuple):
    """A hash table with open addressing. Words are numbered as they first appear."""

    slots: Int32s  # [a power of two]: a word's number plus one, or 0
    first: Int64s  # [slots / 2]: where each word begins in `letters`
    letters: Ints  # uint8: the words, each followed by a newline
    size: Int64s  # [1]: the number of words


def new_table(slots: int = 2, letters: int = 0) -> HashedWords:
    return HashedWords(
        np.zeros(slots, np.int32),
        np.zeros(slots // 2, np.int64),
        np.zeros(letters, np.uint8),
        np.zeros(1, np.int64),
    )


def with_room(table: HashedWords, length: int) -> HashedWords:
    """The same words in a table that can also take those of `length` bytes of text."""
    size = int(table.size[0])
    used = table.letters[: table.first[size]]
    words, letters = size + length // 2 + 2, len(used) + length
    if words <= len(table.first) and letters <= len(table.letters):
        return table
    larger = new_table(2 << words.bit_length(), 2 * letters)
    _add_words(larger, used, table.first[:size])
    return larger


def table_words(table: HashedWords) -> list[str]:
    return table.letters[: table.first[table.size[0]]].tobytes().decode().split("\n")[:-1]


@leaf_kernel
def _add_words(table: HashedWords, letters: Ints, first: Ints) -> None:
    for i in range(len(first)):
        read_word(table, letters, first[i])


@inline_kernel
def skip_blanks(text: Ints, at: int) -> int:
    while text[at] <= SPACE and text[at] != NEWLINE:
        at += 1
    return at


@leaf_kernel
def read_word(table: HashedWords, text: Ints, start: int) -> tuple[int, int]:
    """The number of the word at text[start], which is added if it is new, and where it ends."""
    end, code = start, 0
    while text[end] > SPACE:
        code = (code ^ text[end]) * 0x2545F4914F6CDD1D
        end += 1
    mask, length = len(table.slots) - 1, end - start
    slot = (code >> 32) & mask
    while table.slots[slot]:
        number = table.slots[slot] - 1
        first, same = table.first[number], 0
        while same < length and table.letters[first + same] == text[start + same]:
            same += 1
        if same == length and table.letters[first + length] == NEWLINE:
            return number, end
        slot = (slot + 1) & mask
    number = table.size[0]
    first = table.first[number]
    for i in range(length):
        table.letters[first + i] = text[start + i]
    table.letters[first + length] = NEWLINE
    table.first[number + 1] = first + length + 1
    table.slots[slot] = table.size[0] = number + 1
    return number, end


def as_bytes(text: str) -> Ints:
    return np.frombuffer(bytearray(text, "utf-8"), np.uint8)
