"""Words and their pronunciations."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from asr.base.spelling import Spellings, fold

SILENCE, NOISE = "SIL", "SPN"  # phones that every model has; NOISE stands in for unknown words
_TAG = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+")  # <unk>, [laughter], ++BREATH++: not spoken as spelled


class Pauses(NamedTuple):
    """How a pronunciation goes with silence, as in Kaldi's `lexiconp_silprob.txt`."""

    silence_after: float  # a probability
    silence_before: float  # a correction factor
    speech_before: float  # a correction factor


class Pronunciation(NamedTuple):
    phones: tuple[str, ...]
    probability: float = 1.0  # relative to the word's likeliest variant
    pauses: Pauses | None = None


@dataclass(frozen=True, eq=False)
class Lexicon:
    entries: Mapping[str, tuple[Pronunciation, ...]]  # by word, in NFC
    graphemes: bool = False  # whether a word that is not listed is pronounced as its letters

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.entries)

    def lookup(self, token: str) -> tuple[Pronunciation, ...]:
        """The listed pronunciations of a token as users type it; none if it is not listed."""
        word = self.spellings.find(token)
        return () if word is None else self.entries[word]

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """The phones of the listed words, sorted."""
        used = (variant.phones for variants in self.entries.values() for variant in variants)
        return tuple(sorted(set().union(*used)))

    def pronounce(self, tokens: Iterable[str]) -> dict[str, tuple[Pronunciation, ...]]:
        """Listed pronunciations, else guessed ones. Tokens that have neither are left out."""
        found = {token: self.lookup(token) for token in dict.fromkeys(tokens)}
        if self.graphemes:
            found |= {t: _letters(t) for t in found if not found[t] and not _TAG.fullmatch(t)}
        return {token: variants for token, variants in found.items() if variants}


def _letters(token: str) -> tuple[Pronunciation, ...]:
    letters = tuple(char for char in fold(token) if unicodedata.category(char)[0] in "LMN")
    return (Pronunciation(letters),) if letters else ()
