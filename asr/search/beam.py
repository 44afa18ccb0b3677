"""The time-synchronous beam search. A token is a node of the network with an LM history.

Scores are in LM units and relative to the frame's best. A token is pruned by its outlook: its
score, plus the LM look-ahead, plus the acoustic look-ahead of the guide.
"""

from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.types import Floats, Ints
from asr.lm.automaton import Automaton, step
from asr.search.lookahead import Lookahead, look_ahead
from asr.search.network import NO_RANGE, SAME_RANGE

Record = Any
NONE = -1

TOKEN = np.dtype(
    [
        ("node", "u4"),
        ("history", "i4"),  # the LM state
        ("pronunciation", "i4"),  # NONE until the word's label, and in a pause
        ("origin", "u4"),  # the word end at which this word began
        ("score", "f4"),
        ("ahead", "f4"),  # the LM look-ahead
        ("acoustic", "f4"),  # unscaled, since the origin
        ("sound", "u4"),
        ("outlook", "f4"),
        ("link", "i4"),  # the next token in its hash bucket
    ]
)
WORD_END = np.dtype(
    [
        ("score", "f8"),  # since the start of the utterance
        ("frame", "i4"),
        ("boundary", "i4"),
        ("pronunciation", "i4"),
        ("origin", "i4"),
        ("history", "i4"),
        ("acoustic", "f4"),
    ]
)
LM_MOVE = np.dtype([("key", "i8"), ("paid", "f4"), ("ahead", "f4"), ("history", "i4")], align=True)
PROGRESS = np.dtype(
    [
        ("offset", "f8"),  # what has been taken off the scores
        ("frame", "i8"),
        ("tokens", "i8"),
        ("candidates", "i8"),
        ("word_ends", "i8"),
        ("visited", "i8"),  # tokens in all frames so far
        ("beam", "f4"),  # narrowed while there are too many tokens
        ("limit", "f4"),  # on this frame's outlooks, tightened as candidates arrive
    ],
    align=True,
)
CACHE_BITS, BUCKET_BITS = 16, 13


class Space(NamedTuple):
    """What is searched. Threads share it."""

    first_arc: Ints
    arcs: Ints
    ranges: Ints
    sides: int
    first_state: int
    lm: Automaton
    lookahead: Lookahead
    word: Ints  # by pronunciation
    pronunciation_cost: Floats  # [pronunciations, pause before, pause after]
    stay_cost: Floats  # by tied state


class Tuning(NamedTuple):
    """All float32 but `most_tokens`."""

    acoustic_scale: float
    word_penalty: float
    beam: float
    word_end_margin: float  # taken off the beam at word ends
    anticipation: float  # stands in for the look-ahead between a word's label and the next word
    most_tokens: int


class Hypotheses(NamedTuple):
    """The state of one search."""

    progress: Ints  # PROGRESS[1]
    tokens: Ints  # TOKEN: the last frame's survivors, the best one first
    candidates: Ints  # TOKEN: this frame's, before pruning
    buckets: Ints  # int32[1 << BUCKET_BITS]
    word_ends: Ints  # WORD_END
    moves: Ints  # LM_MOVE[1 << CACHE_BITS]: a direct-mapped cache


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
    """Follow the arcs of the tokens whose nodes are in [low, high)."""
    now, scale, boundaries = state.progress[0], tuning.acoustic_scale, space.sides**2
    for token in tokens:
        if not low <= token.node < high:
            continue
        hope = token.score + token.ahead
        if token.node >= space.first_state:
            cost = space.stay_cost[token.sound]
            outlook = hope + scale * cost + guide[token.sound]
            if outlook < now.limit:
                now.limit = min(now.limit, outlook + now.beam)
                new = _claim(state, token.node, token.history, token.pronunciation, outlook)
                _fill(new, token, token.sound, token.score + scale * cost, token.ahead, cost)
        for number in range(space.first_arc[token.node], space.first_arc[token.node + 1]):
            arc = space.arcs[np.uint32(number)]
            outlook = hope + scale * arc.cost + guide[arc.sound]
            if outlook >= now.limit:
                continue
            score, ahead = token.score + scale * arc.cost, token.ahead
            history, pronunciation = token.history, token.pronunciation
            if arc.target < boundaries:
                if outlook + tuning.word_end_margin >= now.limit:
                    continue
                score += _word_cost(space, tuning, state, token, arc.target)
            arrival = score
            if arc.label != SAME_RANGE:
                is_label = boundaries <= arc.target < space.first_state
                move = _move(space, tuning, state.moves, history, arc.label, is_label)
                score, ahead, history = score + move.paid, move.ahead, move.history
                pronunciation = np.int32(arc.label) if is_label else pronunciation
            outlook = score + ahead + guide[arc.sound]
            if arc.target >= boundaries:
                if outlook < now.limit:
                    if arc.target >= space.first_state:
                        now.limit = min(now.limit, outlook + now.beam)
                    new = _claim(state, arc.target, history, pronunciation, outlook)
                    _fill(new, token, arc.sound, score, ahead, arc.cost)
            elif outlook + tuning.word_end_margin < now.limit and _end_word(
                state, token, arc, arrival
            ):
                new = _claim(state, arc.target, history, np.int32(NONE), outlook)
                _fill(new, token, arc.sound, score, ahead, arc.cost)
                new.origin, new.acoustic = now.word_ends - 1, 0


@inline_kernel
def _claim(
    state: Hypotheses, node: int, history: int, pronunciation: int, outlook: float
) -> Record:
    """Recombine: the candidate to fill in, or a spare one if a better path is already there."""
    now, spare = state.progress[0], state.candidates[len(state.candidates) - 1]
    bucket = np.uint32((node * 0x9E3779B1 + history * 0x85EBCA6B) & 0xFFFFFFFF) >> 32 - BUCKET_BITS
    number = state.buckets[np.uint32(bucket)]
    while number != NONE:
        rival = state.candidates[np.uint32(number)]
        if rival.node == node and rival.history == history and rival.pronunciation == pronunciation:
            if rival.outlook <= outlook:
                return spare
            rival.outlook = outlook
            return rival
        number = rival.link
    if now.candidates == len(state.candidates) - 1:
        return spare
    new = state.candidates[np.uint32(now.candidates)]
    new.node, new.history, new.pronunciation, new.outlook = node, history, pronunciation, outlook
    new.link, state.buckets[np.uint32(bucket)] = state.buckets[np.uint32(bucket)], now.candidates
    now.candidates += 1
    return new


@inline_kernel
def _fill(new: Record, token: Record, sound: int, score: float, ahead: float, cost: float) -> None:
    new.sound, new.score, new.ahead = sound, score, ahead
    new.origin, new.acoustic = token.origin, token.acoustic + cost


@inline_kernel
def _move(
    space: Space, tuning: Tuning, moves: Ints, history: int, label: int, is_word: bool
) -> Record:
    """What the LM makes of a word's label, or of a narrower range."""
    key = history << 32 | label << 1 | is_word
    move = moves[np.uint64(key * 0x61C8864680B583EB) >> np.uint64(64 - CACHE_BITS)]
    if move.key != key:
        move.key, move.paid, move.ahead, move.history = key, 0, tuning.anticipation, history
        if is_word:
            move.paid, move.history = step(space.lm, np.int64(history), np.int64(space.word[label]))
        elif label != NO_RANGE:
            move.paid, move.ahead, move.history = look_ahead(
                space.lm, space.lookahead, space.ranges, np.int64(history), np.int64(label)
            )
    return move


@inline_kernel
def _word_cost(
    space: Space, tuning: Tuning, state: Hypotheses, token: Record, boundary: int
) -> float:
    if token.pronunciation == NONE:
        return np.float32(0)
    before = np.uint32(state.word_ends[token.origin].boundary < space.sides)
    after = np.uint32(boundary % np.uint32(space.sides) == 0)
    return space.pronunciation_cost[token.pronunciation, before, after] + tuning.word_penalty


@inline_kernel
def _end_word(state: Hypotheses, token: Record, arc: Record, score: float) -> bool:
    now = state.progress[0]
    if now.word_ends == len(state.word_ends):
        return False
    end = state.word_ends[np.uint32(now.word_ends)]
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
        elif token.outlook < state.candidates[np.uint32(best)].outlook:
            best = number
    least, shift = state.candidates[best].outlook, state.candidates[best].score
    if now.candidates == 0 or least == np.inf:
        now.tokens = 0
        return
    width = _affordable_beam(state, least, now.beam, tuning.most_tokens)
    now.beam, kept = min(tuning.beam, width + np.float32(0.5)), 1
    for number in range(now.candidates):
        token = state.candidates[number]
        if number == best or (token.outlook - least < width and kept < len(state.tokens)):
            cost = state_cost(scorer, token.sound, np.uint32(lane))
            token.score += tuning.acoustic_scale * cost - shift
            token.acoustic += cost
            state.tokens[np.uint32(0 if number == best else kept)] = token
            kept += number != best
    now.offset, now.tokens, now.visited = now.offset + shift, kept, now.visited + kept


@leaf_kernel
def _affordable_beam(state: Hypotheses, least: float, beam: float, most: int) -> float:
    """Histogram pruning. The hash buckets are done with for this frame, and serve as the bins."""
    count, bins = state.progress[0].candidates, state.buckets[:256]
    if count <= most:
        return beam
    for number in range(len(bins)):
        bins[number] = 0
    for token in state.candidates[:count]:
        if token.outlook - least < beam:
            bins[min(int((token.outlook - least) / beam * len(bins)), len(bins) - 1)] += 1
    for number in range(len(bins)):
        most -= bins[number]
        if most < 0:
            return np.float32(beam * (number + 1) / len(bins))
    return beam
