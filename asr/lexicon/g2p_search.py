"""Beam search for the likeliest graphone sequences that spell a word.

It runs from the end of the word, where suffixes decide stress and vowels. A second n-gram, which
reads forwards and pools its counts over stress, then rescores what is left in the beam.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.types import Cost, Float64s, Floats, Int32s, Int64s, Ints
from asr.lexicon.graphones import Graphone
from asr.lexicon.phones import unstressed
from asr.lm.automaton import (
    MARKERS,
    NO_STATE,
    SENTENCE_END,
    SENTENCE_START,
    Automaton,
    first_at_least,
    step,
)
from asr.lm.estimate import estimate_lm
from asr.lm.estimate import log as estimation_log
from asr.lm.spill import Spill
from asr.lm.tokens import Tokens

ORDER = 7
MARGIN = 8.0  # by which a hypothesis may cost more than the best


class GraphoneModels(NamedTuple):
    backward: Automaton  # over graphones, from the last letter to the first
    forward: Automaton  # over graphones without stress
    first_graphone: Int64s  # [letters + 1]: each letter's graphones are consecutive
    unstressed: Int64s  # [graphones]: the word of `forward`
    primaries: Int32s  # [graphones]: how many of its phones carry primary stress
    primary_cost: Float64s  # [3]: of a word with none, one, or more of them


class Beam(NamedTuple):
    """Hypotheses by [letters consumed, rank], cheapest first."""

    cost: Float64s
    state: Int64s  # as are the rest
    graphone: Ints
    parent: Ints
    primaries: Ints
    scored_for: Ints  # [graphones]: the last hypothesis for which a longer context listed it


def estimate_models(graphones: Sequence[Graphone], text: Ints) -> GraphoneModels:
    """`text` numbers the sorted graphones after the markers, and has each word as a sentence."""
    skip = len(MARKERS)
    plain = [(letter, tuple(map(unstressed, phones))) for letter, phones in graphones]
    number = {graphone: index for index, graphone in enumerate(sorted(set(plain)), skip)}
    pooled = np.array([*range(skip), *map(number.get, plain)], np.int64)
    stresses = [sum(phone.endswith("1") for phone in phones) for _, phones in graphones]
    primaries = np.array([0] * skip + stresses, np.int32)
    by_word = np.add.reduceat(primaries[text], np.flatnonzero(text == SENTENCE_START))
    tally = np.bincount(np.minimum(by_word, 2), minlength=3) + 1
    _, first = np.unique([ord(letter) for letter, _ in graphones], return_index=True)
    mirrored = np.r_[SENTENCE_END, SENTENCE_START, 2 : len(pooled)][text[::-1]]
    return GraphoneModels(
        backward=_ngram(mirrored, len(pooled)),
        forward=_ngram(pooled[text], skip + len(number)),
        first_graphone=(np.append(first, len(graphones)) + skip),
        unstressed=pooled,
        primaries=primaries,
        primary_cost=-np.log(tally / tally.sum()),
    )


def _ngram(text: Ints, size: int) -> Automaton:
    stream = Spill()
    stream.append(text.astype(np.int32))
    words = [*MARKERS, *map(str, range(len(MARKERS), size))]
    tokens = Tokens(words, np.bincount(text, minlength=size), stream)
    estimation_log.disabled = True  # its note on sparse counts would seem to be about the word LM
    try:
        return estimate_lm(tokens, ORDER).automaton
    finally:
        estimation_log.disabled = False


def search(models: GraphoneModels, letters: Ints, starts: Ints, width: int) -> tuple[Ints, Floats]:
    """Candidates as graphones[width, letters] and costs[words, width], infinite where unused.

    A word that ends like the one before it shares that part of the search.
    """
    shape = (int(np.diff(starts).max()) + 1, width)
    state, graphone, parent, primaries = np.zeros((4, *shape), np.int64)
    scored_for = np.full(len(models.primaries), -1, np.int64)
    beam = Beam(np.full(shape, np.inf), state, graphone, parent, primaries, scored_for)
    beam.cost[0, 0], beam.state[0, 0] = 0, models.backward.start
    graphones = np.zeros((width, len(letters)), np.int32)
    costs = np.full((len(starts) - 1, width), np.inf)
    _search(models, beam, letters, starts, graphones, costs)
    return graphones, costs


@leaf_kernel
def _search(
    models: GraphoneModels, beam: Beam, letters: Ints, starts: Ints, graphones: Ints, costs: Floats
) -> None:
    for word in range(len(starts) - 1):
        start, length = starts[word], starts[word + 1] - starts[word]
        shared, most = 0, min(length, start - starts[max(word - 1, 0)])
        while shared < most and letters[start + length - 1 - shared] == letters[start - 1 - shared]:
            shared += 1
        for depth in range(shared, length):
            for rank in range(beam.cost.shape[1]):
                beam.cost[depth + 1, rank] = np.inf
            for rank in range(beam.cost.shape[1]):
                if beam.cost[depth, rank] > beam.cost[depth, 0] + MARGIN:
                    break
                serial = (start + depth) * beam.cost.shape[1] + rank
                _extend(models, beam, depth, rank, letters[start + length - 1 - depth], serial)
        for rank in range(beam.cost.shape[1]):
            if beam.cost[length, rank] > beam.cost[length, 0] + MARGIN:
                break
            costs[word, rank] = _finish(models, beam, length, rank, graphones, start)


@inline_kernel
def _finish(
    models: GraphoneModels, beam: Beam, length: int, rank: int, graphones: Ints, start: int
) -> Cost:
    """Write out a whole hypothesis, and add what the forward model and its stress cost."""
    cost = beam.cost[length, rank] + models.primary_cost[beam.primaries[length, rank]]
    cost += step(models.backward, beam.state[length, rank], models.unstressed[SENTENCE_END])[0]
    state, at = models.forward.start, rank
    for i in range(length):  # tracing back meets the letters in their written order
        graphones[rank, start + i] = graphone = beam.graphone[length - i, at]
        more, state = step(models.forward, state, models.unstressed[graphone])
        cost, at = cost + more, beam.parent[length - i, at]
    return cost + step(models.forward, state, models.unstressed[SENTENCE_END])[0]


@inline_kernel
def _extend(
    models: GraphoneModels, beam: Beam, depth: int, rank: int, letter: int, serial: int
) -> None:
    """Offer each graphone of a letter, backing off only while the beam might still take one."""
    lm, row = models.backward, depth + 1
    low, high = models.first_graphone[letter], models.first_graphone[letter + 1]
    state, base = beam.state[depth, rank], beam.cost[depth, rank]
    limit = min(beam.cost[row, -1], beam.cost[row, 0] + MARGIN)
    while state != NO_STATE and base < limit:
        end = lm.first_arc[state + 1]
        arc = first_at_least(lm.word, lm.first_arc[state], end, low)
        while arc < end and lm.word[arc] < high:
            graphone, cost = lm.word[arc], base + lm.cost[arc]
            if cost < limit and beam.scored_for[graphone] != serial:
                at = _make_room(beam, row, cost)
                primaries = min(beam.primaries[depth, rank] + models.primaries[graphone], 2)
                beam.cost[row, at], beam.state[row, at] = cost, lm.next_state[arc]
                beam.graphone[row, at], beam.parent[row, at] = graphone, rank
                beam.primaries[row, at] = primaries
                limit = min(beam.cost[row, -1], beam.cost[row, 0] + MARGIN)
            beam.scored_for[graphone] = serial
            arc += 1
        base += lm.backoff_cost[state]
        state = lm.backoff_state[state]


@inline_kernel
def _make_room(beam: Beam, row: int, cost: float) -> int:
    at = beam.cost.shape[1] - 1
    while at and beam.cost[row, at - 1] > cost:
        beam.cost[row, at] = beam.cost[row, at - 1]
        beam.state[row, at] = beam.state[row, at - 1]
        beam.graphone[row, at] = beam.graphone[row, at - 1]
        beam.parent[row, at] = beam.parent[row, at - 1]
        beam.primaries[row, at] = beam.primaries[row, at - 1]
        at -= 1
    return at
