"""Loose captions as a filter: they confirm a word where they share a run of words with it."""

from collections.abc import Sequence

import numpy as np

from asr.base.types import Bools
from asr.corpus.utterance import Corpus
from asr.evaluate.plain import plain_parts, plain_words

_RUN = 3  # words; shorter runs agree by chance


def read_captions(pool: Corpus) -> dict[str, str]:
    """By utterance: the corpus's own text, which may come from subtitles beside the audio."""
    return {each.id: each.text for each in pool.utterances if each.text}


class Caption:
    """Neither its times nor its order need be right, and it may leave out or add anything."""

    def __init__(self, text: str) -> None:
        words = tuple(plain_words(text))
        self._length = max(1, min(_RUN, len(words)))
        self._runs = {words[first : first + self._length] for first in range(len(words))}

    def confirms(self, words: Sequence[str]) -> Bools:
        parts = [plain_parts(word) for word in words]
        owner = np.repeat(np.arange(len(parts)), [len(each) for each in parts] or 0)
        plain = tuple(part for each in parts for part in each)
        agreed = np.zeros(len(plain), bool)
        for first in range(len(plain) - self._length + 1):
            if plain[first : first + self._length] in self._runs:
                agreed[first : first + self._length] = True
        return np.bincount(owner[~agreed], minlength=len(parts)) == 0
