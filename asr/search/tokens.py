"""The records that a beam search works on.

Scores are in LM units and relative to the frame's best. A token's pruning score is its score,
plus the LM look-ahead, plus the acoustic look-ahead.
"""

from typing import Any, NamedTuple

import numpy as np

from asr.base.types import Float32s, Int32s, Records, UInt32s
from asr.lm.automaton import Automaton
from asr.search.lm_lookahead import CACHE_BITS, LmLookahead

Record = Any
NONE = -1
BUCKET_BITS = 12
MAX_ACTIVE_SLACK = 5  # a frame never keeps more than this many times `max_active` tokens
BATCH = 256  # arcs that are gathered before any is followed

TOKEN = np.dtype(
    [
        ("node", "u4"),
        ("history", "i4"),  # the LM state
        ("pronunciation", "i4"),  # NONE until the word's label, and in a pause
        ("origin", "u4"),  # the word end at which this word began
        ("score", "f4"),
        ("ahead", "f4"),  # the LM look-ahead
        ("acoustic", "f4"),  # unscaled, since the origin
        ("column", "u4"),  # in the acoustic look-ahead: a tied state, or a pair of phones
        ("pruning_score", "f4"),
        ("link", "i4"),  # the next token in its hash bucket
    ],
    align=True,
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
    ],
    align=True,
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
        ("limit", "f4"),  # on this frame's pruning scores, tightened as candidates arrive
    ],
    align=True,
)


class Space(NamedTuple):
    """What is searched. Threads share it."""

    first_arc: UInt32s  # these five are the network's
    arcs: Records
    ranges: Int32s
    sides: int
    first_state: int
    most_arcs: int  # out of any one node
    lm: Automaton
    lookahead: LmLookahead
    word: Int32s  # by pronunciation
    pronunciation_cost: Float32s  # [pronunciations, pause before, pause after]
    stay_cost: Float32s  # by tied state


class SearchParameters(NamedTuple):
    """The weights and beams as kernels take them. All are float32 but `max_active`."""

    acoustic_scale: float
    word_penalty: float
    beam: float
    word_end_margin: float  # taken off the beam at word ends
    next_word_cost: (
        float  # stands in for the LM look-ahead between a word's label and the next word
    )
    max_active: int


class Hypotheses(NamedTuple):
    """The state of one search."""

    progress: Records  # PROGRESS[1]
    tokens: Records  # TOKEN: the last frame's survivors, the best one first
    candidates: Records  # TOKEN: this frame's, before pruning
    buckets: Int32s  # [1 << BUCKET_BITS]
    word_ends: Records  # WORD_END
    moves: Records  # LM_MOVE[1 << CACHE_BITS]: a direct-mapped cache
    batch: UInt32s  # [arcs, 2]: a token and one of its arcs


def new_cache() -> Records:
    """An empty cache of LM steps and look-aheads."""
    moves = np.empty(1 << CACHE_BITS, LM_MOVE)
    moves["key"] = NONE
    return moves


def first_hypotheses(space: Space, moves: Records, beam: float, max_active: int) -> Hypotheses:
    """The state in which a search starts: a token at each boundary that follows a pause.

    `moves` is a cache from `new_cache`, which may have been used before.
    """
    survivors = MAX_ACTIVE_SLACK * max_active + space.sides
    room = 3 * survivors
    state = Hypotheses(
        np.zeros(1, PROGRESS),
        np.empty(survivors, TOKEN),
        np.empty(room, TOKEN),
        np.empty(1 << BUCKET_BITS, np.int32),
        np.empty(8 * room, WORD_END),
        moves,
        np.empty((BATCH + space.most_arcs + 1, 2), np.uint32),
    )
    state.word_ends[0] = 0, 0, 0, NONE, NONE, space.lm.start, 0
    tokens = state.tokens[: space.sides]
    tokens[:] = 0
    tokens["node"], tokens["history"] = np.arange(space.sides), space.lm.start
    tokens["pronunciation"] = NONE
    now = state.progress[0]
    now["tokens"], now["word_ends"], now["beam"] = space.sides, 1, beam
    return state
