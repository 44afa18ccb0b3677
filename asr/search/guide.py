"""Acoustic look-ahead: how well the coming frames can go from each tied state.

A backward Viterbi pass runs over a loop of all tied states, with one Gaussian each and no lexicon.
The search adds the result to its scores for pruning only, as A* adds its estimate.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import Contexts
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints


class StateLoop(NamedTuple):
    """Sounds are the tied states, then the pairs of phones between which one HMM meets the next."""

    entries: Ints  # uint16[arcs, 2]: from a pair of phones to a state
    moves: Ints  # uint16[arcs, 2]: from a state to another, or to a pair of phones
    sounds: int


def build_state_loop(model: AcousticModel, kinds: Contexts, states: Ints, side: Ints) -> StateLoop:
    """From the phones in context that a network holds, and their tied states."""
    sides, jump = int(side.max()) + 1, model.phones.tables.cost
    before = model.tying.states + side[kinds.left] * sides + side[kinds.phone]
    after = model.tying.states + side[kinds.phone] * sides + side[kinds.right]
    pauses = np.flatnonzero(kinds.phone == 0)[:1].repeat(sides)  # a pause meets any phone
    states, phone = np.concatenate([states, states[pauses]]), np.append(kinds.phone, pauses * 0)
    before = np.append(before, model.tying.states + np.arange(sides) * sides)
    after = np.append(after, model.tying.states + np.arange(sides))
    ends = np.column_stack([states, after])
    moves = [
        ends[np.isfinite(jump[:, i, j])[phone]][:, [i, j]]
        for i, j in np.argwhere(np.isfinite(jump).any(axis=0))
    ]
    entries = np.column_stack([before, states[:, 0]])
    sounds = model.tying.states + sides**2
    return StateLoop(_distinct(entries), _distinct(np.concatenate(moves)), sounds)


def _distinct(arcs: Ints) -> Ints:
    """Sorted by target, so that one arc's update need not wait for the last one's."""
    target, source = np.divmod(np.unique(arcs[:, 1].astype(np.int64) << 32 | arcs[:, 0]), 1 << 32)
    return np.stack([source, target], axis=1).astype(np.uint32)


@leaf_kernel
def look_back(
    loop: StateLoop,
    likelihood: Floats,
    stay: Floats,
    leave: Floats,
    scale: float,
    damping: float,
    phone_cost: float,
    guide: Floats,
) -> None:
    """Fill guide[:frames] from guide[frames]; `likelihood` is [frames, states]."""
    states = likelihood.shape[1]
    for frame in range(len(likelihood) - 1, -1, -1):
        now, later = guide[frame], guide[frame + 1]
        for sound in range(len(now)):
            now[sound] = np.inf
        for arc in range(len(loop.moves)):
            source, target = loop.moves[arc, 0], loop.moves[arc, 1]
            now[source] = min(now[source], later[target])
        for state in range(states):
            future = min(
                later[state] + scale * stay[state], now[state] + scale * leave[state] + phone_cost
            )
            now[state] = damping * future - scale * likelihood[frame, state]
        for arc in range(len(loop.entries)):
            source, target = loop.entries[arc, 0], loop.entries[arc, 1]
            now[source] = min(now[source], now[target])
        now[states] = np.inf  # one pause never follows another
