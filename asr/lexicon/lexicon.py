"""Words and their pronunciations."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from asr.base.spelling import Spellings, fold, strip_punctuation
from asr.lexicon.affixes import Affixes

if TYPE_CHECKING:
    from asr.lexicon.g2p import G2P

SILENCE, NOISE = "SIL", "SPN"  # phones that every model has; NOISE stands in for unknown words
MAX_LETTERS = 100  # a longer token is not guessed
_JOINT = re.compile(r"[-_/‐‑–—]+")
TAG = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+")  # <unk>, [laughter], ++BREATH++: not spoken as spelled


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
    g2p: "G2P | None" = None
    affixes: Affixes | None = None

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.entries)

    def find(self, token: str) -> str | None:
        """The listed word for a token as users type it. `[noise]` is not the word `noise`."""
        word = self.spellings.find(token)
        return None if word and TAG.fullmatch(token) and not TAG.fullmatch(word) else word

    def lookup(self, token: str) -> tuple[Pronunciation, ...]:
        """The listed pronunciations of a token as users type it; none if it is not listed."""
        word = self.find(token)
        return () if word is None else self.entries[word]

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """The phones of the listed words and of the G2P, sorted."""
        listed = getattr(self.entries, "phones", None)  # packed entries know theirs
        if listed is None:
            listed = {p for word in self.entries.values() for v in word for p in v.phones}
        return tuple(sorted({*listed, *(self.g2p.phones if self.g2p else ())}))

    def extended(self, entries: Mapping[str, tuple[Pronunciation, ...]]) -> "Lexicon":
        """A lexicon that also lists these words, in place of any spelled the same."""
        added = {unicodedata.normalize("NFC", word): entries[word] for word in entries}
        return replace(self, entries={**self.entries, **added})

    def pronounce(
        self, tokens: Iterable[str], guesses: int = 1
    ) -> dict[str, tuple[Pronunciation, ...]]:
        """Listed pronunciations, else guessed ones. Tokens that have neither are left out.

        `guesses` is how many variants the G2P may give. Many tokens at once are fastest.
        """
        found = {token: self.lookup(token) for token in dict.fromkeys(tokens)}
        missing = {
            token: strip_punctuation(fold(token), keep="'")
            for token, variants in found.items()
            if not variants and len(token) <= MAX_LETTERS and not TAG.fullmatch(token)
        }
        guessed = self._guess(set(missing.values()), guesses)
        found |= {token: guessed.get(word, ()) for token, word in missing.items()}
        return {token: variants for token, variants in found.items() if variants}

    def _guess(self, words: set[str], guesses: int) -> dict[str, tuple[Pronunciation, ...]]:
        if self.graphemes:
            return {word: _letters(word) for word in words}
        compounds = {word: _JOINT.split(word) for word in words if _JOINT.search(word)}
        guessed = {word: self._derive(word) for word in words - compounds.keys()}
        if self.g2p:
            guessed |= self.g2p.predict([word for word in guessed if not guessed[word]], guesses)
        if compounds:
            known = self.pronounce(part for parts in compounds.values() for part in parts)
            for word, parts in compounds.items():
                if all(part in known for part in parts):
                    phones = tuple(phone for part in parts for phone in known[part][0].phones)
                    guessed[word] = (Pronunciation(phones),)
        return guessed

    def _derive(self, word: str) -> tuple[Pronunciation, ...]:
        for stem, affix in self.affixes.analyses(word) if self.affixes else ():
            derived = {
                phones: Pronunciation(phones, variant.probability)
                for variant in self.lookup(stem)
                if (phones := affix.attach(variant.phones, self.phones))
            }
            if derived:
                return tuple(derived.values())
        return ()


def _letters(word: str) -> tuple[Pronunciation, ...]:
    letters = tuple(char for char in word if unicodedata.category(char)[0] in "LMN")
    return (Pronunciation(letters),) if letters else ()
