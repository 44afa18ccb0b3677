"""Why each stretch of errors happened, from the costs of the reference and of the hypothesis."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from asr.base.types import Bools, Floats, Ints
from asr.diagnose.realign import Path
from asr.evaluate.alignment import WordAlignment
from asr.lm.scoring import score_numbers, word_numbers
from asr.recognize.model import Model
from asr.recognize.properties import with_sentence_marks
from asr.search.phone_graph import PAUSE

Cause = Literal["unknown word", "search", "acoustic model", "language model", "both models"]


class Stretch(NamedTuple):
    step: int  # in the word alignment: of its unknown word, or else of its first error
    errors: int
    cause: Cause


class Spending(NamedTuple):
    """What a sentence has cost, in LM units, at its start, after each word, and at its end."""

    frame: Ints
    acoustic: Floats
    language: Floats


def spending(words: list[str], path: Path, model: Model) -> Spending:
    weights, ends = model.decision.weights, np.flatnonzero(path.pronunciation != PAUSE)
    sounds = np.cumsum(path.acoustic / weights.lm_weight + path.variant)
    marked, _ = with_sentence_marks(word_numbers(model.lm, words), np.array([0, len(words)]))
    language = np.nan_to_num(score_numbers(model.lm, marked)[0], posinf=1e3)  # a grammar may bar it
    language[1:-1] += weights.word_penalty
    acoustic = np.r_[0, sounds[ends], sounds[-1]]
    return Spending(np.r_[0, path.end[ends], path.end[-1]], acoustic, language.cumsum())


def blame(
    alignment: WordAlignment,
    said: Spending,
    heard: Spending,
    unknown: Bools,
    in_graph: Callable[[], Bools],
) -> list[Stretch]:
    """`unknown` and `in_graph` are by reference word; the second is asked for only if needed.

    The search lost a reference that costs less than the hypothesis and is not in the graph.
    """
    stretches = []
    for opening, closing in pairwise(_cuts(alignment, said, heard)):
        steps = alignment.steps[opening.step : closing.step]
        if not (errors := len(steps) - steps.count("C")):
            continue
        acoustic, language = (
            closing.acoustic - opening.acoustic,
            closing.language - opening.language,
        )
        words = slice(opening.word, closing.word)
        first = opening.step + len(steps) - len(steps.lstrip("C"))
        cause: Cause
        if unknown[words].any():
            said_at = [step for step, kind in enumerate(steps, opening.step) if kind != "I"]
            cause, first = "unknown word", said_at[unknown[words].argmax()]
        elif acoustic + language < 0 and not in_graph()[words].all():
            cause = "search"
        elif acoustic > 0 and language > 0:
            cause = "both models"
        else:
            cause = "acoustic model" if acoustic > language else "language model"
        stretches.append(Stretch(first, errors, cause))
    return stretches


class _Cut(NamedTuple):
    step: int
    word: int  # of the reference
    acoustic: float  # how much more the reference has cost than the hypothesis
    language: float


def _cuts(alignment: WordAlignment, said: Spending, heard: Spending) -> Iterator[_Cut]:
    """Between two right words that meet at the same frame on both sides, the paths have rejoined.

    The second word's LM cost still depends on what came before, so it counts before the cut.
    """
    yield _Cut(0, 0, 0.0, 0.0)
    i = j = 0
    for number, step in enumerate(alignment.steps, 1):
        i, j = i + (step != "I"), j + (step != "D")
        if alignment.steps[number - 1 : number + 1] == "CC" and said.frame[i] == heard.frame[j]:
            language = said.language[i + 1] - heard.language[j + 1]
            yield _Cut(number, i, said.acoustic[i] - heard.acoustic[j], language)
    totals = said.acoustic[-1] - heard.acoustic[-1], said.language[-1] - heard.language[-1]
    yield _Cut(len(alignment.steps), i, *totals)
