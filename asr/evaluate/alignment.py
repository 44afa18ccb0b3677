"""Pairing hypothesis words with reference words, with sclite's costs and tie-breaks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from asr.base.kernel import kernel
from asr.base.types import Bools, Ints

_CORRECT, _SUBSTITUTION, _DELETION, _INSERTION = b"CSDI"


class Counts(NamedTuple):
    correct: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @classmethod
    def total(cls, counts: Iterable["Counts"]) -> "Counts":
        return cls(*map(sum, zip(*counts, strict=True)))

    @property
    def words(self) -> int:
        """The length of the reference."""
        return self.correct + self.substitutions + self.deletions

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def error_rate(self) -> float:
        """Errors per hundred reference words. An empty reference counts as one word."""
        return 100 * self.errors / max(self.words, 1)


class WordAlignment(NamedTuple):
    reference: Sequence[str]
    hypothesis: Sequence[str]
    steps: str  # a letter a step: Correct, Substitution, Deletion or Insertion

    @property
    def counts(self) -> Counts:
        return Counts(*map(self.steps.count, "CSDI"))

    @property
    def hypothesis_correct(self) -> Bools:
        return _codes(self.steps.replace("D", "")) == _CORRECT

    @property
    def reference_correct(self) -> Bools:
        return _codes(self.steps.replace("I", "")) == _CORRECT

    @property
    def pairs(self) -> list[tuple[int | None, int | None]]:
        """For each step, the positions of its reference word and its hypothesis word."""
        said, heard = iter(range(len(self.reference))), iter(range(len(self.hypothesis)))
        return [
            (None if step == "I" else next(said), None if step == "D" else next(heard))
            for step in self.steps
        ]

    @property
    def hypothesis_partners(self) -> list[int | None]:
        """For each hypothesis word, the position of its reference word; None if inserted."""
        return [said for said, heard in self.pairs if heard is not None]

    @property
    def reference_partners(self) -> list[int | None]:
        """For each reference word, the position of its hypothesis word; None if deleted."""
        return [heard for said, heard in self.pairs if said is not None]


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> WordAlignment:
    """Align words that match only when equal. `transcripts.plain_words` makes them comparable."""
    numbers = {word: number for number, word in enumerate(hypothesis)}
    said = np.array([numbers.get(word, -1) for word in reference], np.int32)
    heard = np.array([numbers[word] for word in hypothesis], np.int32)
    return WordAlignment(reference, hypothesis, _steps(said, heard).tobytes().decode()[::-1])


def _codes(steps: str) -> Ints:
    return np.frombuffer(steps.encode(), np.uint8)


@kernel
def _steps(said: Ints, heard: Ints) -> Ints:
    moves = np.empty((len(said) + 1, len(heard) + 1), np.uint8)
    costs = np.empty(len(heard) + 1, np.int64)
    for j in range(len(heard) + 1):
        costs[j], moves[0, j] = 3 * j, _INSERTION
    for i in range(1, len(said) + 1):
        diagonal = costs[0]
        costs[0], moves[i, 0] = 3 * i, _DELETION
        for j in range(1, len(heard) + 1):
            same = said[i - 1] == heard[j - 1]
            best, move = (diagonal, _CORRECT) if same else (diagonal + 4, _SUBSTITUTION)
            if costs[j - 1] + 3 < best:
                best, move = costs[j - 1] + 3, _INSERTION
            if costs[j] + 3 < best:
                best, move = costs[j] + 3, _DELETION
            diagonal = costs[j]
            costs[j], moves[i, j] = best, move
    i, j, count = len(said), len(heard), 0
    steps = np.empty(i + j, np.uint8)
    while i or j:
        move = steps[count] = moves[i, j]
        count += 1
        i -= move != _INSERTION
        j -= move != _DELETION
    return steps[:count]
