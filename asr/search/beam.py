"""The time-synchronous beam search. A token is a node of the network with an LM history."""

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.prefetch import prefetch
from asr.base.scalars import f32, i64, u32
from asr.base.types import Floats, Ints, Records
from asr.lm.automaton import step
from asr.search.lm_lookahead import cache_slot, look_ahead
from asr.search.network import NO_RANGE, SAME_RANGE
from asr.search.tokens import (
    BATCH,
    BUCKET_BITS,
    MAX_ACTIVE_SLACK,
    NONE,
    Hypotheses,
    Record,
    SearchParameters,
    Space,
)

_GROWTH = 1.8  # the factor on `max_active` for each unit by which the beam has narrowed


@leaf_kernel
def search_frames(
    space: Space,
    parameters: SearchParameters,
    state: Hypotheses,
    scorer: Scorer,
    features: Floats,
    acoustic_ahead: Floats,
) -> int:
    """Advance `state` by a frame for each row of `acoustic_ahead`; return how many were done.

    It stops early if `state.word_ends` needs more room. A row beyond the features closes the
    search: it only collects word ends.
    """
    now = state.progress[0]
    for frame in range(len(acoustic_ahead)):
        if now.word_ends + len(state.candidates) > len(state.word_ends):
            return frame
        if frame % LANES == 0:
            start_block(scorer, features, frame)
        now.candidates, now.limit = 0, np.inf
        for bucket in range(len(state.buckets)):
            state.buckets[bucket] = NONE
        ahead, boundaries, nodes = acoustic_ahead[frame], i64(space.sides**2), len(space.first_arc)
        # The tokens move on; then the word boundaries that they reached; then the word tails.
        _expand(space, parameters, state, state.tokens[: now.tokens], i64(0), nodes, ahead)
        at_boundaries = state.candidates[: now.candidates]
        _expand(space, parameters, state, at_boundaries, i64(0), boundaries, ahead)
        at_tails = state.candidates[: now.candidates]
        _expand(space, parameters, state, at_tails, boundaries, i64(space.first_state), ahead)
        if frame < len(features):
            _prune_and_emit(space, parameters, state, scorer, frame % LANES)
            now.frame += 1
    return len(acoustic_ahead)


@leaf_kernel
def _expand(
    space: Space,
    parameters: SearchParameters,
    state: Hypotheses,
    tokens: Records,
    low: int,
    high: int,
    acoustic_ahead: Floats,
) -> None:
    """Move on the tokens whose nodes are in [low, high).

    Most arcs fail on the acoustic look-ahead alone. They are sifted in batches, without a branch.
    """
    now, scale, gathered = state.progress[0], parameters.acoustic_scale, 0
    boundaries = space.sides**2
    for number in range(len(tokens)):
        token = tokens[number]
        if low <= token.node < high:
            if token.node >= space.first_state:
                _stay(space, parameters, state, token, acoustic_ahead)
            room = now.limit - token.score - token.ahead
            for index in range(space.first_arc[token.node], space.first_arc[token.node + 1]):
                arc, entry = space.arcs[u32(index)], state.batch[u32(gathered)]
                entry[0], entry[1] = number, index
                toll = (
                    parameters.word_end_margin
                    if arc.target < boundaries
                    else parameters.next_word_cost
                )
                toll *= f32(arc.target < space.first_state)  # the least that the arc will add
                gathered += scale * arc.cost + toll + acoustic_ahead[arc.column] < room
        if gathered >= BATCH or number == 0 or number == len(tokens) - 1:
            _follow_batch(space, parameters, state, tokens, state.batch[:gathered], acoustic_ahead)
            gathered = 0


@inline_kernel
def _stay(
    space: Space,
    parameters: SearchParameters,
    state: Hypotheses,
    token: Record,
    acoustic_ahead: Floats,
) -> None:
    now, cost = state.progress[0], space.stay_cost[token.column]
    score = token.score + parameters.acoustic_scale * cost
    pruning_score = score + token.ahead + acoustic_ahead[token.column]
    if pruning_score < now.limit:
        now.limit = min(now.limit, pruning_score + now.beam)
        new = _claim(state, token.node, token.history, token.pronunciation, pruning_score)
        _fill(new, token, token.column, score, token.ahead, cost)


@leaf_kernel
def _follow_batch(
    space: Space,
    parameters: SearchParameters,
    state: Hypotheses,
    tokens: Records,
    batch: Ints,
    acoustic_ahead: Floats,
) -> None:
    for entry in range(len(batch)):
        token, arc = tokens[batch[entry, 0]], space.arcs[batch[entry, 1]]
        prefetch(state.moves, cache_slot(_move_key(space, token, arc) * (arc.label != SAME_RANGE)))
        prefetch(space.first_arc, arc.target)
    now, boundaries = state.progress[0], space.sides**2
    for entry in range(len(batch)):
        token, arc = tokens[batch[entry, 0]], space.arcs[batch[entry, 1]]
        score, ahead = token.score + parameters.acoustic_scale * arc.cost, token.ahead
        history, pronunciation, limit = token.history, token.pronunciation, now.limit
        if arc.target < boundaries:
            score += _word_cost(space, parameters, state, token, arc.target)
            pronunciation, limit = np.int32(NONE), limit - parameters.word_end_margin
            if score + ahead + acoustic_ahead[arc.column] >= limit:
                continue
        elif arc.target < space.first_state:
            pronunciation = np.int32(arc.label)
        arrival = score
        if arc.label != SAME_RANGE:
            move = _move(space, parameters, state.moves, _move_key(space, token, arc))
            score, ahead, history = score + move.paid, move.ahead, move.history
        pruning_score = score + ahead + acoustic_ahead[arc.column]
        if pruning_score >= limit or (
            arc.target < boundaries and not _end_word(state, token, arc, arrival)
        ):
            continue
        new = _claim(state, arc.target, history, pronunciation, pruning_score)
        _fill(new, token, arc.column, score, ahead, arc.cost)
        if arc.target < boundaries:
            new.origin, new.acoustic = now.word_ends - 1, 0
        elif arc.target >= space.first_state:
            now.limit = min(now.limit, pruning_score + now.beam)
            prefetch(space.arcs, space.first_arc[arc.target])


@inline_kernel
def _claim(
    state: Hypotheses, node: int, history: int, pronunciation: int, pruning_score: float
) -> Record:
    """Recombine: the candidate to fill in, or a spare one if a better path is already there."""
    now, spare = state.progress[0], state.candidates[len(state.candidates) - 1]
    bucket = u32((node * 0x9E3779B1 + history * 0x85EBCA6B) & 0xFFFFFFFF) >> 32 - BUCKET_BITS
    number = state.buckets[u32(bucket)]
    while number != NONE:
        rival = state.candidates[u32(number)]
        if rival.node == node and rival.history == history and rival.pronunciation == pronunciation:
            if rival.pruning_score <= pruning_score:
                return spare
            rival.pruning_score = pruning_score
            return rival
        number = rival.link
    if now.candidates == len(state.candidates) - 1:
        return spare
    new = state.candidates[u32(now.candidates)]
    new.node, new.history = node, history
    new.pronunciation, new.pruning_score = pronunciation, pruning_score
    new.link, state.buckets[u32(bucket)] = state.buckets[u32(bucket)], now.candidates
    now.candidates += 1
    return new


@inline_kernel
def _fill(new: Record, token: Record, column: int, score: float, ahead: float, cost: float) -> None:
    new.column, new.score, new.ahead = column, score, ahead
    new.origin, new.acoustic = token.origin, token.acoustic + cost


@inline_kernel
def _move_key(space: Space, token: Record, arc: Record) -> int:
    is_word = (arc.target >= space.sides**2) & (arc.target < space.first_state)
    return token.history << 32 | arc.label << 1 | is_word


@inline_kernel
def _move(space: Space, parameters: SearchParameters, moves: Records, key: int) -> Record:
    """The LM's cost, look-ahead and next history for an arc, from the cache if it is there."""
    move = moves[cache_slot(key)]
    history, label, is_word = key >> 32, (key & 0xFFFFFFFF) >> 1, key & 1
    if move.key != key:
        paid, ahead = 0.0, parameters.next_word_cost
        if is_word:
            paid, history = step(space.lm, history, i64(space.word[label]))
        elif label != NO_RANGE:
            paid, ahead, history = look_ahead(
                space.lm, space.lookahead, space.ranges, moves, history, label
            )
        move.key, move.paid, move.ahead, move.history = key, paid, ahead, history
    return move


@inline_kernel
def _word_cost(
    space: Space, parameters: SearchParameters, state: Hypotheses, token: Record, boundary: int
) -> float:
    if token.pronunciation == NONE:
        return f32(0)
    before = u32(state.word_ends[token.origin].boundary < space.sides)
    after = u32(boundary % u32(space.sides) == 0)
    return space.pronunciation_cost[token.pronunciation, before, after] + parameters.word_penalty


@inline_kernel
def _end_word(state: Hypotheses, token: Record, arc: Record, score: float) -> bool:
    now = state.progress[0]
    if now.word_ends == len(state.word_ends):
        return False
    end = state.word_ends[u32(now.word_ends)]
    end.score, end.frame, end.boundary = now.offset + score, now.frame, arc.target
    end.pronunciation, end.origin, end.history = token.pronunciation, token.origin, token.history
    end.acoustic = token.acoustic + arc.cost
    now.word_ends += 1
    return True


@leaf_kernel
def _prune_and_emit(
    space: Space, parameters: SearchParameters, state: Hypotheses, scorer: Scorer, lane: int
) -> None:
    """Keep the candidates within the beam, best first, and charge them for this frame."""
    now = state.progress[0]
    best = 0
    for number in range(now.candidates):
        token = state.candidates[number]
        if token.node < space.first_state:
            token.pruning_score = np.inf
        elif token.pruning_score < state.candidates[u32(best)].pruning_score:
            best = number
    least, shift = state.candidates[best].pruning_score, state.candidates[best].score
    if now.candidates == 0 or least == np.inf:
        now.tokens = 0
        return
    width = _histogram_beam(state, least, parameters.beam, parameters.max_active)
    now.beam, kept = min(parameters.beam, width + f32(0.5)), 1
    for number in range(now.candidates):
        token = state.candidates[number]
        if number == best or (token.pruning_score - least < width and kept < len(state.tokens)):
            cost = state_cost(scorer, token.column, u32(lane))
            token.score += parameters.acoustic_scale * cost - shift
            token.acoustic += cost
            state.tokens[u32(0 if number == best else kept)] = token
            kept += number != best
    now.offset, now.tokens, now.visited = now.offset + shift, kept, now.visited + kept


@leaf_kernel
def _histogram_beam(state: Hypotheses, least: float, full_beam: float, max_active: int) -> float:
    """The beam that histogram pruning allows in this frame.

    The limit on tokens rises as the beam narrows, or hard speech would suffer. The hash buckets are
    done with for this frame, and serve as the bins.
    """
    count, beam, bins = state.progress[0].candidates, state.progress[0].beam, state.buckets[:256]
    if count <= max_active:
        return beam
    for number in range(len(bins)):
        bins[number] = 0
    for token in state.candidates[:count]:
        if token.pruning_score - least < beam:
            bins[min(int((token.pruning_score - least) / beam * len(bins)), len(bins) - 1)] += 1
    kept, step = 0, beam / len(bins)
    allowed, falling = max_active * _GROWTH**full_beam, _GROWTH**-step
    for number in range(len(bins)):
        kept, allowed = kept + bins[number], allowed * falling
        if kept > min(allowed, max_active * MAX_ACTIVE_SLACK):
            return f32(step * (number + 1))
    return beam
