"""The search space at the level of phones: HMMs that lead from junction to junction.

Junctions are numbered in three runs:

1. Boundaries between words, one for each pair of phones that can meet there.
2. Word tails. A word's label comes before its last phone and leads to a tail that all words with
   that ending share. The tail fans out over the next word's first phone, into the boundaries.
3. The inner junctions of the prefix tree.

Pronunciations are ranked in tree order, so that those below any point form a range.
"""

from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, SILENCE_PHONE, Contexts
from asr.acoustic.tying import Tying
from asr.base.ragged import spread
from asr.base.types import Ints
from asr.search.vocabulary import Vocabulary


class HmmEdges(NamedTuple):
    """Phones in context, each leading from its source junction to its target."""

    source: Ints
    target: Ints
    left: Ints
    phone: Ints
    right: Ints
    position: Ints
    low: Ints  # the ranks of the pronunciations that lie ahead; none after a word's label
    high: Ints


class Labels(NamedTuple):
    """Edges that name a pronunciation and lead to its word tail. They take no frame."""

    source: Ints
    tail: Ints
    pronunciation: Ints


class PrefixTree(NamedTuple):
    """A vocabulary as a graph of phones in context, from which the network is built."""

    ranked: Ints  # the pronunciation of each rank
    hmms: HmmEdges
    labels: Labels
    side: Ints  # by phone, so that a boundary's number is side[left] * sides + side[right]
    tail_pair: Ints  # by tail: the boundary number of its two phones
    junctions: int


def build_prefix_tree(vocabulary: Vocabulary, tying: Tying) -> PrefixTree:
    """The tree of all pronunciations, with every context that can occur across words."""
    across = tying.phones.across
    in_use = np.union1d(across[vocabulary.phone], [SILENCE_PHONE])
    side, sides = np.searchsorted(in_use, across).clip(max=len(in_use) - 1), len(in_use)
    ranked, shared = _rank(vocabulary, tying)
    start, length = vocabulary.first_phone[ranked], np.diff(vocabulary.first_phone)[ranked]
    phone = vocabulary.phone
    first, last = phone[start], phone[start + length - 1]
    lefts, rights = (np.union1d(across[ends], [SILENCE_PHONE]) for ends in (last, first))

    def boundary(left: Ints, right: Ints) -> Ints:
        return side[left] * sides + side[right]

    # A word of one phone has a label at every boundary before it, since its tail depends on that.
    long = np.flatnonzero(length > 1)
    short, short_left = _pairs(np.flatnonzero(length == 1), lefts)
    labelled = np.concatenate([long, short])
    before_last = np.concatenate([phone[(start + length - 2)[long]], short_left])
    position = ENDS_WORD + BEGINS_WORD * (length[labelled] == 1)
    ending = Contexts(before_last, last[labelled], np.zeros_like(labelled), position)
    tail_keys, tail = np.unique(ending.keys(), return_inverse=True)
    tails = Contexts.from_keys(tail_keys)

    which, right = _pairs(np.arange(len(tail_keys)), rights)
    fan_out = tails.take(which)._replace(right=right)
    parts: list[tuple[Any, ...]] = [
        (sides**2 + which, boundary(fan_out.phone, right), *fan_out, 0, 0)
    ]
    left, right = _pairs(lefts, rights)
    pause = np.full_like(left, SILENCE_PHONE)
    context = pause, pause, pause, BEGINS_WORD + ENDS_WORD
    parts.append((boundary(left, pause), boundary(pause, right), *context, 0, 0))

    junctions, reached = sides**2 + len(tail_keys), np.zeros(len(ranked), np.int64)
    for depth in range(1, length.max()):
        alive = np.flatnonzero(length > depth)
        opens = shared[alive] <= depth
        low, high = alive[opens], alive[np.append(opens[1:], True)] + 1
        target, slot = junctions + np.arange(len(low)), start[low] + depth
        if depth == 1:
            which, left = _pairs(np.arange(len(low)), lefts)
            context = left, phone[slot - 1][which], phone[slot][which], BEGINS_WORD
            source = boundary(left, context[1])
            parts.append((source, target[which], *context, low[which], high[which]))
        else:
            context = phone[slot - 2], phone[slot - 1], phone[slot], 0
            parts.append((reached[low], target, *context, low, high))
        reached[alive] = junctions + np.cumsum(opens) - 1
        junctions += len(low)

    columns = zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
    hmms = HmmEdges(*(np.concatenate(column, dtype=np.int32) for column in columns))
    source = np.concatenate([reached[long], boundary(short_left, last[short])])
    labels = Labels(source, sides**2 + tail, ranked[labelled])
    return PrefixTree(ranked, hmms, labels, side, boundary(tails.left, tails.phone), junctions)


def _pairs(a: Ints, b: Ints) -> tuple[Ints, Ints]:
    return np.repeat(a, len(b)), np.tile(b, len(a))


def _rank(vocabulary: Vocabulary, tying: Tying) -> tuple[Ints, Ints]:
    """Order the pronunciations, and count the phones that each shares with the one before.

    Branches are ordered by their tied states, so that those with shared states are neighbours.
    """
    lengths = np.diff(vocabulary.first_phone)
    everyone, pause = np.arange(len(lengths)), np.full(len(lengths), SILENCE_PHONE)
    owner, contexts = vocabulary.contexts(everyone, pause, pause)
    depth = spread(np.zeros_like(lengths), lengths)[1]
    inner = np.flatnonzero(depth < lengths[owner] - 1)
    keys, kind = np.unique(contexts.keys()[inner], return_inverse=True)
    branches = Contexts.from_keys(keys)
    branch_rank = np.argsort(np.lexsort((branches.right, *tying(branches).T[::-1])))

    spelled = np.zeros((len(lengths), lengths.max()), ">u4")  # big-endian sorts as bytes
    first = vocabulary.phone[vocabulary.first_phone[:-1]]
    spelled[:, 0] = tying.phones.across[first] * len(tying.phones.names) + first
    spelled[owner[inner], depth[inner] + 1] = 1 + branch_rank[kind]
    ranked = np.argsort(spelled.view(f"S{spelled.shape[1] * 4}").ravel(), kind="stable")
    spelled = spelled.view(np.uint32)[ranked]
    differs = spelled[1:] != spelled[:-1]
    shared = np.where(differs.any(axis=1), differs.argmax(axis=1), lengths.max())
    return ranked.astype(np.int32), np.append(0, shared)
