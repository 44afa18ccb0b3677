"""Reducing text as people type it to the words that a recogniser could write."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asr.base.spelling import fold, phrase_words, strip_punctuation
from asr.base.types import Bools
from asr.evaluate.alignment import Counts, align_words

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


class WordFates(NamedTuple):
    correct: Bools  # for each recognised word
    follows_gap: Bools  # whether reference words are missing just before it
    counts: Counts


def recognized_correctly(reference: Sequence[str], recognized: Sequence[str]) -> Bools:
    """For each word as a recogniser spells it, whether it matches the plain reference words."""
    return word_fates(reference, recognized).correct


def word_fates(reference: Sequence[str], recognized: Sequence[str]) -> WordFates:
    """How words, as a recogniser spells them, fare against the plain reference words."""
    parts = [*map(recognized_parts, recognized)]
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts] or 0)
    alignment = align_words(reference, [word for part in parts for word in part])
    after_gap = np.array([*map(bool, re.findall("(D*)[CSI]", alignment.steps))], bool)
    wrong, gaps = (
        np.bincount(owners[chosen], minlength=len(parts))
        for chosen in (~alignment.hypothesis_correct, after_gap)
    )
    return WordFates(wrong == 0, gaps > 0, alignment.counts)


def recognized_parts(word: str) -> tuple[str, ...]:
    """The plain words that a recogniser's word stands for; `of_the` is two."""
    return plain_parts("-".join(phrase_words(word)))


@lru_cache(maxsize=1 << 17)
def plain_parts(token: str) -> tuple[str, ...]:
    """The plain words in one token."""
    words = []
    for part in _WORD_BREAK.split(_NON_SPEECH.sub("", fold(token))):
        if word := strip_punctuation(part, keep=_SPOKEN_MARKS):
            before, _, after = part.partition(word)
            words.append("'" * before.endswith("'") + word + "'" * after.startswith("'"))
    return tuple(words)
