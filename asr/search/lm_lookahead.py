"""LM look-ahead without tables: the least cost of any word in a range of ranks."""

from typing import NamedTuple

import numpy as np

from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.prefetch import prefetch
from asr.base.ragged import rows_of, spread
from asr.base.scalars import f32, i64, u32, u64
from asr.base.types import Cost, Float32s, Int32s, Ints, Records
from asr.lm.automaton import NO_STATE, Automaton, first_at_least
from asr.search.network import Network
from asr.search.vocabulary import Vocabulary

CACHE_BITS = 17
UNIGRAM_ALLOWANCE = 1.0  # the best of many rare words understates their chance together
_BLOCK = 16
_BATCH = 1 << 19  # arcs sorted at a time


class LmLookahead(NamedTuple):
    """Each LM state's successors as pronunciations, sorted by rank."""

    first: Int32s  # [states + 1]
    rank: Int32s
    cost: Float32s
    block_cost: Float32s  # the least of each _BLOCK costs
    range_cost: Float32s  # by range, in state 0, where n-grams end their backing off


def build_lm_lookahead(lm: Automaton, vocabulary: Vocabulary, network: Network) -> LmLookahead:
    """Sort each LM state's successors by their ranks in `network`.

    `vocabulary` must have the LM's words, in the LM's order.
    """
    variants, rank_of = np.diff(vocabulary.first_variant), np.argsort(network.ranked)
    states = len(lm.backoff_state)
    first = np.zeros(states + 1, np.int32)
    _count_successors(lm, variants, first)
    rank = np.empty(first[-1], np.int32)
    cost = np.full(first[-1] + -first[-1] % _BLOCK, np.inf, np.float32)
    cuts = np.searchsorted(first, np.arange(0, first[-1], _BATCH), "right") - 1
    cuts = np.unique(np.concatenate([cuts, np.arange(0, states, _BATCH), [states]]))
    for low, high in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        arcs, out = slice(*lm.first_arc[[low, high]]), slice(first[low], first[high])
        word = lm.word[arcs]
        arc, pronunciation = spread(vocabulary.first_variant[word], variants[word])
        keys = rows_of(first[low : high + 1] - first[low]).astype(np.int64) << 44
        keys |= rank_of[pronunciation] << 22 | np.arange(len(arc))
        keys.sort()
        rank[out], cost[out] = keys >> 22 & 0x3FFFFF, lm.cost[arcs][arc[keys & 0x3FFFFF]]
    blocks = cost.reshape(-1, _BLOCK).min(axis=1)
    lookahead = LmLookahead(first, rank, cost, blocks, np.empty(len(network.ranges), np.float32))
    _fill_range_costs(lookahead, network.ranges)
    lookahead.range_cost[:] -= UNIGRAM_ALLOWANCE
    return lookahead


@leaf_kernel
def _count_successors(lm: Automaton, variants: Ints, first: Ints) -> None:
    for state in range(len(first) - 1):
        count = first[state]
        for arc in range(lm.first_arc[state], lm.first_arc[state + 1]):
            count += variants[lm.word[arc]]
        first[state + 1] = count


@leaf_kernel
def _fill_range_costs(lookahead: LmLookahead, ranges: Ints) -> None:
    for number in range(len(ranges)):
        lookahead.range_cost[number] = _least(lookahead, i64(0), ranges[number])


@inline_kernel
def _least(lookahead: LmLookahead, state: int, ranks: Ints) -> Cost:
    """The least cost of the state's own successors in a range of ranks, without backing off."""
    end = i64(lookahead.first[state + 1])
    arc = first_at_least(lookahead.rank, i64(lookahead.first[state]), end, i64(ranks[0]))
    least = f32(np.inf)
    rank, cost, high = lookahead.rank, lookahead.cost, ranks[1]
    while arc < end and rank[u32(arc)] < high:
        if arc & _BLOCK - 1 == 0 and arc + _BLOCK <= end and rank[u32(arc + _BLOCK - 1)] < high:
            least, arc = min(least, lookahead.block_cost[u32(arc // _BLOCK)]), arc + _BLOCK
        else:
            least, arc = min(least, cost[u32(arc)]), arc + 1
    return least


@inline_kernel
def cache_slot(key: int) -> int:
    """The place of a key in the direct-mapped cache."""
    return u64(key * 0x61C8864680B583EB) >> u64(64 - CACHE_BITS)


@inline_kernel
def _own_key(state: int, number: int) -> int:
    return 1 << 62 | state << 32 | number


@leaf_kernel
def look_ahead(
    lm: Automaton, lookahead: LmLookahead, ranges: Ints, cache: Records, state: int, number: int
) -> tuple[Cost, Cost, int]:
    """The least LM cost, after `state`, of any word in the range `number` of `ranges`.

    Returns the back-off cost to pay now, the look-ahead that remains, and the state to go on with.
    Where a history has no successor of its own in the range, it backs off at once. The total stays
    exact, and the token can merge with others that have the shorter history.
    """
    paid, ahead, backoff, kept, start = 0.0, np.inf, 0.0, state, state
    while state != NO_STATE:
        if state == 0:
            own = lookahead.range_cost[number]
        elif state == start:
            prefetch(cache, cache_slot(_own_key(i64(lm.backoff_state[state]), number)))
            own = _least(lookahead, state, ranges[number])
        else:  # many histories back off to this one, and its long list is slow to search
            key = _own_key(state, number)
            known = cache[cache_slot(key)]
            if known.key != key:
                known.key, known.ahead = key, _least(lookahead, state, ranges[number])
            own = known.ahead
        ahead = min(ahead, backoff + own)
        if ahead == np.inf:
            paid, kept = paid + lm.backoff_cost[state], i64(lm.backoff_state[state])
        else:
            backoff += lm.backoff_cost[state]
        state = i64(lm.backoff_state[state])
    return paid, ahead, kept
