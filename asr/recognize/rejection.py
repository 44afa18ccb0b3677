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
_WEIGHTS, _BIAS = np.array([-0.72, -1.3]), 9.7
_SUREST = 5.0  # as a logit
_LOUD = 20.0  # decibels under the loudest of the words
_STRETCH = 10  # frames: about a phone


def match_probability(words: Sequence[str], evidence: Evidence, model: Model) -> float:
    features = match_features(words, evidence, model)
    if features is None:
        return 0.0
    return float(1 / (1 + np.exp(-np.clip(features @ _WEIGHTS + _BIAS, -50, _SUREST))))


def match_features(words: Sequence[str], evidence: Evidence, model: Model) -> Floats | None:
    """The mean loss of its states against the best, and that of its phones in the worst stretch.

    Only the words' frames count, and loud ones that the sentence leaves to silence.
    """
    acoustic, loudness = model.acoustics.first_pass, evidence.loudness
    forced = force(words, evidence.features, acoustic, model.vocabulary) if words else None
    if forced is None:
        return None
    spoken = np.repeat(forced.token != PAUSE, np.diff(forced.first_frame))
    counted = spoken | (loudness > np.percentile(loudness[spoken], 95) - _LOUD)
    states, scorer = forced.states[counted], new_scorer(acoustic.mixtures.densities)
    losses = np.empty((2, len(states)), np.float32)
    _losses(scorer, acoustic.tying.state_phone, evidence.features[counted], states, losses)
    return np.array([losses[0].mean(), worst_stretch(np.sqrt(losses[1]), _STRETCH)])


@leaf_kernel
def _losses(scorer: Scorer, phone: Ints, features: Floats, states: Ints, losses: Floats) -> None:
    """By frame, against the best of all states: its own state's, and that of its phone's best."""
    for frame in range(len(features)):
        lane, own = u32(frame % LANES), u32(states[frame])
        if lane == 0:
            start_block(scorer, features, frame)
        best = of_phone = of_state = state_cost(scorer, own, lane)
        for state in range(len(phone)):
            cost = state_cost(scorer, u32(state), lane)
            best = min(best, cost)
            if phone[state] == phone[own]:
                of_phone = min(of_phone, cost)
        losses[0, frame], losses[1, frame] = of_state - best, of_phone - best
