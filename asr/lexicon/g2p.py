"""Grapheme-to-phoneme conversion by a joint-sequence model: an n-gram over graphones."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from typing import TYPE_CHECKING

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import fold
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Floats, Ints, StrPath
from asr.lexicon.graphones import Graphone, run_lengths
from asr.lexicon.lexicon import MAX_LETTERS, NOISE, SILENCE, TAG, Lexicon, Pronunciation
from asr.lexicon.packed import narrowest
from asr.lexicon.phones import unstressed

if TYPE_CHECKING:
    from asr.lexicon.g2p_search import Models

FORMAT = Format("G2P model", 1)
MAX_GUESSES = 100

_START, _END, _FIRST = 0, 1, 3  # as an LM numbers its markers and its first word
_WIDTH = 16
_BATCH = 4096


@dataclass(frozen=True, eq=False)
class G2P:
    """Holds only the aligned training words. The far larger n-grams are made on first use."""

    graphones: list[Graphone]  # sorted, and numbered from _FIRST
    text: Ints  # each word's graphones between _START and _END

    @cached_property
    def phones(self) -> set[str]:
        return {phone for _, phones in self.graphones for phone in phones}

    @cached_property
    def _letters(self) -> dict[str, int]:
        return {letter: n for n, letter in enumerate(sorted({g[0] for g in self.graphones}))}

    @cached_property
    def models(self) -> "Models":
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
        runs = [()] * _FIRST + [phones for _, phones in self.graphones]
        for word, ranks in enumerate(np.argsort(costs, axis=1, kind="stable").tolist()):
            candidates = graphones[:, starts[word] : starts[word + 1]]
            yield _distinct(candidates, costs[word], ranks, runs, guesses)


def _distinct(
    candidates: Ints, costs: Floats, ranks: list[int], runs: list[tuple[str, ...]], guesses: int
) -> tuple[Pronunciation, ...]:
    """Several alignments may give the same phones; the cheapest speaks for them."""
    found: dict[tuple[str, ...], float] = {}
    for rank in ranks:
        if len(found) == guesses or costs[rank] == np.inf:
            break
        if phones := tuple(chain.from_iterable(map(runs.__getitem__, candidates[rank].tolist()))):
            found.setdefault(phones, float(costs[rank]))
    best = min(found.values(), default=0)
    # The cost is that of two models, so their mean is half of it.
    return tuple(Pronunciation(p, math.exp((best - cost) / 2)) for p, cost in found.items())


def train_g2p(lexicon: Lexicon) -> G2P:
    pairs = _training_pairs(lexicon)
    if not pairs:
        raise InputError("the lexicon lists no words that a G2P could learn from")
    plain = {phone: unstressed(phone) for phone in lexicon.phones}
    runs = run_lengths([(word, tuple(map(plain.__getitem__, phones))) for word, phones in pairs])
    seen: dict[Graphone, int] = defaultdict(lambda: len(seen) + _FIRST)
    text = []
    for (word, phones), lengths in zip(pairs, runs, strict=True):
        if lengths:
            steps = zip(word, lengths, accumulate(lengths), strict=True)
            text += [_START, *(seen[c, phones[end - n : end]] for c, n, end in steps), _END]
    graphones = sorted(seen)
    number = np.argsort([*range(_FIRST), *(seen[graphone] for graphone in graphones)])
    return G2P(graphones, narrowest(number[text]))


def with_g2p(lexicon: Lexicon) -> Lexicon:
    """The lexicon with a G2P trained on it, unless it can guess already or lists nothing of use."""
    if lexicon.g2p or lexicon.graphemes or not _training_pairs(lexicon):
        return lexicon
    return replace(lexicon, g2p=train_g2p(lexicon))


def _training_pairs(lexicon: Lexicon) -> list[tuple[str, tuple[str, ...]]]:
    pairs = [
        (fold(word), variant.phones)
        for word, variants in lexicon.entries.items()
        if not TAG.fullmatch(word)
        for variant in variants
        if max(len(word), len(variant.phones)) <= MAX_LETTERS
        and {SILENCE, NOISE}.isdisjoint(variant.phones)
    ]
    # A few entries such as `3-d` must not teach it to read numbers, but digits may mark tones.
    lettered = [pair for pair in pairs if not any(map(str.isdigit, pair[0]))]
    return lettered if 2 * len(lettered) > len(pairs) else pairs


def save_g2p(g2p: G2P, path: StrPath) -> None:
    save_arrays(path, FORMAT, {"text": g2p.text}, graphones=g2p.graphones)


def load_g2p(path: StrPath) -> G2P:
    arrays, facts, _ = load_arrays(path, FORMAT)
    try:
        graphones = [(chr(ord(c)), tuple(map(str, phones))) for c, phones in facts["graphones"]]
        text = arrays["text"]
        if graphones == sorted(graphones) and _is_text(text, _FIRST + len(graphones)):
            return G2P(graphones, text)
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError("the G2P model is damaged", path)


def _is_text(text: Ints, size: int) -> bool:
    if text.dtype.kind != "u" or text.ndim != 1 or not _FIRST <= text.max(initial=0) < size:
        return False
    opens, closes = text == _START, text == _END
    return bool(opens[0] and closes[-1] and np.array_equal(opens[1:], closes[:-1]))
