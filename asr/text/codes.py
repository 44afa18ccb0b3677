"""Acronyms and codes, such as NHS, NASA and B12: spelled out, or said as a word."""

import re
from collections.abc import Callable
from typing import NamedTuple

from asr.text.readings import Reading, in_sequence

_LONGEST_ACRONYM = 8  # letters
_LONGEST_CODE = 24  # characters
_RUN = re.compile(r"\d+|[^\W\d_]+")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")


class Speller(NamedTuple):
    is_listed: Callable[[str], bool]  # whether the lexicon has a word in lower case
    numbers: Callable[[str, str], list[Reading]]  # see NumberVariants
    vowels: str  # of the language; empty if they are not known

    def readings(self, item: str, capitals_count: bool) -> list[Reading]:
        """The readings of letters and digits; none if they are no acronym or code.

        Unless `capitals_count`, the whole text is in capitals, and a listed word is just a word.
        """
        if not 1 < len(item) <= _LONGEST_CODE or not item.isalnum() or item.isdecimal():
            return []
        if item.isalpha() and re.fullmatch(r"[A-Z]{2,}s", item):
            return self._letters(item[:-1], True, "'s", item.lower())
        runs = [part for run in _RUN.findall(item) for part in _CASE_CHANGE.split(run)]
        if len(runs) == 1:
            is_acronym = item.isupper() and (capitals_count or not self.is_listed(item.lower()))
            is_unsayable = not self.is_listed(item.lower()) and self._lacks_vowels(item)
            return self._letters(item, capitals_count) if is_acronym or is_unsayable else []
        if item.isalpha() and self.is_listed(item.lower()):
            return []
        return in_sequence(
            self.numbers("integer", run) if run.isdecimal() else self._letters(run, True)
            for run in runs
        )

    def _letters(
        self, letters: str, capitals_count: bool, ending: str = "", whole: str = ""
    ) -> list[Reading]:
        word, names = whole or letters.lower(), [self._name(letter) for letter in letters.lower()]
        is_short = len(letters) <= (_LONGEST_ACRONYM if letters.isupper() and capitals_count else 4)
        if not all(names) or not (is_short or self._lacks_vowels(letters)):
            return [Reading((word,))]
        spelled = (*names[:-1], names[-1] + ending)
        if len(letters) == 1:
            return [Reading(spelled)]
        if self.is_listed(word):
            return [Reading((word,)), Reading(spelled, 4)]
        if self._lacks_vowels(letters):
            return [Reading(spelled)]
        if len(letters) <= 3:
            return [Reading(spelled), Reading((word,), 0.5)]
        return [Reading((word,)), Reading(spelled, 1 if capitals_count else 2)]

    def _name(self, letter: str) -> str:
        """CMUdict's `a` is also the article, and its `a.` is only the letter."""
        if letter == "a" and self.is_listed("a."):
            return "a."
        return letter if self.is_listed(letter) else ""

    def _lacks_vowels(self, letters: str) -> bool:
        """Hums such as `mmm` and `shh` are no acronyms."""
        lower = letters.lower()
        is_hum = not letters.isupper() and re.search(r"(.)\1", lower) and lower != "www"
        return (
            bool(self.vowels)
            and lower.isascii()
            and not is_hum
            and not set(lower) & set(self.vowels)
        )
