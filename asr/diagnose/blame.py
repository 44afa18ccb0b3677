"""Why each stretch of errors happened, from the costs of the reference and of the hypothesis."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from asr.base.types import Bools, Floats, Ints
from asr.diagnose.realign import AlignedPath
from asr.evaluate.alignment import WordAlignment
from asr.lm.scoring import score_numbers, word_numbers
from asr.recognize.model import Model
from asr.recognize.properties import with_sentence_marks
from asr.search.phone_graph import PAUSE

Cause = Literal[
    "unknown word", "speech detection", "search", "acoustic model", "language model", "both models"
]


class ErrorStretch(NamedTuple):
    step: int  # in the word alignment: of its unknown word, or else of its first error
    errors: int
    cause: Cause


class RunningCosts(NamedTuple):
    """What a sentence has cost, in LM units, at its start, after each word, and at its end."""

    frame: Ints
    acoustic: Floats
    language: Floats


class ReferenceFacts(NamedTuple):
    """For each reference word, whether the recogniser had a chance to output it."""

    unknown: Bools  # it is outside the vocabulary
    undetected: Bools  # it lies in audio that was taken for a pause, and so never searched
    in_graph: Callable[[], Bools]  # called only when needed, since that is slow


def running_costs(words: list[str], path: AlignedPath, model: Model, breaks: Ints) -> RunningCosts:
    """The costs along a path. As in decoding, the LM starts anew at the frames `breaks`."""
    weights, ends = model.decision.weights, np.flatnonzero(path.pronunciation != PAUSE)
    sounds = np.cumsum(path.acoustic / weights.lm_weight + path.variant)
    inner = np.setdiff1d(path.start[ends].searchsorted(breaks), [0, len(words)])
    marked, place = with_sentence_marks(word_numbers(model.lm, words), np.r_[0, inner, len(words)])
    language = np.nan_to_num(score_numbers(model.lm, marked)[0], posinf=1e3)  # a grammar may bar it
    language[place] += weights.word_penalty
    return RunningCosts(
        np.r_[0, path.end[ends], path.end[-1]],
        np.r_[0, sounds[ends], sounds[-1]],
        language.cumsum()[np.r_[0, place, -1]],
    )


def blame(
    alignment: WordAlignment,
    reference: RunningCosts,
    hypothesis: RunningCosts,
    facts: ReferenceFacts,
) -> list[ErrorStretch]:
    """Cut an utterance wherever the two paths meet, and give each stretch with errors a cause.

    The search lost a reference that costs less than the hypothesis and is not in the graph.
    """
    stretches = []
    for opening, closing in pairwise(_cuts(alignment, reference, hypothesis)):
        steps = alignment.steps[opening.step : closing.step]
        if not (errors := len(steps) - steps.count("C")):
            continue
        acoustic = closing.acoustic - opening.acoustic
        language = closing.language - opening.language
        words = slice(opening.word, closing.word)
        first = opening.step + len(steps) - len(steps.lstrip("C"))
        cause: Cause
        if facts.undetected[words].any():
            cause = "speech detection"
        elif facts.unknown[words].any():
            places = [step for step, kind in enumerate(steps, opening.step) if kind != "I"]
            cause, first = "unknown word", places[facts.unknown[words].argmax()]
        elif acoustic + language < 0 and not facts.in_graph()[words].all():
            cause = "search"
        elif acoustic > 0 and language > 0:
            cause = "both models"
        else:
            cause = "acoustic model" if acoustic > language else "language model"
        stretches.append(ErrorStretch(first, errors, cause))
    return stretches


class _Meeting(NamedTuple):
    step: int
    word: int  # of the reference
    acoustic: float  # how much more the reference has cost than the hypothesis
    language: float


def _cuts(alignment: WordAlignment, ref: RunningCosts, hyp: RunningCosts) -> Iterator[_Meeting]:
    """Between two right words that meet at the same frame on both sides, the paths have rejoined.

    The second word's LM cost still depends on what came before, so it counts before the cut.
    """
    yield _Meeting(0, 0, 0.0, 0.0)
    i = j = 0
    for number, step in enumerate(alignment.steps, 1):
        i, j = i + (step != "I"), j + (step != "D")
        if alignment.steps[number - 1 : number + 1] == "CC" and ref.frame[i] == hyp.frame[j]:
            language = ref.language[i + 1] - hyp.language[j + 1]
            yield _Meeting(number, i, ref.acoustic[i] - hyp.acoustic[j], language)
    totals = ref.acoustic[-1] - hyp.acoustic[-1], ref.language[-1] - hyp.language[-1]
    yield _Meeting(len(alignment.steps), i, *totals)
