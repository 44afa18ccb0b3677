"""Telling speech inside a grammar from speech outside it.

A grammar's search always finds one of its sentences, and seldom a rival. So each frame of the
sentence is set against the best of all the model's states. The search's own phone loop would not
do: it holds only the grammar's states.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.base.kernel import leaf_kernel
from asr.base.scalars import u32
from asr.base.types import Floats, Ints
from asr.recognize.forced import force
from asr.recognize.model.model import Constants
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import Vocabulary

_SUREST = 5.0  # as a logit
_LOUD = 20.0  # decibels under the loudest of the words
_STRETCH = 10  # frames: about a phone


def match_probability(
    losses: Floats | None, constants: Constants, by_network: bool = False
) -> float:
    """The probability that speech is inside the grammar, from its `match_losses`."""
    if losses is None:
        return 0.0
    prefix = "network_match" if by_network else "match"
    weights = [getattr(constants, f"{prefix}_{n}") for n in ("mean_weight", "worst_weight", "bias")]
    return float(1 / (1 + np.exp(-np.clip(np.append(losses, 1) @ weights, -50, _SUREST))))


def match_losses(
    words: Sequence[str],
    features: Floats,
    loudness: Floats,
    model: Decodable,
    vocabulary: Vocabulary,
) -> Floats | None:
    """How far a sentence falls behind the best states: on average, and in its worst stretch.

    Only the words' frames count, and loud ones that the sentence leaves to silence.
    """
    forced = force(words, features, model, vocabulary) if words else None
    if forced is None:
        return None
    spoken = np.repeat(forced.token != PAUSE, np.diff(forced.first_frame))
    counted = spoken | (loudness > np.percentile(loudness[spoken], 95) - _LOUD)
    states = forced.states[counted]
    losses = np.empty((2, len(states)), np.float32)
    _losses(model.new_scorer(), model.tying.state_phone, features[counted], states, losses)
    frames = min(_STRETCH, len(states))
    worst = np.convolve(np.sqrt(losses[1]), np.ones(frames) / frames, "valid").max()
    return np.array([losses[0].mean(), worst])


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
