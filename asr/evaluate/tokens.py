"""Turning transcripts into what is aligned: words, characters or phones, and NIST's marks."""

import re
import string
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Literal

from asr.evaluate.alignment import CLOSE, EMPTY, MARKS, OPEN, OPTIONAL, OR
from asr.evaluate.plain import plain_parts
from asr.lexicon.lexicon import Pronunciation

Spelling = Literal["plain", "sclite", "exact"]

_MARKUP = re.compile(r"[{}@(;*\\]")
_TAGS = re.compile(r"(?<!\\);.*")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def nist_tokens(text: str, spelling: Spelling, optional_words: bool) -> list[str]:
    """Read the text of a trn or STM line, in which `{ a / b / @ }` is an alternation."""
    if spelling == "sclite" and text.isascii() and not _MARKUP.search(text):
        return text.lower().split()
    tokens: list[str] = []
    depth = 0
    for piece in re.findall(r"[{}]|[^\s{}]+", text):
        for token in filter(None, re.split("(/)", piece)) if depth else [piece]:
            if token == "{":
                depth += 1
                tokens.append(OPEN)
            elif token == "}":
                depth -= 1
                if tokens[-1:] == [OR]:  # a branch with nothing in it, not even `@`, is no choice
                    tokens.pop()
                tokens.append(CLOSE)
            elif token != "/" or not depth:
                tokens += nist_word(token, spelling, optional_words) or [EMPTY]
            elif tokens[-1:] not in ([OPEN], [OR]):
                tokens.append(OR)
    return tokens


@lru_cache(maxsize=1 << 17)
def nist_word(token: str, spelling: Spelling, optional_words: bool) -> tuple[str, ...]:
    """Drop `;tags`, escapes and a final `*` as sclite does, and read `@` and `(optional)`."""
    if token == "@":
        return (EMPTY,)
    word = _TAGS.sub("", token).replace("\\", "")
    word = word[:1] + word[1:].removesuffix("*")
    prefix = ""
    if optional_words and len(word) > 2 and word[0] + word[-1] == "()":
        prefix, word = OPTIONAL, word[1:-1]
    if spelling == "plain":
        return tuple(prefix + part for part in plain_parts(word))
    return (prefix + (word.translate(_ASCII_LOWER) if spelling == "sclite" else word),)


def characters(words: Sequence[str]) -> list[str]:
    """Split words into characters. As in sclite, spaces do not count."""
    return [unit for word in words for unit in _spell_out(word, [word.removeprefix(OPTIONAL)])]


def phones(
    words: Sequence[str], pronunciations: Mapping[str, Sequence[Pronunciation]]
) -> list[str]:
    """Each word as a choice among its pronunciations. A word that has none stays one unit."""
    units = []
    for word in words:
        bare = word.removeprefix(OPTIONAL)
        variants = [variant.phones for variant in pronunciations.get(bare, ())]
        units += _spell_out(word, variants or [(f"<{bare}>",)])
    return units


def _spell_out(word: str, variants: Sequence[Sequence[str]]) -> list[str]:
    if word in MARKS:
        return [word]
    prefix = OPTIONAL if word.startswith(OPTIONAL) else ""
    branches = [[prefix + unit for unit in variant] for variant in variants]
    if len(branches) == 1:
        return branches[0]
    # Variants mostly differ in one phone, and time grows with the square of the network's size.
    head = _shared_length(branches)
    tail = _shared_length([branch[head:][::-1] for branch in branches])
    middles = [branch[head : len(branch) - tail] or [EMPTY] for branch in branches]
    choice = [unit for middle in middles for unit in (OR, *middle)][1:]
    return [*branches[0][:head], OPEN, *choice, CLOSE, *branches[0][len(branches[0]) - tail :]]


def _shared_length(branches: list[list[str]]) -> int:
    return len(list(takewhile(lambda units: len(set(units)) == 1, zip(*branches, strict=False))))
