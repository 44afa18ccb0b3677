"""Words and their pronunciations."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from asr.base.errors import InputError
from asr.base.spelling import Spellings, fold, strip_punctuation
from asr.lexicon.affixes import Affixes
from asr.lexicon.g2p_model import G2P
from asr.lexicon.pronunciation import MAX_LETTERS, NOISE, SILENCE, TAG, Pauses, Pronunciation

__all__ = ["MAX_LETTERS", "NOISE", "SILENCE", "TAG", "Lexicon", "Pauses", "Pronunciation"]

_JOINT = re.compile(r"[-_/‐‑–—]+")


@dataclass(frozen=True, eq=False, repr=False)
class Lexicon:
    """The listed words with their pronunciations, and the means to guess those of others."""

    entries: Mapping[str, tuple[Pronunciation, ...]]  # by word, in NFC
    graphemes: bool = False  # whether a word that is not listed is pronounced as its letters
    g2p: G2P | None = None
    affixes: Affixes | None = None
    lower_case_silence: bool = True  # whether text files spell SILENCE and NOISE `sil` and `spn`

    def __post_init__(self) -> None:
        if not isinstance(self.entries, Mapping):
            raise InputError("a Lexicon maps words to pronunciations; `load_lexicon` reads a file")
        if isinstance(self.entries, dict):  # packed entries were checked when they were opened
            for word, variants in self.entries.items():
                _check_entry(word, variants)

    def __repr__(self) -> str:
        guesser = "letters" if self.graphemes else "a G2P" if self.g2p else "nothing"
        return f"<Lexicon of {len(self.entries):,} words, with {guesser} for others>"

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
        tokens = tokens.split() if isinstance(tokens, str) else tokens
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


def _check_entry(word: str, variants: tuple[Pronunciation, ...]) -> None:
    if isinstance(word, str) and isinstance(variants, tuple | list) and variants:
        for each in variants:
            is_spelled = isinstance(each, Pronunciation) and isinstance(each.phones, tuple)
            if not (is_spelled and each.phones and 0 < each.probability < math.inf):
                break
        else:
            return
    example = '(Pronunciation(("K", "AE1", "T")),)'
    raise InputError(f"{word!r} needs pronunciations with probabilities above 0, as in {example}")


def _letters(word: str) -> tuple[Pronunciation, ...]:
    letters = tuple(char for char in word if unicodedata.category(char)[0] in "LMN")
    return (Pronunciation(letters),) if letters else ()
