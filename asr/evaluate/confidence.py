"""How well confidences tell right hypothesis words from wrong ones.

Each function takes a confidence and a truth value for each hypothesis word. A word is accepted when
its confidence is at least the threshold. Only NCE and calibration need confidences in [0, 1].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.base.types import Bools, Floats, Ints

_NCE_CLIP = 1e-7  # as in sclite


class DetCurve(NamedTuple):
    """Rates at rising thresholds, from accepting every word to accepting none."""

    thresholds: Floats
    false_acceptance: Floats  # percent of wrong words
    false_rejection: Floats  # percent of right words


class Reliability(NamedTuple):
    """The equal-width bins of confidence that hold any word."""

    words: Ints
    confidence: Floats  # the mean, from 0 to 1
    accuracy: Floats  # from 0 to 1


def confidence_error_rate(confidence: ArrayLike, correct: ArrayLike, threshold: float) -> float:
    """The percentage of words that are wrong but accepted, or right but rejected."""
    confidence, correct = _arrays(confidence, correct)
    return _percent((confidence >= threshold) != correct)


def baseline_error_rate(correct: ArrayLike) -> float:
    """The confidence error rate of accepting every word."""
    return _percent(~np.asarray(correct, bool))


def best_threshold(confidence: ArrayLike, correct: ArrayLike) -> float:
    """The lowest threshold with the least confidence error rate. It is always finite."""
    thresholds, wrong_accepted, right_rejected = _sweep(confidence, correct)
    return float(thresholds[np.argmin(wrong_accepted + right_rejected)])


def det_curve(confidence: ArrayLike, correct: ArrayLike) -> DetCurve:
    thresholds, wrong_accepted, right_rejected = _sweep(confidence, correct)
    return DetCurve(
        thresholds,
        100 * wrong_accepted / max(wrong_accepted[0], 1),
        100 * right_rejected / max(right_rejected[-1], 1),
    )


def equal_error_rate(confidence: ArrayLike, correct: ArrayLike) -> float:
    """The rate at which the two kinds of error cross, interpolated between thresholds."""
    _, acceptance, rejection = det_curve(confidence, correct)
    return float(np.interp(0, rejection - acceptance, rejection))


def normalized_cross_entropy(confidence: ArrayLike, correct: ArrayLike) -> float | None:
    """NIST's NCE: 1 is perfect, 0 is no better than a constant. None unless both classes occur."""
    confidence, correct = _arrays(confidence, correct)
    if correct.all() or not correct.any():
        return None

    def bits(probability: Floats | float) -> float:
        return float(-np.log2(np.where(correct, probability, 1 - probability)).sum())

    return 1 - bits(confidence.clip(_NCE_CLIP, 1 - _NCE_CLIP)) / bits(correct.mean())


def reliability(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> Reliability:
    confidence, correct = _arrays(confidence, correct)
    index = (confidence * bins).clip(0, bins - 1).astype(int)
    words = np.bincount(index)
    used = words > 0
    means = (np.bincount(index, values)[used] / words[used] for values in (confidence, correct))
    return Reliability(words[used], *means)


def calibration_error(confidence: ArrayLike, correct: ArrayLike, bins: int = 10) -> float:
    """The expected calibration error: the mean gap of confidence from accuracy, in points."""
    words, stated, accuracy = reliability(confidence, correct, bins)
    return float(100 * words @ abs(stated - accuracy) / max(words.sum(), 1))


def prediction_errors(confidence: ArrayLike, correct: ArrayLike) -> tuple[Floats, Floats]:
    """The percentage of words tagged, surest first, and of wrong tags among them (Eide, fig. 3)."""
    confidence, correct = _arrays(confidence, correct)
    _, level, words = np.unique(-abs(confidence - 0.5), return_inverse=True, return_counts=True)
    wrong = np.bincount(level, (confidence >= 0.5) != correct)
    return 100 * words.cumsum() / words.sum(), 100 * wrong.cumsum() / words.cumsum()


def _arrays(confidence: ArrayLike, correct: ArrayLike) -> tuple[Floats, Bools]:
    confidence, correct = np.asarray(confidence, float), np.asarray(correct, bool)
    if confidence.shape != correct.shape:
        raise ValueError(f"{confidence.size} confidences for {correct.size} words")
    return confidence, correct


def _percent(flags: Bools) -> float:
    return float(100 * flags.sum() / max(flags.size, 1))


def _sweep(confidence: ArrayLike, correct: ArrayLike) -> tuple[Floats, Ints, Ints]:
    """Thresholds midway between distinct confidences, and the two error counts at each."""
    confidence, correct = _arrays(confidence, correct)
    values = np.unique(np.nan_to_num(confidence)) if confidence.size else np.zeros(1)
    middles = np.maximum(values[:-1] / 2 + values[1:] / 2, np.nextafter(values[:-1], np.inf))
    beyond = values[-1] + 1e-6 * max(abs(values[-1]), 1)  # distinct in single precision too
    thresholds: Floats = np.r_[min(values[0], 0), middles, beyond]
    right, wrong = np.sort(confidence[correct]), np.sort(confidence[~correct])
    wrong_accepted = len(wrong) - np.searchsorted(wrong, thresholds)
    return thresholds, wrong_accepted, np.searchsorted(right, thresholds)
