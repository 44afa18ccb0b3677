"""Grapheme-to-phoneme conversion by a joint-sequence model: an n-gram over graphones."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from typing import TYPE_CHECKING

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import fold
from asr.base.types import Floats, Ints
from asr.lexicon.graphones import Graphone
from asr.lexicon.pronunciation import MAX_LETTERS, Pronunciation

if TYPE_CHECKING:
    from asr.lexicon.g2p_search import GraphoneModels

MAX_GUESSES = 100

START, END, FIRST = 0, 1, 3  # as an LM numbers its markers and its first word
_WIDTH = 16
_BATCH = 4096


@dataclass(frozen=True, eq=False, repr=False)
class G2P:
    """Holds only the aligned training words. The far larger n-grams are made on first use."""

    graphones: list[Graphone]  # sorted, and numbered from FIRST
    text: Ints  # each word's graphones between START and END

    def __repr__(self) -> str:
        return f"<G2P of {len(self.graphones)} graphones>"

    @cached_property
    def phones(self) -> set[str]:
        return {phone for _, phones in self.graphones for phone in phones}

    @cached_property
    def _letters(self) -> dict[str, int]:
        return {letter: n for n, letter in enumerate(sorted({g[0] for g in self.graphones}))}

    @cached_property
    def models(self) -> "GraphoneModels":
        from asr.lexicon.g2p_search import estimate_models  # listed words need no numba

        return estimate_models(self.graphones, self.text)

    def predict(
        self, words: Iterable[str], guesses: int = 1
    ) -> dict[str, tuple[Pronunciation, ...]]:
        """Up to `guesses` variants each, best first. Words with foreign letters are left out."""
        if not 1 <= guesses <= MAX_GUESSES:
            raise InputError(f"the number of guesses must be from 1 to {MAX_GUESSES}")
        spelled = {word: letters for word in words if (letters := self._spell(word))}
        ordered = sorted(spelled, key=lambda word: spelled[word][::-1])
        found: dict[str, tuple[Pronunciation, ...]] = {}
        for first in range(0, len(ordered), _BATCH):
            batch = ordered[first : first + _BATCH]
            variants = self._search([spelled[word] for word in batch], guesses)
            found.update(zip(batch, variants, strict=True))
        return {word: found[word] for word in spelled if found[word]}

    def _spell(self, word: str) -> list[int]:
        """Letter numbers. Accents and punctuation that training never saw are dropped."""
        known, word = self._letters, fold(word)
        if not known.keys() >= set(word):
            word = "".join(c if c in known else unicodedata.normalize("NFKD", c) for c in word)
            if any(c not in known and unicodedata.category(c)[0] not in "MP" for c in word):
                return []
            word = "".join(filter(known.__contains__, word))
        is_word = len(word) <= MAX_LETTERS and any(map(str.isalnum, word))
        return [known[letter] for letter in word] if is_word else []

    def _search(self, words: list[list[int]], guesses: int) -> Iterator[tuple[Pronunciation, ...]]:
        from asr.lexicon.g2p_search import search

        starts = [0, *accumulate(map(len, words))]
        letters = np.fromiter(chain.from_iterable(words), np.int32)
        width = max(_WIDTH, 4 * guesses)
        graphones, costs = search(self.models, letters, np.array(starts, np.int64), width)
        runs = [()] * FIRST + [phones for _, phones in self.graphones]
        for word, ranks in enumerate(np.argsort(costs, axis=1, kind="stable").tolist()):
            candidates = graphones[:, starts[word] : starts[word + 1]]
            yield _distinct(candidates, costs[word], ranks, runs, guesses)


def _distinct(
    candidates: Ints, costs: Floats, ranks: list[int], runs: list[tuple[str, ...]], guesses: int
) -> tuple[Pronunciation, ...]:
    """The best distinct phone sequences. Several alignments may give one; the cheapest counts."""
    found: dict[tuple[str, ...], float] = {}
    for rank in ranks:
        if len(found) == guesses or costs[rank] == np.inf:
            break
        if phones := tuple(chain.from_iterable(map(runs.__getitem__, candidates[rank].tolist()))):
            found.setdefault(phones, float(costs[rank]))
    best = min(found.values(), default=0)
    # The cost is that of two models, so their mean is half of it.
    return tuple(Pronunciation(p, math.exp((best - cost) / 2)) for p, cost in found.items())
