"""The static search network of tied HMM states. It does not depend on the LM's probabilities.

States that begin alike are shared, and so are states with the same future. Nodes are numbered:
boundaries, then word tails (neither emits), then HMM states.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import Contexts
from asr.acoustic.transitions import Moves, hmm_moves
from asr.base.ragged import offsets_of, spread
from asr.base.types import Floats, Int32s, Ints, Records, UInt32s
from asr.search.acoustic_lookahead import StateLoop, build_state_loop
from asr.search.prefix_tree import PrefixTree, build_prefix_tree
from asr.search.vocabulary import Vocabulary

SAME_RANGE, NO_RANGE = 0xFFFFFFFF, 0  # an arc that keeps the LM look-ahead, or that has none

ARC = np.dtype(
    [
        ("target", "u4"),
        ("column", "u4"),  # the target's in the acoustic look-ahead: a tied state or a phone pair
        ("label", "u4"),  # a pronunciation if the target is a word tail, else a range
        ("cost", "f4"),  # of the HMM transition
    ]
)


class Network(NamedTuple):
    """The graph that tokens move through. Node n has the arcs first_arc[n] up to first_arc[n + 1].

    Pronunciations are ranked in the order of the prefix tree, so the words that can still be
    reached from a node are a range of ranks.
    """

    first_arc: UInt32s  # [nodes + 1]
    arcs: Records  # ARC
    ranges: Int32s  # [ranges, 2]: low and high rank
    ranked: Ints  # the pronunciation of each rank
    sides: int  # the boundary between two phones is left * sides + right; side 0 is silence
    first_state: int  # the first node that emits
    loop: StateLoop


class _Arcs(NamedTuple):
    source: Ints
    target: Ints
    cost: Floats

    def take(self, chosen: Ints) -> "_Arcs":
        return _Arcs(self.source[chosen], self.target[chosen], self.cost[chosen])

    def distinct(self) -> "_Arcs":
        keys = self.source.astype(np.int64) << 32 | self.target
        return self.take(np.unique(keys, return_index=True)[1])


def build_network(vocabulary: Vocabulary, model: AcousticModel) -> Network:
    """The network of all the vocabulary's pronunciations, with the model's tied states."""
    tree = build_prefix_tree(vocabulary, model.tying)
    hmms, sides = tree.hmms, int(tree.side.max()) + 1
    keys, kind = np.unique(Contexts(*hmms[2:6]).keys(), return_inverse=True)
    kinds = Contexts.from_keys(keys)
    kind_states = model.tying(kinds)
    states = kind_states[kind]
    order = np.lexsort((_ranks(kind_states)[kind], hmms.source))
    tree = tree._replace(hmms=type(hmms)(*(column[order] for column in hmms)))
    states, first_state = states[order], sides**2 + len(tree.tail_pair)
    node, state, reach = _share_states(tree, states)
    node += tree.junctions

    # Until the inner junctions are spliced out, HMM states are numbered after all junctions.
    moves = hmm_moves(model, kinds, kind_states)
    moves = moves._replace(kind=moves.kind[kind[order]])
    arcs, label = _connect(tree, moves, states, node, first_state)
    shift = tree.junctions - first_state
    source, target = (np.where(end >= first_state, end - shift, end) for end in arcs[:2])
    reach = np.concatenate(
        [_boundary_reach(tree, sides), np.zeros((len(tree.tail_pair), 2)), reach]
    )
    packed, node_range = np.unique(reach.astype(np.int64) @ [1 << 32, 1], return_inverse=True)
    unchanged = node_range[source] == node_range[target]
    label = np.where(label >= 0, label, np.where(unchanged, SAME_RANGE, node_range[target]))
    column = np.concatenate([np.arange(sides**2), tree.tail_pair]) + model.tying.states
    column = np.concatenate([column, state])

    order = np.argsort(source, kind="stable")
    table = np.empty(len(order), ARC)
    table["target"], table["label"], table["cost"] = target[order], label[order], arcs.cost[order]
    table["column"] = column[table["target"]]
    return Network(
        offsets_of(np.bincount(source, minlength=len(column))).view(np.uint32),
        table,
        np.stack(np.divmod(packed, 1 << 32), axis=1).astype(np.int32),
        tree.ranked,
        sides,
        first_state,
        build_state_loop(model, kinds, kind_states, tree.side),
    )


def _ranks(rows: Ints) -> Ints:
    return np.argsort(np.lexsort(rows.T[::-1]))


def _share_states(tree: PrefixTree, states: Ints) -> tuple[Ints, Ints, Ints]:
    """The node of each HMM's each state, and each node's tied state and range of ranks."""
    hmms, node = tree.hmms, np.full(states.shape, -1, np.int64)
    futures, future = [], _scramble(hmms.target.astype(np.uint64))
    for place in reversed(range(states.shape[1])):
        future = _scramble(future + states[:, place].astype(np.uint64))
        futures.append(future)
    opens = np.diff(hmms.source, prepend=-1) != 0
    found, count = [], 0
    for place, future in enumerate(reversed(futures)):
        opens |= np.diff(states[:, place], prepend=-2) != 0
        rows = np.flatnonzero(states[:, place] >= 0)
        heads = np.flatnonzero(opens[rows])
        # A sum of hashes stands for the set of a node's futures; a clash has odds of 2 ** -64.
        signature = np.add.reduceat(future[rows], heads)
        _, example, merged = np.unique(signature, return_index=True, return_inverse=True)
        node[rows, place] = count + merged[np.cumsum(opens[rows]) - 1]
        low, high = (
            np.minimum.reduceat(hmms.low[rows], heads),
            np.maximum.reduceat(hmms.high[rows], heads),
        )
        row = rows[heads]
        found.append(np.stack([row, states[row, place], low, high], axis=1)[example])
        count += len(example)
    nodes = np.concatenate(found)
    order = np.argsort(nodes[:, 0], kind="stable")  # an HMM's states become neighbours in memory
    return np.argsort(order)[node], nodes[order, 1], nodes[order, 2:]


def _scramble(values: Ints) -> Ints:
    """The SplitMix64 finaliser."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ values >> np.uint64(shift)) * np.uint64(factor)
    return values ^ values >> np.uint64(31)


def _connect(
    tree: PrefixTree, moves: Moves, states: Ints, node: Ints, first_inner: int
) -> tuple[_Arcs, Ints]:
    """All arcs, with their pronunciation labels or -1, and with the inner junctions spliced out."""
    hmms, jump = tree.hmms, moves.jump
    is_onward = (
        np.eye(jump.shape[1], jump.shape[2]) == 0
    )  # the search adds self-loops by tied state
    ends = np.column_stack([node, hmms.target])
    parts = [_Arcs(hmms.source, node[:, 0], np.zeros(len(node), np.float32))]
    for i, j in np.argwhere(np.isfinite(jump).any(axis=0) & is_onward):
        rows = np.flatnonzero(np.isfinite(jump[:, i, j])[moves.kind])
        cost = jump[moves.kind[rows], i, j] + moves.leave[states[rows, i]]
        parts.append(_Arcs(node[rows, i], ends[rows, j], cost))
    parts = [part.distinct() for part in parts]
    parts.append(_Arcs(*tree.labels[:2], np.zeros(len(tree.labels.tail), np.float32)))
    arcs = _Arcs(*map(np.concatenate, zip(*parts, strict=True)))
    label = np.full(len(arcs.source), -1)
    label[-len(tree.labels.tail) :] = tree.labels.pronunciation

    from_inner, to_inner = ((first_inner <= end) & (end < tree.junctions) for end in arcs[:2])
    onward = np.flatnonzero(from_inner)
    onward = onward[np.argsort(arcs.source[onward], kind="stable")]
    first = offsets_of(np.bincount(arcs.source[onward], minlength=tree.junctions))
    arriving, plain = np.flatnonzero(to_inner), np.flatnonzero(~from_inner & ~to_inner)
    junction = arcs.target[arriving]
    owner, choice = spread(first[junction], np.diff(first)[junction])
    head, foot = np.append(plain, arriving[owner]), np.append(plain, onward[choice])
    return _Arcs(arcs.source[head], arcs.target[foot], arcs.cost[head]), label[foot]


def _boundary_reach(tree: PrefixTree, sides: int) -> Ints:
    """The ranks ahead of each boundary: those of the words that begin with its right phone."""
    rank = np.argsort(tree.ranked)[tree.labels.pronunciation]
    source = np.concatenate([tree.hmms.source, tree.labels.source])
    low, high = np.append(tree.hmms.low, rank), np.append(tree.hmms.high, rank + 1)
    chosen = (source < sides**2) & (high > 0)
    reach = np.tile([len(tree.ranked), 0], (sides, 1))
    np.minimum.at(reach[:, 0], source[chosen] % sides, low[chosen])
    np.maximum.at(reach[:, 1], source[chosen] % sides, high[chosen])
    reach[reach[:, 1] == 0] = 0
    return np.tile(reach, (sides, 1))
