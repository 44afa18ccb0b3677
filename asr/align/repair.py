"""Deciding, wherever a text and what was heard differ, which of the two the audio supports."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.align.anchors import match_words
from asr.base.types import Floats, Ints
from asr.recognize.forced import forced_costs
from asr.search.vocabulary import Vocabulary

# The acoustic cost by which heard words must win. They were picked for their fit, so some is due.
_MARGIN, _MARGIN_PER_WORD = 60.0, 15.0


class Slot(NamedTuple):
    """A word of the audio."""

    word: str
    token: int | None  # the text's word that it is, or stands in for


class _Difference(NamedTuple):
    text: range
    heard: range


def reconcile(
    text: Sequence[str],
    heard: tuple[list[str], Ints, Ints],
    features: Floats,
    model: AcousticModel,
    vocabulary: Vocabulary,
) -> list[Slot]:
    words, starts, ends = heard
    pairs = [(-1, -1), *match_words(text, words), (len(text), len(words))]
    gaps = [
        _Difference(range(i + 1, k), range(j + 1, m))
        for (i, j), (k, m) in zip(pairs, pairs[1:], strict=False)  # noqa: RUF007
    ]
    trials = []
    differences = [gap for gap in gaps if gap.text or gap.heard]
    for written, found in differences:  # each with a matching word on either side
        before, after = words[max(found.start - 1, 0) : found.start], words[found.stop :][:1]
        start = starts[found.start - 1] if before else 0
        end = ends[found.stop] if after else len(features)
        trials.append(([*before, *(text[i] for i in written), *after], start, end))
        trials.append(([*before, *(words[j] for j in found), *after], start, end))
    costs = forced_costs(trials, features, model, vocabulary) if trials else np.zeros(0)
    upheld = {
        gap: ours <= theirs + _MARGIN + _MARGIN_PER_WORD * len(gap.heard) < np.inf
        for gap, (ours, theirs) in zip(differences, costs.reshape(-1, 2), strict=True)
    }
    slots = []
    for gap in gaps:
        if upheld.get(gap):
            slots += [Slot(text[i], i) for i in gap.text]
        else:
            slots += _stand_ins(gap.text, [words[j] for j in gap.heard])
        slots += [Slot(word, gap.text.stop) for word in text[gap.text.stop : gap.text.stop + 1]]
    return slots


def _stand_ins(tokens: range, heard: list[str]) -> list[Slot]:
    """Heard words replace the text's if they are about as many."""
    if not tokens or len(heard) > 2 * len(tokens) + 1 or len(tokens) > 2 * len(heard) + 1:
        return [Slot(word, None) for word in heard]
    return [Slot(word, tokens[n * len(tokens) // len(heard)]) for n, word in enumerate(heard)]
