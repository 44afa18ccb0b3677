"""Comparing the pool's automatic transcripts with its true ones, which only a study has."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr.base.types import Bools
from asr.evaluate.alignment import Counts, align_words
from asr.evaluate.confidence import calibration_error, normalized_cross_entropy
from asr.evaluate.plain import plain_parts, recognized_correctly
from asr.lexicon.lexicon import Lexicon
from asr.train.selftraining.labels import PoolLabel

References = Mapping[str, Sequence[str]]  # plain words, by the pool's own ids


class Study(NamedTuple):
    word_error_rate: float
    phone_error_rate: float  # between the words' first pronunciations, without stress
    accuracy: float  # the share of the recognised words that are right
    calibration_error: float
    nce: float | None


def oracle(references: References, labels: Iterable[PoolLabel]) -> Iterator[list[bool]]:
    """With its first argument, a `Plan.selection` that keeps just the words that are right."""
    labels = list(labels)
    correct = judge(labels, references)
    for label in labels:
        yield correct.get(label.utterance.id, np.zeros(len(label.words), bool)).tolist()


def judge(labels: Iterable[PoolLabel], references: References) -> dict[str, Bools]:
    """For each piece that has a reference, which of its words are right."""
    correct = dict[str, Bools]()
    for source, pieces in _by_source(labels, references).items():
        right = recognized_correctly(references[source], _words(pieces))
        bounds = np.cumsum([len(piece.words) for piece in pieces])[:-1]
        correct |= zip((p.utterance.id for p in pieces), np.split(right, bounds), strict=True)
    return correct


def study_labels(labels: Iterable[PoolLabel], references: References, lexicon: Lexicon) -> Study:
    labels = [label for label in labels if label.source in references]
    pairs = [
        (references[source], [part for word in _words(pieces) for part in plain_parts(word)])
        for source, pieces in _by_source(labels, references).items()
    ]
    known = lexicon.pronounce(word for pair in pairs for side in pair for word in side)
    phones = {word: [p.rstrip("012") or p for p in v[0].phones] for word, v in known.items()}
    spelled = (
        [[phone for word in side for phone in phones.get(word, ())] for side in pair]
        for pair in pairs
    )
    correct = judge(labels, references)
    right = np.concatenate([correct[label.utterance.id] for label in labels])
    confidence = [word.confidence for label in labels for word in label.words]
    honesty = calibration_error(confidence, right), normalized_cross_entropy(confidence, right)
    return Study(_error_rate(pairs), _error_rate(spelled), float(right.mean()), *honesty)


def _by_source(labels: Iterable[PoolLabel], references: References) -> dict[str, list[PoolLabel]]:
    """The pieces of one utterance, in order, are compared with its reference together."""
    pieces = defaultdict(list)
    for label in sorted(labels, key=lambda label: label.utterance.start):
        if label.source in references:
            pieces[label.source].append(label)
    return pieces


def _words(pieces: Sequence[PoolLabel]) -> list[str]:
    return [word.text for piece in pieces for word in piece.words]


def _error_rate(pairs: Iterable[Sequence[Sequence[str]]]) -> float:
    return Counts.total(align_words(*pair).counts for pair in pairs).error_rate
