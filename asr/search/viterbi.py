"""Forced alignment: a Viterbi search over a phone graph that scores only the states it meets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.acoustic.transitions import hmm_moves
from asr.acoustic.tying import Tying
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.ragged import offsets_of
from asr.base.scalars import f32, u32
from asr.base.types import Bools, Float32s, Float64s, Floats, Int8s, Int32s, Ints
from asr.search.phone_graph import PhoneGraph

UNALIGNED = -1
_GRAPH_WEIGHT = 10.0  # of pronunciation costs against acoustic ones
_WIDENINGS = (1, 3, 9)
_MOST_STEPS = 1 << 26  # 1 GB; a span that needs more counts as not aligned
_LOG_FULL = -np.inf


@dataclass(frozen=True, eq=False)
class StateAlignment:
    """The HMM state of each frame on the best path, for all spans of a phone graph end to end.

    Span s has the entries from first_frame[s] up to first_frame[s + 1].
    """

    first_frame: Int32s  # [spans + 1]
    unit: Int32s  # [frames], or UNALIGNED
    place: Int8s  # [frames]: the HMM state within the unit
    cost: Float64s  # [spans]: the path's acoustic cost; infinite if none was found

    @property
    def entered(self) -> Bools:
        """Whether each frame is the first of its stay in an HMM state."""
        return (np.diff(self.unit, prepend=-2) != 0) | (np.diff(self.place, prepend=0) != 0)


class _Units(NamedTuple):
    source: Ints
    target: Ints
    phone: Ints  # or, for an imported model, a row of its own in `size` and `jump`
    entry_cost: Floats
    state: Int32s  # [units, places]
    size: Ints  # by phone
    jump: Floats  # [phones, places, places + 1]
    stay: Floats  # by tied state
    leave: Floats


class _Trellis(NamedTuple):
    """One frame's best paths. Each points into a log of (unit, place, frame, earlier step)."""

    score: Float32s  # [units, places]
    step: Ints
    active: Bools  # [units]
    arrival: Float32s  # [2, junctions]: for this frame and the next, by turns
    arrival_step: Ints
    old_score: Float32s  # [places]: scratch
    old_step: Ints
    log: Int32s  # [steps, 4]


def align(
    model: Decodable,
    graph: PhoneGraph,
    features: Floats,
    starts: Ints,
    ends: Ints,
    beam: float = 120.0,
) -> StateAlignment:
    """Align each span with features[start:end], widening the beam where no path gets through."""
    if len(ends) and (starts.min() < 0 or ends.max() > len(features)):
        raise ValueError("a span lies outside the features")
    first_frame, states = offsets_of(ends - starts), model.tying(graph.contexts)
    moves = hmm_moves(model, graph.contexts, states)
    units = _Units(
        graph.source,
        graph.target,
        moves.kind,
        (graph.cost * _GRAPH_WEIGHT).astype(np.float32),
        states,
        moves.size,
        moves.jump,
        moves.stay,
        moves.leave,
    )
    unit, cost = np.full(first_frame[-1], UNALIGNED, np.int32), np.full(len(starts), np.inf)
    place = np.zeros(len(unit), np.int8)
    spans = np.stack([graph.first_unit[:-1], graph.first_unit[1:], starts, ends, first_frame[:-1]])
    spans = np.ascontiguousarray(spans.T, np.int32)
    scorer, trellis = model.new_scorer(), _new_trellis(graph, units, 1 << 17)
    for widening in _WIDENINGS:
        todo = np.flatnonzero(np.isinf(cost) & (ends > starts))
        while len(todo):
            work = spans, todo, float(beam * widening)
            _align_spans(units, trellis, scorer, features, *work, unit, place, cost)
            todo = np.flatnonzero(cost == _LOG_FULL)
            cost[todo] = np.inf
            if len(todo) and len(trellis.log) < _MOST_STEPS:
                trellis = _new_trellis(graph, units, 8 * len(trellis.log))
            else:
                break
    return StateAlignment(first_frame, unit, place, cost)


def aligned_states(tying: Tying, graph: PhoneGraph, alignment: StateAlignment) -> Int32s:
    """The tied state of each frame; 0 where it is not aligned."""
    begins = np.flatnonzero(np.diff(alignment.unit, prepend=-2))
    states = tying(graph.contexts.take(alignment.unit[begins]))
    states[alignment.unit[begins] == UNALIGNED] = 0
    visit = np.repeat(np.arange(len(begins)), np.diff(begins, append=len(alignment.unit)))
    return states[visit, alignment.place]


def _new_trellis(graph: PhoneGraph, units: _Units, steps: int) -> _Trellis:
    shape = int(np.diff(graph.first_unit).max(initial=0)), units.state.shape[1]
    junctions = 2, int(graph.target.max(initial=0)) + 1
    return _Trellis(
        np.empty(shape, np.float32),
        np.empty(shape, np.int32),
        np.empty(shape[0], bool),
        np.empty(junctions, np.float32),
        np.empty(junctions, np.int32),
        np.empty(shape[1], np.float32),
        np.empty(shape[1], np.int32),
        np.empty((steps, 4), np.int32),
    )


@leaf_kernel
def _align_spans(
    units: _Units,
    trellis: _Trellis,
    scorer: Scorer,
    features: Floats,
    spans: Ints,
    todo: Ints,
    beam: float,
    unit: Ints,
    place: Ints,
    cost: Floats,
) -> None:
    for span in todo:
        first, last, start, end, offset = spans[span]
        cost[span], step = _search(units, trellis, scorer, features[start:end], first, last, beam)
        until = end - start
        while step >= 0:
            visited, visited_place, since, step = trellis.log[step]
            for frame in range(offset + since, offset + until):
                unit[frame], place[frame] = visited, visited_place
            if since == 0 or unit[offset + since] != trellis.log[step, 0]:
                cost[span] -= units.entry_cost[visited]
            until = since


@leaf_kernel
def _search(
    units: _Units,
    trellis: _Trellis,
    scorer: Scorer,
    features: Floats,
    first: int,
    last: int,
    beam: float,
) -> tuple[float, int]:
    """The best path's cost and last step. Only units in a window [low, high) are visited."""
    start, final, arrival = units.source[first], units.target[last - 1], trellis.arrival
    for junction in range(start, final + 1):
        arrival[0, junction] = arrival[1, junction] = np.inf
    arrival[0, start], trellis.arrival_step[0, start] = 0, -1
    low, high, reached, steps, total, best = first, first, start, 0, 0.0, f32(0)
    for frame in range(len(features)):
        if frame % LANES == 0:
            start_block(scorer, features, frame)
        while high < last and units.source[high] <= reached:
            trellis.active[high - first] = False
            high += 1
        if steps + (high - low) * units.state.shape[1] > len(trellis.log):
            return _LOG_FULL, -1
        total += best
        now, shift, best, earliest = frame & 1, best, f32(np.inf), high
        for unit in range(low, high):
            if trellis.active[unit - first] or arrival[now, units.source[unit]] - shift < beam:
                score, steps = _advance(
                    units, trellis, scorer, unit, unit - first, frame, shift, beam, steps
                )
                if score < np.inf:
                    best, earliest = min(best, score), min(earliest, unit)
                    if _leave(units, trellis, unit, unit - first, 1 - now):
                        reached = max(reached, units.target[unit])
        if earliest == high:
            return np.inf, -1
        for junction in range(units.source[low], reached + 1):
            arrival[now, junction] = np.inf
        low = earliest
    now = len(features) & 1
    if arrival[now, final] == np.inf:
        return np.inf, -1
    return total + arrival[now, final], trellis.arrival_step[now, final]


@inline_kernel
def _advance(
    units: _Units,
    trellis: _Trellis,
    scorer: Scorer,
    unit: int,
    row: int,
    frame: int,
    shift: float,
    beam: float,
    steps: int,
) -> tuple[float, int]:
    """Move one unit's states on by a frame, less `shift`, the last frame's best score."""
    phone, source = u32(units.phone[unit]), u32(units.source[unit])
    score, step, state = trellis.score[row], trellis.step[row], units.state[unit]
    size, jump, best = units.size[phone], units.jump[phone], f32(np.inf)
    for i in range(size):
        if not trellis.active[row]:
            score[i] = np.inf
        trellis.old_score[i] = score[i] + units.leave[u32(state[i])]
        trellis.old_step[i] = step[i]
    for j in range(size):
        moved, earlier = f32(np.inf), -1
        if j == 0:
            moved = trellis.arrival[frame & 1, source] + units.entry_cost[unit]
            earlier = trellis.arrival_step[frame & 1, source]
        for i in range(size):
            if trellis.old_score[i] + jump[i, j] < moved:
                moved, earlier = trellis.old_score[i] + jump[i, j], trellis.old_step[i]
        stayed = score[j] + units.stay[u32(state[j])]
        if min(moved, stayed) - shift >= beam:
            score[j] = np.inf
            continue
        if moved < stayed:
            entry, step[j], steps = trellis.log[u32(steps)], steps, steps + 1
            entry[0], entry[1], entry[2], entry[3] = unit, j, frame, earlier
        emitted = state_cost(scorer, u32(state[j]), u32(frame % LANES))
        score[j] = min(moved, stayed) - shift + emitted
        best = min(best, score[j])
    trellis.active[row] = best < np.inf
    return best, steps


@inline_kernel
def _leave(units: _Units, trellis: _Trellis, unit: int, row: int, turn: int) -> bool:
    phone, target, left = u32(units.phone[unit]), u32(units.target[unit]), False
    for i in range(units.size[phone]):
        score = trellis.score[row, i] + units.leave[u32(units.state[unit, i])]
        score += units.jump[phone, i, -1]
        if score < trellis.arrival[turn, target]:
            trellis.arrival[turn, target], left = score, True
            trellis.arrival_step[turn, target] = trellis.step[row, i]
    return left
