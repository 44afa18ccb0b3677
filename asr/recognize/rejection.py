"""Telling speech inside a grammar from speech outside it.

A grammar's search always finds one of its sentences, and seldom a rival. So each frame of the
sentence is set against the best of all the model's states. The search's own phone loop would not
do: it holds only the grammar's sounds.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, new_scorer, start_block, state_cost
from asr.base.kernel import leaf_kernel
from asr.base.scalars import u32
from asr.base.types import Floats, Ints
from asr.confidence.acoustic import Evidence
from asr.recognize.forced import force, worst_stretch
from asr.recognize.model import Model
from asr.search.phone_graph import PAUSE

LEAST_MATCH = 0.5

# A logistic regression on `match_features`, from tools/benchmark_rejection.py --fit.
_WEIGHTS = np.array([-0.73, -0.18])
_BIAS = 8.23 + 0.9  # raised, so that about as many are wrongly accepted as wrongly rejected
_SUREST = 5.0  # as a logit
_LOUD = 20.0  # decibels under the loudest of the words
_STRETCH = 25  # frames: about a syllable


def match_probability(words: Sequence[str], evidence: Evidence, model: Model) -> float:
    features = match_features(words, evidence, model)
    if features is None:
        return 0.0
    return float(1 / (1 + np.exp(-np.clip(features @ _WEIGHTS + _BIAS, -50, _SUREST))))


def match_features(words: Sequence[str], evidence: Evidence, model: Model) -> Floats | None:
    """The loss against the best states, as a mean and in the worst stretch.

    Only the words' frames count, and loud ones that the sentence leaves to silence.
    """
    acoustic, loudness = model.acoustics.first_pass, evidence.loudness
    forced = force(words, evidence.features, acoustic, model.vocabulary) if words else None
    if forced is None:
        return None
    spoken = np.repeat(forced.token != PAUSE, np.diff(forced.first_frame))
    counted = spoken | (loudness > np.percentile(loudness[spoken], 95) - _LOUD)
    scorer, loss = new_scorer(acoustic.mixtures.densities), np.zeros(counted.sum(), np.float32)
    _losses(scorer, evidence.features[counted], forced.states[counted], loss)
    return np.array([loss.mean(), worst_stretch(loss, _STRETCH)])


@leaf_kernel
def _losses(scorer: Scorer, features: Floats, states: Ints, loss: Floats) -> None:
    for frame in range(len(features)):
        lane = u32(frame % LANES)
        if lane == 0:
            start_block(scorer, features, frame)
        own = state_cost(scorer, u32(states[frame]), lane)
        for state in range(len(scorer.scored)):
            loss[frame] = max(loss[frame], own - state_cost(scorer, u32(state), lane))
