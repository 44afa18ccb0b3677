"""Matching a token as users type it to a word as a lexicon or an LM spells it."""

import unicodedata
from collections.abc import Collection
from functools import cached_property

_INVISIBLE = "\xad\u200b\u200e\u200f\u2060"  # marks for line breaks and direction, from web pages
_PLAIN = str.maketrans("’‘ʼ`´", "'''''", _INVISIBLE)


def fold(token: str) -> str:
    """Remove differences of case, Unicode composition, apostrophe shape and invisible marks."""
    if token.isascii():
        return token.lower()
    return unicodedata.normalize("NFC", token.translate(_PLAIN).casefold())


def strip_punctuation(token: str, keep: str = "") -> str:
    """Remove punctuation from both ends of a token, except the marks in `keep`."""
    if token.isalnum():
        return token
    marks = {char for char in token if unicodedata.category(char)[0] == "P"}
    return token.strip("".join(marks.difference(keep)))


def as_field(text: str) -> str:
    """Join a name that holds spaces with underscores, so that it stays one field of a line."""
    return "_".join(text.split())


class Spellings:
    """Finds a token among words: exactly, then folded, then without punctuation around it."""

    def __init__(self, words: Collection[str]) -> None:
        self._words = words  # a set or a mapping, in NFC

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {fold(word): word for word in reversed(list(self._words))}

    def find(self, token: str) -> str | None:
        """The word that the token stands for, or None."""
        token = unicodedata.normalize("NFC", token)
        if token in self._words:
            return token
        folded = fold(token)
        return (
            self._folded.get(folded)
            or self._folded.get(strip_punctuation(folded, keep="'"))
            or self._folded.get(strip_punctuation(folded))
        )


def phrase_words(token: str) -> list[str]:
    """The words of a token that joins them with underscores."""
    return list(filter(None, token.split("_"))) if token.strip("_") == token else [token]
