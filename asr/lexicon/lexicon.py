"""Words and their pronunciations."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from asr.base.spelling import Spellings

SILENCE, NOISE = "SIL", "SPN"  # phones that every model has; NOISE stands in for unknown words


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

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.entries)

    def lookup(self, token: str) -> tuple[Pronunciation, ...]:
        """The listed pronunciations of a token as users type it; none if it is not listed."""
        word = self.spellings.find(token)
        return () if word is None else self.entries[word]
