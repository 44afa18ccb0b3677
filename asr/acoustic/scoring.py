"""Gaussian scoring, 16 frames at a time: the one kernel behind search, alignment and training.

A diagonal Gaussian's log density is the dot product of [x, x², 1] with a stored row. With frames
in the lanes there is no sum across lanes, and any single state can be scored on demand.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.lanes import LANES, Lanes, broadcast, exp, load, log, maximum, store
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.prefetch import prefetch
from asr.base.scalars import u32
from asr.base.types import Float32s, Floats, Int32s

GROUP = 4  # Gaussians scored together; mixtures whose size is a multiple waste nothing


class Densities(NamedTuple):
    """Gaussian mixtures in the form for scoring. `Mixtures.densities` makes them."""

    first: Int32s  # [states + 1]: each state's Gaussians
    rows: Float32s  # [Gaussians, 2 * dimensions + 1], mixture weights included


class Scorer(NamedTuple):
    """Scores states on demand and remembers them for the current block of frames.

    One without Gaussians is given the log likelihoods of all states in place of features.
    """

    densities: Densities
    block: Float32s  # [2 * dimensions, LANES]: the current frames and their squares
    components: Float32s  # [largest mixture + GROUP, LANES]: scratch
    cost: Float32s  # [states, LANES]
    scored: Int32s  # [states]: the value of `clock` when the state was last scored
    clock: Int32s  # [1]: counts blocks


def new_scorer(densities: Densities) -> Scorer:
    """A scorer of these mixtures. It holds scratch arrays, so each thread needs its own."""
    states, largest = len(densities.first) - 1, int(np.diff(densities.first).max())
    return Scorer(
        densities,
        lane_array(densities.rows.shape[1] - 1),
        lane_array(largest + GROUP),
        lane_array(states),
        np.zeros(states, np.int32),
        np.zeros(1, np.int32),
    )


def new_table_scorer(states: int) -> Scorer:
    """A scorer without Gaussians, whose features are the log likelihoods of all states."""
    return new_scorer(Densities(np.zeros(states + 1, np.int32), np.zeros((0, 1), np.float32)))


def score_all_states(densities: Densities, features: Floats) -> Floats:
    """Log likelihoods [steps, states + GROUP, LANES], of features [LANES, steps, dimensions]."""
    steps, states = features.shape[1], len(densities.first) - 1
    table = lane_array(steps * (states + GROUP)).reshape(steps, -1, LANES)
    _score_all(new_scorer(densities), features, table)
    return table


def lane_array(rows: int) -> Floats:
    """Zeros of shape [rows, LANES], each row in a cache line of its own."""
    memory = np.zeros((rows + 1) * LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + rows * LANES].reshape(rows, LANES)


@inline_kernel
def put_frame(block: Floats, lane: int, frame: Floats) -> None:
    """Write a frame and its squares into one lane of a block."""
    size = len(frame)
    for d in range(size):
        block[d, lane] = frame[d]
        block[u32(size + d), lane] = frame[d] * frame[d]


@leaf_kernel
def start_block(scorer: Scorer, features: Floats, start: int) -> None:
    """Load up to LANES frames from `start` on into the scorer, and forget the earlier scores."""
    scorer.clock[0] += 1
    lanes = min(LANES, len(features) - start)
    if len(scorer.densities.rows):
        for lane in range(lanes):
            put_frame(scorer.block, u32(lane), features[start + lane])
        return
    for state in range(len(scorer.scored)):
        scorer.scored[state] = scorer.clock[0]
        for lane in range(lanes):
            scorer.cost[state, lane] = -features[start + lane, state]


@inline_kernel
def state_cost(scorer: Scorer, state: int, lane: int) -> float:
    """A state's negated log likelihood for one frame of the current block.

    The first call for a state scores it on the whole block.
    """
    if scorer.scored[state] != scorer.clock[0]:
        scorer.scored[state] = scorer.clock[0]
        first, rows = scorer.densities
        mixture = rows[first[state] : first[state + 1]]
        for gaussian in range(len(mixture)):  # the CPU does not foresee rows read side by side
            for column in range(0, rows.shape[1], LANES):
                prefetch(mixture[gaussian], column)
        likelihood = score_mixture(mixture, scorer.block, scorer.components)
        store(scorer.cost, state, broadcast(0.0) - likelihood)
    return scorer.cost[state, lane]


@leaf_kernel
def _score_all(scorer: Scorer, features: Floats, table: Floats) -> None:
    first, rows = scorer.densities
    for step in range(len(table)):
        for lane in range(LANES):
            put_frame(scorer.block, u32(lane), features[lane, step])
        if len(rows) == len(first) - 1:  # single Gaussians need no sums
            score_gaussians(rows, scorer.block, table[step])
            continue
        for state in range(len(first) - 1):
            mixture = rows[first[state] : first[state + 1]]
            store(table[step], state, score_mixture(mixture, scorer.block, scorer.components))


@leaf_kernel
def score_mixture(rows: Floats, block: Floats, components: Floats) -> Lanes:
    """The log likelihood of each frame of a block under the mixture with these rows.

    `components` is left with each Gaussian's likelihood divided by the best one's.
    """
    score_gaussians(rows, block, components)
    best = load(components, 0)
    for gaussian in range(1, len(rows)):
        best = maximum(best, load(components, gaussian))
    total = broadcast(0.0)
    for gaussian in range(len(rows)):
        share = exp(load(components, gaussian) - best)
        store(components, gaussian, share)
        total = total + share
    return best + log(total)


@leaf_kernel
def score_gaussians(rows: Floats, block: Floats, out: Floats) -> None:
    """Write each Gaussian's log density for the block's frames into its row of `out`.

    `out` needs room for the number of Gaussians rounded up to a multiple of GROUP.
    """
    last, size = len(rows) - 1, len(block)
    for first in range(0, len(rows), GROUP):
        p, q = rows[first], rows[min(first + 1, last)]
        r, s = rows[min(first + 2, last)], rows[min(first + 3, last)]
        a, b, c, d = broadcast(p[size]), broadcast(q[size]), broadcast(r[size]), broadcast(s[size])
        for i in range(size):
            x = load(block, i)
            a = a + x * broadcast(p[i])
            b = b + x * broadcast(q[i])
            c = c + x * broadcast(r[i])
            d = d + x * broadcast(s[i])
        store(out, first, a)
        store(out, first + 1, b)
        store(out, first + 2, c)
        store(out, first + 3, d)
