"""Adapting an n-gram to one recording by the words already recognised in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from asr.base.spelling import fold
from asr.base.types import Floats
from asr.lm.automaton import SENTENCE_END, UNKNOWN, LanguageModel
from asr.lm.ngrams import is_ngram
from asr.lm.scoring import word_numbers

WeightedWords = Iterable[tuple[str, float]]  # each occurrence with its confidence


class WordCache:
    """Scales each word's probability, in every context, by (cached / usual frequency) ** exponent.

    This is the unigram rescaling of Kneser, Peters and Klakow (1997), without their normalisation
    of each context: the sums stay within a few percent of one on average, and the model itself is
    never copied. The cached frequency is smoothed with `prior` words of the usual one.
    """

    def __init__(
        self, lm: LanguageModel, words: WeightedWords, prior: float = 1000, exponent: float = 0.7
    ) -> None:
        self._lm, self._prior, self._exponent = lm, prior, exponent * is_ngram(lm)
        self._seen = _add_up(words)
        self._total = sum(self._seen.values())
        self._text_length = 0 if lm.counts is None else int(lm.counts[SENTENCE_END:].sum())

    def cost_changes(self, words: Sequence[str], leave_out: WeightedWords = ()) -> Floats:
        """What to add to the LM cost of each word.

        Leave out the words of the utterance that is being rescored, or its errors vote for
        themselves.
        """
        own = _add_up(leave_out)
        total = self._total - sum(own.values())
        if total <= 0 or not self._exponent:
            return np.zeros(len(words), np.float32)
        seen = np.array([self._seen.get(word, 0) - own.get(word, 0) for word in map(fold, words)])
        numbers = word_numbers(self._lm, words)
        if self._lm.counts is not None and self._text_length:
            usual = (self._lm.counts[numbers] + 0.5) / self._text_length
        else:
            usual = np.maximum(np.exp(-self._lm.automaton.cost[numbers]), 1e-9)
        prior = max(self._prior, total)  # the cache never outweighs the model
        ratio = (np.maximum(seen, 0) * (numbers != UNKNOWN) / usual + prior) / (total + prior)
        return (-self._exponent * np.log(ratio)).astype(np.float32)


def _add_up(words: WeightedWords) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for word, weight in words:
        weights[fold(word)] += weight
    return weights
