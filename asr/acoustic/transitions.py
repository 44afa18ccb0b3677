"""The costs of moving between the states of an HMM."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.phones import Contexts
from asr.base.types import Float32s, Floats, Int32s, Ints


class Moves(NamedTuple):
    """Staying in a state costs `stay`; any other move costs `leave` plus `jump`."""

    kind: Ints  # [contexts]: the row of `size` and `jump`
    size: Int32s  # [kinds]: HMM states
    jump: Float32s  # [kinds, from, to]; the last column is the exit
    stay: Float32s  # [tied states]
    leave: Floats


def hmm_moves(model: Decodable, contexts: Contexts, states: Ints) -> Moves:
    """For phones in context, whose tied states are `states`.

    Our own models have one self-loop for each tied state. An imported one may have none in some
    places, or another for each phone that shares the state. Then `jump` holds every whole cost,
    with the self-loops on its diagonal.
    """
    tables, own = model.phones.tables, model.tying.transitions
    if own is None and tables.loops.all():
        return Moves(contexts.phone, tables.size, tables.cost, model.stay_cost, model.leave_cost)
    loops, place = tables.loops[contexts.phone] & (states >= 0), np.arange(states.shape[1])
    jump = tables.cost[contexts.phone] + (model.leave_cost[states] * loops)[:, :, None]
    jump[:, place, place] = np.where(loops, model.stay_cost[states], np.inf)
    if own is not None:
        keys = own.key(model.phones, states, contexts.phone[:, None], place)
        row = np.searchsorted(own.keys, keys).clip(max=len(own.keys) - 1)
        found = own.keys[row] == keys
        jump[found] = own.cost[row[found]]
    free = np.zeros_like(model.loop)
    kind = np.arange(len(jump), dtype=np.int32)
    return Moves(kind, tables.size[contexts.phone], jump, free + np.inf, free)
