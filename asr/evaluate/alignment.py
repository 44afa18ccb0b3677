"""Pairing hypothesis words with reference words, with sclite's costs and tie-breaks."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Ints
from asr.evaluate import edit_path

# Marks for `align_networks`. Each starts with a space, so that no word can be taken for one.
OPEN, OR, CLOSE, EMPTY = " {", " /", " }", " @"
OPTIONAL = " ?"  # a prefix to a word
MARKS = {OPEN: edit_path.OPEN, OR: edit_path.OR, CLOSE: edit_path.CLOSE, EMPTY: edit_path.EMPTY}
MAX_LENGTH = 250_000  # a day of speech in words, or four hours in characters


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

    def __repr__(self) -> str:
        return f"<WordAlignment: {self.counts.errors} errors in {self.counts.words} words>"

    @property
    def counts(self) -> Counts:
        return Counts(*map(self.steps.count, "CSDI"))

    @property
    def hypothesis_correct(self) -> Bools:
        return _codes(self.steps.replace("D", "")) == edit_path.CORRECT

    @property
    def reference_correct(self) -> Bools:
        return _codes(self.steps.replace("I", "")) == edit_path.CORRECT

    @property
    def pairs(self) -> list[tuple[int | None, int | None]]:
        """For each step, the positions of its reference word and its hypothesis word."""
        return self._walk(range(len(self.reference)), range(len(self.hypothesis)))

    @property
    def rows(self) -> list[tuple[str, str | None, str | None]]:
        """Each step with its reference word and its hypothesis word."""
        words = self._walk(self.reference, self.hypothesis)
        return [(step, *pair) for step, pair in zip(self.steps, words, strict=True)]

    @property
    def hypothesis_partners(self) -> list[int | None]:
        """For each hypothesis word, the position of its reference word; None if inserted."""
        return [said for said, heard in self.pairs if heard is not None]

    @property
    def reference_partners(self) -> list[int | None]:
        """For each reference word, the position of its hypothesis word; None if deleted."""
        return [heard for said, heard in self.pairs if said is not None]

    def side_by_side(self, width: int = 100) -> str:
        """Reference over hypothesis over the kind of error, wrapped to `width` characters."""
        blocks = [["REF", "HYP", "   "]]
        for step, said, heard in self.rows:
            cells = [said or "*", heard or "*", step.replace("C", "")]
            size = max(map(len, cells))
            if len(blocks[-1][0]) + size >= width:
                blocks.append(["REF", "HYP", "   "])
            for line, cell in enumerate(cells):
                blocks[-1][line] += f" {cell:{size}}"
        return "\n".join(line.rstrip() for block in blocks for line in block)

    def _walk(self, ours: Iterable[Any], theirs: Iterable[Any]) -> list[tuple[Any, Any]]:
        said, heard = iter(ours), iter(theirs)
        return [
            (None if step == "I" else next(said), None if step == "D" else next(heard))
            for step in self.steps
        ]


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> WordAlignment:
    """Align two sentences, as lists of words or as strings. Words match only when equal."""
    reference, hypothesis = _as_words(reference), _as_words(hypothesis)
    numbers = {word: 2 * number for number, word in enumerate(hypothesis, 1)}
    steps, _ = _path(
        [numbers.get(word, 0) for word in reference], [numbers[word] for word in hypothesis]
    )
    return WordAlignment(reference, hypothesis, steps)


def align_networks(
    reference: Sequence[str], hypothesis: Sequence[str]
) -> tuple[WordAlignment, Sequence[int | None]]:
    """Align the best choices among alternations; say where in `hypothesis` each chosen word is.

    As in sclite, an optional word that the other side lacks is correct, and is paired with "".
    """
    if " " not in "".join(reference) + "".join(hypothesis):
        return align_words(reference, hypothesis), range(len(hypothesis))
    numbers: dict[str, int] = {}
    steps, nodes = _path(_symbols(reference, numbers), _symbols(hypothesis, numbers))
    said, heard, final = [], [], []
    positions: list[int | None] = []
    for step, i, j in zip(steps, *(nodes - 1).tolist(), strict=True):
        ours, theirs = "" if step == "I" else reference[i], "" if step == "D" else hypothesis[j]
        if step in "DI" and (ours or theirs).startswith(OPTIONAL):
            step = "C"
        final.append(step)
        if step != "I":
            said.append(ours.removeprefix(OPTIONAL))
        if step != "D":
            heard.append(theirs.removeprefix(OPTIONAL))
            positions.append(j if theirs else None)
    return WordAlignment(said, heard, "".join(final)), positions


def _as_words(sentence: Sequence[str]) -> Sequence[str]:
    if isinstance(sentence, str):
        return sentence.split()
    if isinstance(sentence, bytes) or not isinstance(sentence, Iterable):
        raise InputError(f"a sentence is a list of words, not {type(sentence).__name__}")
    return sentence if isinstance(sentence, list | tuple) else list(sentence)


def _symbols(tokens: Sequence[str], numbers: dict[str, int]) -> list[int]:
    depths = list(accumulate((token == OPEN) - (token == CLOSE) for token in ["", *tokens]))
    if depths[-1] or min(depths) < 0 or (OR, 0) in zip(tokens, depths, strict=False):
        raise InputError("the braces of an alternation do not pair up")
    if max(depths) > edit_path.MAX_DEPTH:
        raise InputError(f"alternations are nested more than {edit_path.MAX_DEPTH} deep")
    return [
        MARKS.get(token)
        or 2 * numbers.setdefault(token.removeprefix(OPTIONAL), len(numbers))
        + token.startswith(OPTIONAL)
        for token in tokens
    ]


def _path(said: list[int], heard: list[int]) -> tuple[str, Ints]:
    if max(len(said), len(heard)) > MAX_LENGTH:
        raise InputError(f"an utterance of more than {MAX_LENGTH:,} units is too long; split it")
    steps, nodes = edit_path.edit_path(
        np.array([edit_path.EMPTY, *said], np.int32), np.array([edit_path.EMPTY, *heard], np.int32)
    )
    return steps.tobytes().decode(), nodes


def _codes(steps: str) -> Ints:
    return np.frombuffer(steps.encode(), np.uint8)
