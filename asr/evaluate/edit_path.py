"""The cheapest edit path between two sequences that may hold alternations.

A sequence is an array of symbols: twice a word's number, plus one if the word is optional, or one
of the negative marks below. Each symbol is a node of a network, and node 0 is the start. Costs are
single-precision because sclite's are, and their rounding decides some of its ties.
"""

import math

import numpy as np

from asr.base.kernel import inline_kernel, kernel, leaf_kernel
from asr.base.types import Floats, Ints

OPEN, OR, CLOSE, EMPTY = -1, -2, -3, -4
MAX_DEPTH = 16  # of nested alternations
CORRECT, SUBSTITUTION, DELETION, INSERTION = b"CSDI"

_SAID_FIRST, _SAID_SECOND, _HEARD_FIRST, _HEARD_SECOND = range(4)  # moves through a junction
_PREVIOUS, _OTHER, _SLOT = range(3)  # what is known of each node
_GAP, _SWAP, _OPTIONAL_GAP, _EMPTY_GAP = np.array([3, 4, 2, 0.001], np.float32)
_ZERO, _NEVER = np.float32(0), np.float32(np.inf)
_BLOCK_CELLS = 1 << 22
_TRIAL_MARGIN = 256


def edit_path(said: Ints, heard: Ints) -> tuple[Ints, Ints]:
    """The steps, and the nodes of `said` and of `heard` at each. Both begin with EMPTY."""
    whole = len(said) + len(heard)
    if len(said) * len(heard) <= _BLOCK_CELLS or (np.r_[said[1:], heard[1:]] < 0).any():
        return _search(said, heard, whole, _BLOCK_CELLS)[:2]
    # Straying one more word from the diagonal costs two more gaps, so the cost of any path bounds
    # how far the best ones stray (Ukkonen 1985).
    steps, nodes, cost = _search(said, heard, _TRIAL_MARGIN, _BLOCK_CELLS)
    least_gap = _OPTIONAL_GAP if (said & 1).any() or (heard & 1).any() else _GAP
    margin = int(cost / least_gap - abs(len(said) - len(heard))) // 2 + 1
    if margin <= _TRIAL_MARGIN:
        return steps, nodes
    return _search(said, heard, margin, _BLOCK_CELLS)[:2]


@kernel
def _search(said: Ints, heard: Ints, margin: int, block_cells: int) -> tuple[Ints, Ints, float]:
    """Keep moves for one block of rows only; earlier blocks are swept again from saved costs."""
    rows, width = len(said), len(heard)
    said_links, heard_links = np.empty((3, rows), np.int32), np.empty((3, width), np.int32)
    stack = np.empty((2, MAX_DEPTH + 1), np.int32)
    slots = _link(said, said_links, stack)
    _link(heard, heard_links, stack)
    block = min(rows, max(block_cells // width, int(math.sqrt(4 * slots * rows))))
    blocks = (rows - 1) // block + 1
    costs = np.empty((blocks + 1, slots, width), np.float32)
    moves = np.empty((block, width), np.uint8)
    work = costs[blocks]
    for index in range(blocks):
        _copy(work, costs[index])
        _sweep(said, said_links, heard, heard_links, margin, index * block, work, moves)
    cost = work[said_links[_SLOT, rows - 1], width - 1]

    steps, nodes = np.empty((1, rows + width), np.uint8), np.empty((2, rows + width), np.int32)
    i, j, index, first = rows - 1, width - 1, blocks - 1, rows + width
    while i or j:
        if i < index * block:
            index = i // block
            _sweep(said, said_links, heard, heard_links, margin, index * block, costs[index], moves)
        move = moves[i - index * block, j]
        if move <= _SAID_SECOND:
            i = said_links[move - _SAID_FIRST, i]
        elif move <= _HEARD_SECOND:
            j = heard_links[move - _HEARD_FIRST, j]
        else:
            if (move != INSERTION and said[i] >= 0) or (move != DELETION and heard[j] >= 0):
                first -= 1
                steps[0, first], nodes[0, first], nodes[1, first] = move, i, j
            i = i if move == INSERTION else said_links[_PREVIOUS, i]
            j = j if move == DELETION else heard_links[_PREVIOUS, j]
    return steps[0, first:], nodes[:, first:], cost


@leaf_kernel
def _link(symbols: Ints, links: Ints, stack: Ints) -> int:
    """Give each node its predecessors, and a slot for its row of costs. Returns the slots needed.

    A mark is a junction of two nodes. Each depth has four slots: two that its words use in turn,
    one for the entry to the alternation, and one for the best of the branches so far.
    """
    entries, finished = stack[0], stack[1]
    links[_PREVIOUS, 0], links[_OTHER, 0], links[_SLOT, 0] = 0, -1, 0
    depth, tail, slots = 0, 0, 2
    for node in range(1, len(symbols)):
        symbol, previous, other = symbols[node], tail, -1
        slot = 4 * depth + (links[_SLOT, tail] == 4 * depth)
        if symbol == OPEN:
            depth += 1
            entries[depth], finished[depth] = node, -1
            other, slot = tail, 4 * depth + 2
        elif symbol in (OR, CLOSE):
            previous, other = tail if finished[depth] < 0 else finished[depth], tail
            finished[depth], slot = node, 4 * depth + 3
            if symbol == CLOSE:
                depth -= 1
                slot = 4 * depth
        links[_PREVIOUS, node], links[_OTHER, node], links[_SLOT, node] = previous, other, slot
        tail = entries[depth] if symbol == OR else node
        slots = max(slots, slot + 1)
    return slots


@leaf_kernel
def _sweep(
    said: Ints,
    said_links: Ints,
    heard: Ints,
    heard_links: Ints,
    margin: int,
    first: int,
    costs: Floats,
    moves: Ints,
) -> None:
    """Fill a block of rows, each within `margin` of the diagonals that join the two corners."""
    width, excess = len(heard), len(heard) - len(said)
    if first == 0:
        for j in range(width):
            costs[1, j] = _NEVER
    for i in range(first, min(first + len(moves), len(said))):
        row, move = costs[said_links[_SLOT, i]], moves[i - first]
        above = costs[said_links[_SLOT, said_links[_PREVIOUS, i]] if i else 1]
        if said_links[_OTHER, i] >= 0:
            other = costs[said_links[_SLOT, said_links[_OTHER, i]]]
            for j in range(width):
                move[j] = _SAID_SECOND if other[j] < above[j] else _SAID_FIRST
                row[j] = min(above[j], other[j])
            continue
        word, gap = said[i] >> 1, _gap(said[i])
        low, high = max(1, i + min(excess, 0) - margin), min(width, i + max(excess, 0) + margin + 1)
        left = _NEVER if low > 1 else above[0] + gap if i else _ZERO
        row[low - 1], move[low - 1] = left, DELETION
        if high < width:
            row[high] = _NEVER
        for j in range(np.uint32(low), np.uint32(high)):  # unsigned, to skip negative indexing
            before = np.uint32(heard_links[_PREVIOUS, j])
            if before + 1 != j:
                left = row[before]
            if heard_links[_OTHER, j] >= 0:
                second = row[heard_links[_OTHER, j]]
                move[j] = _HEARD_SECOND if second < left else _HEARD_FIRST
                row[j] = left = min(left, second)
                continue
            same = word >= 0 and word == heard[j] >> 1
            diagonal = above[before] + (_ZERO if same else _SWAP)
            deletion, insertion = above[j] + gap, left + _gap(heard[j])
            row[j] = left = min(min(diagonal, deletion), insertion)
            if diagonal == left:
                move[j] = CORRECT if same else SUBSTITUTION
            else:
                move[j] = INSERTION if insertion == left else DELETION


@inline_kernel
def _gap(symbol: int) -> np.float32:
    return _EMPTY_GAP if symbol == EMPTY else _OPTIONAL_GAP if symbol & 1 else _GAP


@leaf_kernel
def _copy(source: Floats, target: Floats) -> None:
    for slot in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[slot, j] = source[slot, j]
