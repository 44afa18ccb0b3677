"""The time-synchronous beam search. A token is a node of the network with an LM history."""

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.prefetch import prefetch
from asr.base.scalars import f32, i64, u32
from asr.base.types import Floats, Ints
from asr.lm.automaton import step
from asr.search.lookahead import cache_slot, look_ahead
from asr.search.network import NO_RANGE, SAME_RANGE
from asr.search.tokens import BATCH, BUCKET_BITS, MOST_GIVE, NONE, Hypotheses, Record, Space, Tuning

_GIVE = 1.8  # times the tokens, for each unit by which the beam has narrowed


@leaf_kernel
def search_frames(
    space: Space, tuning: Tuning, state: Hypotheses, scorer: Scorer, features: Floats, guide: Floats
) -> int:
    """Advance over the frames of `guide`; stop early, saying where, if word ends need more room.

    A guide row beyond the features closes the search: it only collects word ends.
    """
    now = state.progress[0]
    for frame in range(len(guide)):
        if now.word_ends + len(state.candidates) > len(state.word_ends):
            return frame
        if frame % LANES == 0:
            start_block(scorer, features, frame)
        now.candidates, now.limit = 0, np.inf
        for bucket in range(len(state.buckets)):
            state.buckets[bucket] = NONE
        for phase in range(3):
            # Tokens first; then the boundaries that they reached; then the word tails.
            tokens = state.candidates[: now.candidates] if phase else state.tokens[: now.tokens]
            low = space.sides**2 if phase == 2 else 0
            high = (len(space.first_arc), space.sides**2, space.first_state)[phase]
            _expand(space, tuning, state, tokens, low, high, guide[frame])
        if frame < len(features):
            _prune_and_emit(space, tuning, state, scorer, frame % LANES)
            now.frame += 1
    return len(guide)


@leaf_kernel
def _expand(
    space: Space,
    tuning: Tuning,
    state: Hypotheses,
    tokens: Ints,
    low: int,
    high: int,
    guide: Floats,
) -> None:
    """Move on the tokens whose nodes are in [low, high).

    Most arcs fail on the guide alone. They are sifted out without a branch, a batch at a time.
    """
    now, scale, gathered = state.progress[0], tuning.acoustic_scale, 0
    boundaries = space.sides**2
    for number in range(len(tokens)):
        token = tokens[number]
        if low <= token.node < high:
            if token.node >= space.first_state:
                _stay(space, tuning, state, token, guide)
            room = now.limit - token.score - token.ahead
            for index in range(space.first_arc[token.node], space.first_arc[token.node + 1]):
                arc, entry = space.arcs[u32(index)], state.batch[u32(gathered)]
                entry[0], entry[1] = number, index
                toll = tuning.word_end_margin if arc.target < boundaries else tuning.anticipation
                toll *= f32(arc.target < space.first_state)  # the least that the arc will add
                gathered += scale * arc.cost + toll + guide[arc.sound] < room
        if gathered >= BATCH or number == 0 or number == len(tokens) - 1:
            _follow_batch(space, tuning, state, tokens, state.batch[:gathered], guide)
            gathered = 0


@inline_kernel
def _stay(space: Space, tuning: Tuning, state: Hypotheses, token: Record, guide: Floats) -> None:
    now, cost = state.progress[0], space.stay_cost[token.sound]
    score = token.score + tuning.acoustic_scale * cost
    outlook = score + token.ahead + guide[token.sound]
    if outlook < now.limit:
        now.limit = min(now.limit, outlook + now.beam)
        new = _claim(state, token.node, token.history, token.pronunciation, outlook)
        _fill(new, token, token.sound, score, token.ahead, cost)


@leaf_kernel
def _follow_batch(
    space: Space, tuning: Tuning, state: Hypotheses, tokens: Ints, batch: Ints, guide: Floats
) -> None:
    for entry in range(len(batch)):
        token, arc = tokens[batch[entry, 0]], space.arcs[batch[entry, 1]]
        prefetch(state.moves, cache_slot(_move_key(space, token, arc) * (arc.label != SAME_RANGE)))
        prefetch(space.first_arc, arc.target)
    now, boundaries = state.progress[0], space.sides**2
    for entry in range(len(batch)):
        token, arc = tokens[batch[entry, 0]], space.arcs[batch[entry, 1]]
        score, ahead = token.score + tuning.acoustic_scale * arc.cost, token.ahead
        history, pronunciation, limit = token.history, token.pronunciation, now.limit
        if arc.target < boundaries:
            score += _word_cost(space, tuning, state, token, arc.target)
            pronunciation, limit = np.int32(NONE), limit - tuning.word_end_margin
            if score + ahead + guide[arc.sound] >= limit:
                continue
        elif arc.target < space.first_state:
            pronunciation = np.int32(arc.label)
        arrival = score
        if arc.label != SAME_RANGE:
            move = _move(space, tuning, state.moves, _move_key(space, token, arc))
            score, ahead, history = score + move.paid, move.ahead, move.history
        outlook = score + ahead + guide[arc.sound]
        if outlook >= limit or (
            arc.target < boundaries and not _end_word(state, token, arc, arrival)
        ):
            continue
        new = _claim(state, arc.target, history, pronunciation, outlook)
        _fill(new, token, arc.sound, score, ahead, arc.cost)
        if arc.target < boundaries:
            new.origin, new.acoustic = now.word_ends - 1, 0
        elif arc.target >= space.first_state:
            now.limit = min(now.limit, outlook + now.beam)
            prefetch(space.arcs, space.first_arc[arc.target])


@inline_kernel
def _claim(
    state: Hypotheses, node: int, history: int, pronunciation: int, outlook: float
) -> Record:
    """Recombine: the candidate to fill in, or a spare one if a better path is already there."""
    now, spare = state.progress[0], state.candidates[len(state.candidates) - 1]
    bucket = u32((node * 0x9E3779B1 + history * 0x85EBCA6B) & 0xFFFFFFFF) >> 32 - BUCKET_BITS
    number = state.buckets[u32(bucket)]
    while number != NONE:
        rival = state.candidates[u32(number)]
        if rival.node == node and rival.history == history and rival.pronunciation == pronunciation:
            if rival.outlook <= outlook:
                return spare
            rival.outlook = outlook
            return rival
        number = rival.link
    if now.candidates == len(state.candidates) - 1:
        return spare
    new = state.candidates[u32(now.candidates)]
    new.node, new.history, new.pronunciation, new.outlook = node, history, pronunciation, outlook
    new.link, state.buckets[u32(bucket)] = state.buckets[u32(bucket)], now.candidates
    now.candidates += 1
    return new


@inline_kernel
def _fill(new: Record, token: Record, sound: int, score: float, ahead: float, cost: float) -> None:
    new.sound, new.score, new.ahead = sound, score, ahead
    new.origin, new.acoustic = token.origin, token.acoustic + cost


@inline_kernel
def _move_key(space: Space, token: Record, arc: Record) -> int:
    is_word = (arc.target >= space.sides**2) & (arc.target < space.first_state)
    return token.history << 32 | arc.label << 1 | is_word


@inline_kernel
def _move(space: Space, tuning: Tuning, moves: Ints, key: int) -> Record:
    """What the LM makes of a word's label, or of a narrower range."""
    move, history, label, is_word = (
        moves[cache_slot(key)],
        key >> 32,
        (key & 0xFFFFFFFF) >> 1,
        key & 1,
    )
    if move.key != key:
        paid, ahead = 0.0, tuning.anticipation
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
    space: Space, tuning: Tuning, state: Hypotheses, token: Record, boundary: int
) -> float:
    if token.pronunciation == NONE:
        return f32(0)
    before = u32(state.word_ends[token.origin].boundary < space.sides)
    after = u32(boundary % u32(space.sides) == 0)
    return space.pronunciation_cost[token.pronunciation, before, after] + tuning.word_penalty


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
    space: Space, tuning: Tuning, state: Hypotheses, scorer: Scorer, lane: int
) -> None:
    """Keep the candidates within the beam, best first, and charge them for this frame."""
    now = state.progress[0]
    best = 0
    for number in range(now.candidates):
        token = state.candidates[number]
        if token.node < space.first_state:
            token.outlook = np.inf
        elif token.outlook < state.candidates[u32(best)].outlook:
            best = number
    least, shift = state.candidates[best].outlook, state.candidates[best].score
    if now.candidates == 0 or least == np.inf:
        now.tokens = 0
        return
    width = _affordable_beam(state, least, tuning.beam, tuning.most_tokens)
    now.beam, kept = min(tuning.beam, width + f32(0.5)), 1
    for number in range(now.candidates):
        token = state.candidates[number]
        if number == best or (token.outlook - least < width and kept < len(state.tokens)):
            cost = state_cost(scorer, token.sound, u32(lane))
            token.score += tuning.acoustic_scale * cost - shift
            token.acoustic += cost
            state.tokens[u32(0 if number == best else kept)] = token
            kept += number != best
    now.offset, now.tokens, now.visited = now.offset + shift, kept, now.visited + kept


@leaf_kernel
def _affordable_beam(state: Hypotheses, least: float, full_beam: float, most: int) -> float:
    """Histogram pruning, whose limit gives way as the beam narrows, or hard speech would suffer.

    The hash buckets are done with for this frame, and serve as the bins.
    """
    count, beam, bins = state.progress[0].candidates, state.progress[0].beam, state.buckets[:256]
    if count <= most:
        return beam
    for number in range(len(bins)):
        bins[number] = 0
    for token in state.candidates[:count]:
        if token.outlook - least < beam:
            bins[min(int((token.outlook - least) / beam * len(bins)), len(bins) - 1)] += 1
    kept, step = 0, beam / len(bins)
    allowed, falling = most * _GIVE**full_beam, _GIVE**-step
    for number in range(len(bins)):
        kept, allowed = kept + bins[number], allowed * falling
        if kept > min(allowed, most * MOST_GIVE):
            return f32(step * (number + 1))
    return beam
