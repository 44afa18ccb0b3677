"""Comparing the pool's automatic transcripts with references, which only a study has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr.base.types import Bools
from asr.evaluate.alignment import Counts, align_words
from asr.evaluate.plain import plain_parts, recognized_correctly
from asr.lexicon.lexicon import Lexicon
from asr.train.selftraining.labels import Label

References = Mapping[str, Sequence[str]]  # plain words, by the pool's own ids


class Study(NamedTuple):
    word_error_rate: float
    phone_error_rate: float  # between the words' first pronunciations, without stress
    correct: dict[str, Bools]  # by piece


def study_labels(
    labels: Iterable[Label], source: Mapping[str, str], references: References, lexicon: Lexicon
) -> Study:
    """The pieces of one utterance are compared with its reference together."""
    pieces = defaultdict(list)
    for utterance, _, words in labels:
        if source[utterance.id] in references:
            texts = [word.text for word in words]
            pieces[source[utterance.id]].append((utterance.start, utterance.id, texts))
    correct, pairs = dict[str, Bools](), []
    for name, parts in pieces.items():
        _, names, texts_by_piece = zip(*sorted(parts), strict=True)
        heard = [text for texts in texts_by_piece for text in texts]
        right = recognized_correctly(references[name], heard)
        bounds = np.cumsum([len(texts) for texts in texts_by_piece])[:-1]
        correct |= dict(zip(names, np.split(right, bounds), strict=True))
        pairs.append((references[name], [part for text in heard for part in plain_parts(text)]))
    known = lexicon.pronounce(word for pair in pairs for side in pair for word in side)
    phones = {word: [p.rstrip("012") or p for p in v[0].phones] for word, v in known.items()}
    spelled = (
        [[phone for word in side for phone in phones.get(word, ())] for side in pair]
        for pair in pairs
    )
    return Study(_error_rate(pairs), _error_rate(spelled), correct)


def _error_rate(pairs: Iterable[Sequence[Sequence[str]]]) -> float:
    return Counts.total(align_words(*pair).counts for pair in pairs).error_rate
