"""Adding words to an n-gram model that is already estimated."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import Spellings
from asr.lm.automaton import LanguageModel
from asr.lm.ngrams import is_ngram

_PROBABILITY = 1e-4  # of each new word: users add words that they expect to hear
_MOST_SHARE = 0.05  # of all new words together


def add_words(lm: LanguageModel, words: Iterable[str]) -> LanguageModel:
    """New words become unigrams. The old ones keep their costs, so sums rise a little above 1."""
    known = Spellings(lm.index)
    new = [unicodedata.normalize("NFC", word) for word in words if not known.find(word)]
    new = list(dict.fromkeys(new))
    if not new:
        return lm
    if not is_ngram(lm):
        raise InputError(
            f"a grammar cannot take the new word {new[0]!r}; write it into the grammar"
        )
    old, cost = lm.automaton, -np.log(min(_PROBABILITY, _MOST_SHARE / len(new)))
    end, numbers = old.first_arc[1], np.arange(len(new))
    first_arc = np.append(old.first_arc, np.full(len(new), old.first_arc[-1]))
    first_arc[1:] += len(new)
    automaton = old._replace(
        first_arc=first_arc,
        word=np.insert(old.word, end, len(lm.words) + numbers),
        cost=np.insert(old.cost, end, np.full(len(new), cost)),
        next_state=np.insert(old.next_state, end, len(old.backoff_state) + numbers),
        backoff_cost=np.pad(old.backoff_cost, (0, len(new))),
        backoff_state=np.pad(old.backoff_state, (0, len(new))),
    )
    counts = None if lm.counts is None else np.pad(lm.counts, (0, len(new)))
    return LanguageModel([*lm.words, *new], automaton, counts)
