"""Reducing text as people type it to the words that a recogniser could write."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from asr.base.spelling import fold, strip_punctuation
from asr.base.types import Bools
from asr.evaluate.alignment import align_words

_OPENING_QUOTE = re.compile(r"\W*'")
_CLOSING_QUOTE = re.compile(r"'[^\w']*$")
_WORD_BREAK = re.compile(r"[-‐‑‒–—―…，。、！？]|\.\.+|,(?!\d)")
_NON_SPEECH = re.compile(r"\[[^][]*\]|\+\+\w+\+\+|<(/?s|sil|noise|spoken_noise)>")
_SPOKEN_MARKS = "%&#@"


def plain_words(text: str) -> list[str]:
    """Fold case, split at hyphens and dashes, and drop punctuation and tags such as `[noise]`.

    An apostrophe at a word's edge stays (`'em`, `dogs'`) unless it pairs up as a quotation mark.
    """
    tokens = _NON_SPEECH.sub(" ", fold(text)).split()
    if "".join(tokens).isalpha():
        return tokens
    words: list[str] = []
    opened = None
    for token in tokens:
        start = len(words)
        words += plain_parts(token)
        if "'" not in token:
            continue
        if opened is None and _OPENING_QUOTE.match(token) and len(words) > start:
            opened = start
        if opened is not None and _CLOSING_QUOTE.search(token):
            words[opened] = words[opened].lstrip("'")
            words[-1] = words[-1].rstrip("'")
            opened = None
    return words


def recognized_correctly(reference: Sequence[str], recognized: Sequence[str]) -> Bools:
    """For each word as a recogniser spells it, whether it matches the plain reference words."""
    parts = [plain_parts(word) for word in recognized]
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts] or 0)
    alignment = align_words(reference, [word for part in parts for word in part])
    return np.bincount(owners[~alignment.hypothesis_correct], minlength=len(parts)) == 0


@lru_cache(maxsize=1 << 17)
def plain_parts(token: str) -> tuple[str, ...]:
    """The plain words in one token."""
    words = []
    for part in _WORD_BREAK.split(_NON_SPEECH.sub("", fold(token))):
        if word := strip_punctuation(part, keep=_SPOKEN_MARKS):
            before, _, after = part.partition(word)
            words.append("'" * before.endswith("'") + word + "'" * after.startswith("'"))
    return tuple(words)
