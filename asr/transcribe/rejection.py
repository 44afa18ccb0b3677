"""Telling speech inside a grammar from speech outside it.

A grammar's search always finds one of its sentences, and seldom a rival. So the sentence is set
against a free loop of phones instead. Loud frames that it leaves to silence count against it.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.mixtures import Mixtures, expanded
from asr.base.ragged import spread
from asr.base.types import Floats, Ints
from asr.confidence.acoustic import Evidence
from asr.recognize.model import Model
from asr.search.phone_graph import PAUSE
from asr.transcribe.forced import force

# A logistic regression on `match_features`, from tools/benchmark_rejection.py --fit.
_WEIGHTS = np.array([-0.16, -0.34, -2.29, 0.56])
_BIAS = -0.92 + 0.5  # raised, so that about as many are wrongly accepted as wrongly rejected
_SUREST = 5.0  # as a logit
_LOUD = 20.0  # decibels under the loudest of the words


def match_probability(
    words: Sequence[str], evidence: Evidence, loudness: Floats, model: Model
) -> float:
    features = match_features(words, evidence, loudness, model)
    if features is None:
        return 0.0
    return float(1 / (1 + np.exp(-np.clip(features @ _WEIGHTS + _BIAS, -50, _SUREST))))


def match_features(
    words: Sequence[str], evidence: Evidence, loudness: Floats, model: Model
) -> Floats | None:
    """The mean loss against the loop with one Gaussian for each state and with whole mixtures, the
    share of rushed phones, and the log of their number."""
    acoustic = model.acoustics.first_pass
    forced = force(words, evidence.features, acoustic, model.vocabulary) if words else None
    if forced is None:
        return None
    lengths, is_phone = np.diff(forced.first_frame), forced.token != PAUSE
    spoken = np.repeat(is_phone, lengths)
    counted = spoken | (loudness > np.percentile(loudness[spoken], 95) - _LOUD)
    frames, loop = (forced.states[counted], evidence.features[counted]), evidence.loop_cost[counted]
    losses = (
        -np.mean(_likelihoods(*frames, mixtures) + loop)
        for mixtures in (acoustic.mixtures.merged, acoustic.mixtures)
    )
    return np.array([*losses, np.mean(lengths[is_phone] <= 3), np.log(is_phone.sum())])


def _likelihoods(states: Ints, features: Floats, mixtures: Mixtures) -> Floats:
    sizes = np.diff(mixtures.first)[states]
    frame, gaussian = spread(mixtures.first[states], sizes)
    each = np.einsum("ij,ij->i", expanded(features)[frame], mixtures.densities.rows[gaussian])
    return np.logaddexp.reduceat(each, np.cumsum(sizes) - sizes)
