"""Acoustic look-ahead: how well the coming frames can go from each tied state.

A backward Viterbi pass runs over a loop of all tied states, with coarse scores and no lexicon.
The search adds the result to its scores for pruning only, as A* adds its estimate.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.lanes import LANES, Lanes, broadcast, load, minimum, store
from asr.acoustic.phones import Contexts
from asr.acoustic.scoring import lane_array
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.scalars import f32, u32
from asr.base.types import Floats, Ints, UInt32s
from asr.lattice.graph import Weights

_COARSE_WEIGHT = 0.75  # the weight of the coarse scores, where the exact ones have 1
_MOVE_COST = 0.42  # stands in for the lexicon and the LM, without which the loop fits anything
_LEAST_HORIZON = 16  # the fewest frames that a row looks ahead


class StateLoop(NamedTuple):
    """A graph in which any phone may follow any other, with no lexicon or LM.

    Its nodes, the columns of the look-ahead table, are the tied states and then the pairs of phones
    that meet between HMMs.
    """

    entries: UInt32s  # [arcs, 2], sorted: from a pair of phones to a state
    moves: UInt32s  # [arcs, 2], sorted: from a state to another, or to a pair of phones
    columns: int


def build_state_loop(model: Decodable, kinds: Contexts, states: Ints, side: Ints) -> StateLoop:
    """The loop over `kinds`, a network's phones in context, whose tied states are `states`.

    `side` numbers the phones as `PrefixTree.side` does.
    """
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
    columns = model.tying.states + sides**2
    return StateLoop(_distinct(entries), _distinct(np.concatenate(moves)), columns)


def _distinct(arcs: Ints) -> UInt32s:
    source, target = np.divmod(np.unique(arcs[:, 0].astype(np.int64) << 32 | arcs[:, 1]), 1 << 32)
    return np.stack([source, target], axis=1).astype(np.uint32)


def lookahead_table(
    loop: StateLoop, model: Decodable, features: Floats, acoustic_scale: float, ending: Floats
) -> tuple[Floats, Floats]:
    """The cost to go, [frames, columns], and each frame's cost on the loop's best path.

    `ending` is the cost to go after the last frame. Each row has an arbitrary offset of its own.
    """
    steps = -(-len(features) // LANES)
    padded = features[np.maximum(np.arange(len(features) - steps * LANES, len(features)), 0)]
    table, path = np.empty((len(padded), loop.columns), np.float32), np.empty(len(padded), "f4")
    scale = f32(acoustic_scale * _COARSE_WEIGHT)
    if steps:
        work = _Work(
            model.coarse.score_all(padded.reshape(LANES, steps, -1)),
            lane_array(2 * (loop.columns + 1)).reshape(2, -1, LANES),
            model.stay_cost * scale,
            model.leave_cost * scale + f32(_MOVE_COST),
            scale,
        )
        _look_back(loop, ending, work, table, path)
    skipped = len(padded) - len(features)
    return table[skipped:], path[skipped:] / scale


def loop_costs(loop: StateLoop, model: Decodable, features: Floats, weights: Weights) -> Floats:
    """Each frame's cost on the loop's best path, for any number of frames and with no table."""
    ending = np.zeros(loop.columns, np.float32)
    chunks = np.array_split(features, len(features) // 512 + 1)
    return np.concatenate(
        [lookahead_table(loop, model, x, 1 / weights.lm_weight, ending)[1] for x in chunks]
    )


class _Work(NamedTuple):
    likelihood: Floats  # [steps, states or more, LANES]
    to_go: Floats  # [2, columns + 1, LANES]: this step's and the next's; the last row is the least
    stay: Floats
    leave: Floats
    scale: float


@leaf_kernel
def _look_back(
    loop: StateLoop,
    ending: Floats,
    work: _Work,
    table: Floats,
    path: Floats,
) -> None:
    """Each lane takes a stretch of frames. A sweep starts where the next lane's last one ended."""
    steps, now, later = len(work.likelihood), work.to_go[0], work.to_go[1]
    for sweeps_left in range(-(-_LEAST_HORIZON // steps), -1, -1):
        for column in range(loop.columns + 1):
            for lane in range(LANES - 1):
                later[column, lane] = later[column, lane + 1]
            later[column, -1] = ending[column] if column < loop.columns else 0
        for step in range(steps - 1, -1, -1):
            _step_back(loop, work, work.likelihood[step], later, now)
            for lane in range(0 if sweeps_left else LANES):
                row = table[lane * steps + step]
                for column in range(len(row)):
                    row[column] = now[column, lane]
                path[lane * steps + step] = now[-1, lane] - later[-1, lane]
            now, later = later, now


@inline_kernel
def _step_back(
    loop: StateLoop, work: _Work, likelihood: Floats, later: Floats, now: Floats
) -> None:
    states, arc, least = len(work.stay), 0, broadcast(np.inf)
    for state in range(states):
        onward, arc = _least_target(loop.moves, arc, state, later)
        stayed = load(later, state) + broadcast(work.stay[state])
        to_go = minimum(stayed, onward + broadcast(work.leave[state]))
        to_go = to_go - broadcast(work.scale) * load(likelihood, state)
        least = minimum(least, to_go)
        store(now, state, to_go)
    arc = 0
    for pair in range(states, loop.columns):
        onward, arc = _least_target(loop.entries, arc, pair, now)
        store(now, pair, onward)
    store(now, states, broadcast(np.inf))  # one pause never follows another
    store(now, loop.columns, least)


@inline_kernel
def _least_target(arcs: Ints, arc: int, source: int, to_go: Floats) -> tuple[Lanes, int]:
    least = broadcast(np.inf)
    while arc < len(arcs) and arcs[u32(arc), 0] == source:
        least, arc = minimum(least, load(to_go, arcs[u32(arc), 1])), arc + 1
    return least, arc
