"""Estimating the word error rate with no reference.

Confidence gives the number of wrong words. A second calibration gives the chance that a word is
missing before each one, and two constants turn both into errors and reference words.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.base.types import Floats
from asr.confidence.calibration import LEAST_EXAMPLES, Calibration, Features, Gaps, fit_calibration
from asr.evaluate.alignment import Counts
from asr.evaluate.plain import WordFates


class ExpectedErrors(NamedTuple):
    errors: float
    words: float  # of the reference


def expected_errors(confidence: Floats, missing: Floats, gaps: Gaps) -> ExpectedErrors:
    wrong, deleted = float((1 - confidence).sum()), float(missing.sum()) * gaps.words_each
    return ExpectedErrors(wrong + deleted, len(confidence) + deleted - wrong * gaps.inserted_share)


def estimated_wer(parts: Iterable[ExpectedErrors | None]) -> float | None:
    """In percent, over the parts that have an estimate. None if no part has."""
    if not (known := [each for each in parts if each]):
        return None
    errors, words = np.sum(known, axis=0)
    return round(float(100 * errors / words), 2)


def with_gaps(
    calibration: Calibration, features: Features, fates: Sequence[WordFates]
) -> Calibration:
    """Fit the gaps on the calibration's own words, if enough of those follow a deletion."""
    follows_gap = np.concatenate([each.follows_gap for each in fates])
    if min(follows_gap.sum(), (~follows_gap).sum()) < LEAST_EXAMPLES:
        return calibration
    counts = Counts.total([each.counts for each in fates])
    inserted = min(counts.insertions / max(counts.insertions + counts.substitutions, 1), 0.9)
    weights = fit_calibration(features, follows_gap, "logistic").output
    gaps = Gaps(weights, float(counts.deletions / follows_gap.sum()), inserted)
    return replace(calibration, gaps=gaps)
