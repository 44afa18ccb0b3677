"""Kaldi's topologies, transitions and tree as one `Tying`, with the same numbers of tied states."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import (
    BEGINS_WORD,
    ENDS_WORD,
    NOISE_PHONE,
    SILENCE_PHONE,
    Contexts,
    PhoneSet,
    Topology,
)
from asr.acoustic.questions import LEFT, RIGHT
from asr.acoustic.tying import LEAF, Transitions, Tying
from asr.base.errors import InputError
from asr.base.ragged import spread
from asr.base.types import Floats, Int32s, Ints, StrPath
from asr.foreign.kaldi_model import Hmm, KaldiModel
from asr.foreign.kaldi_tree import Node, as_tying
from asr.foreign.phones import Inventory
from asr.foreign.source import unsupported

# Kaldi scales acoustic scores and self-loops by 0.1, but not the choice among a state's other arcs.
_CHOICE_WEIGHT = 10
_NEVER = 1e-30


class _Rows(NamedTuple):
    """A row for each of Kaldi's transition states."""

    phone: Ints  # Kaldi's number
    place: Ints
    state: Ints
    stay: Floats  # the probability of the self-loop, or 0
    onward: Floats  # [rows, places + 1]: of each other arc, given no self-loop; the exit is last
    weight: Floats  # its share in averages


def convert_hmms(
    model: KaldiModel, tree: Node, inventory: Inventory, occupancy: Floats, path: StrPath
) -> tuple[Tying, Floats]:
    """Also returns each tied state's mean probability of a self-loop."""
    hmms = [model.hmms[number] for number in inventory.numbers.tolist()]
    rows = _rows(model, max(map(len, hmms)), occupancy)
    topologies = (_topology(hmm, rows, n) for hmm, n in zip(hmms, inventory.numbers, strict=True))
    phones = PhoneSet(inventory.names, tuple(topologies), inventory.positional)
    tying = as_tying(tree, phones, inventory.numbers, path)
    tying = replace(
        tying,
        phones=replace(phones, neighbours=_neighbours(tying)),
        owner=_owners(phones, hmms, inventory.numbers, rows, len(occupancy)),
        transitions=_transitions(phones, inventory.numbers, rows),
    )
    _check(tying, path)
    weight = rows.weight * (rows.stay > 0)
    stays, total = (
        np.bincount(rows.state, x, len(occupancy)) for x in (weight * rows.stay, weight)
    )
    return tying, np.clip(stays / np.maximum(total, _NEVER), _NEVER, 0.999).astype(np.float32)


def _rows(model: KaldiModel, places: int, occupancy: Floats) -> _Rows:
    phone, place, state = model.triples.T
    arcs = [model.hmms[p][i].arcs for p, i in model.triples[:, :2].tolist()]
    row = np.repeat(np.arange(len(arcs)), [len(each) for each in arcs])
    target, initial = np.array([arc for each in arcs for arc in each]).T
    size = np.array([len(model.hmms[p]) for p in phone.tolist()])[row]
    table = np.zeros((len(arcs), max(places, size.max()) + 1))
    probability = np.exp(model.log_probabilities.astype(float)).clip(_NEVER, 1)
    table[row, np.where(target == size, -1, target).astype(int)] = probability
    stay = table[np.arange(len(arcs)), place].clip(max=0.999)
    table[np.arange(len(arcs)), place] = 0
    onward = (table / table.sum(axis=1, keepdims=True))[:, [*range(places), -1]]
    is_trained = np.bincount(row, abs(probability - initial) > 1e-5) > 0
    share = np.where(is_trained, 1, 1e-3)
    weight = share / np.bincount(state, share)[state] * (occupancy[state] + 1)
    return _Rows(phone, place, state, stay, onward, weight)


def _topology(hmm: Hmm, rows: _Rows, number: int) -> Topology:
    """With the phone's mean transitions, which serve once training has grown a new tree."""
    leave, own = [], np.flatnonzero(rows.phone == number)
    for place in range(len(hmm)):
        chosen = own[rows.place[own] == place]
        mean = rows.weight[chosen] @ rows.onward[chosen] / (rows.weight[chosen].sum() or 1)
        weighted = np.where(mean > 0, (mean**_CHOICE_WEIGHT).clip(_NEVER, 1), 0)
        leave.append((*weighted[: len(hmm)].tolist(), float(weighted[-1])))
    no_loop = (place for place, state in enumerate(hmm) if place not in dict(state.arcs))
    return Topology(tuple(state.emission for state in hmm), tuple(leave), tuple(no_loop))


def _ours(numbers: Ints, rows: _Rows) -> tuple[Ints, Ints]:
    """Pairs of a phone of ours and a row. Several of our phones may stand for one of Kaldi's."""
    order = np.argsort(rows.phone, kind="stable")
    first, end = (np.searchsorted(rows.phone[order], numbers, side) for side in ("left", "right"))
    phone, place = spread(first, end - first)
    return phone, order[place]


def _transitions(phones: PhoneSet, numbers: Ints, rows: _Rows) -> Transitions:
    with np.errstate(divide="ignore"):
        cost = -_CHOICE_WEIGHT * np.log(rows.onward) - np.log1p(-rows.stay)[:, None]
        phone, row = _ours(numbers, rows)
        cost = cost[row]
        cost[np.arange(len(row)), rows.place[row]] = -np.log(rows.stay[row])
    keys = Transitions.key(phones, rows.state[row], phone, rows.place[row])
    keys, first = np.unique(keys, return_index=True)
    return Transitions(keys, cost[first].clip(min=0).astype(np.float32))


def _owners(phones: PhoneSet, hmms: list[Hmm], numbers: Ints, rows: _Rows, states: int) -> Int32s:
    """Other phones with the topology of silence, such as laughter, count as noise."""
    base = phones.base.copy()
    if Counter(hmms).most_common(1)[0][0] != hmms[SILENCE_PHONE]:
        base[[hmm == hmms[SILENCE_PHONE] for hmm in hmms]] = NOISE_PHONE
        base[numbers == numbers[SILENCE_PHONE]] = SILENCE_PHONE
    phone, row = _ours(numbers, rows)
    keys, key = np.unique(rows.state[row] * len(base) + base[phone], return_inverse=True)
    owner = np.full(states, NOISE_PHONE, np.int32)
    state, candidate = np.divmod(keys[np.argsort(np.bincount(key, rows.weight[row]))], len(base))
    owner[state] = candidate  # the last, which is the heaviest, stays
    owner[rows.state[rows.phone == numbers[SILENCE_PHONE]]] = SILENCE_PHONE
    return owner


def _neighbours(tying: Tying) -> tuple[int, ...]:
    """Across a word boundary, the phones of a base that no question tells apart are one."""
    phones = tying.phones
    every = np.arange(len(phones.names), dtype=np.int32)
    plain = np.array([phones.index[name] for name in phones.names], np.int32)
    # Only a word of one phone is not already told by its side of the boundary.
    seen = np.where(every - plain == BEGINS_WORD + ENDS_WORD, every, plain)
    as_left = tying.members[tying.subject == LEFT][:, phones.placed(seen, ENDS_WORD)]
    as_right = tying.members[tying.subject == RIGHT][:, phones.placed(seen, BEGINS_WORD)]
    first: dict[tuple[int, bytes], int] = {}
    return tuple(
        first.setdefault((base, answers.tobytes()), phone)
        for phone, base, answers in zip(
            seen.tolist(), phones.base.tolist(), np.vstack([as_left, as_right]).T, strict=True
        )
    )


def _check(tying: Tying, path: StrPath) -> None:
    phones, leaves = tying.phones, tying.child[tying.subject == LEAF]
    every = np.arange(len(phones.names), dtype=np.int32)
    pause, inside = np.full_like(every, SILENCE_PHONE), np.zeros_like(every)
    states = tying(Contexts(pause, every, pause, inside))
    keys = Transitions.key(phones, states, every[:, None], np.arange(states.shape[1]))
    assert tying.transitions is not None
    is_known = np.isin(keys, tying.transitions.keys)[phones.tables.emission >= 0]
    if not (is_known.all() and 0 <= leaves.min() <= leaves.max() < tying.states):
        raise InputError("does not belong to this final.mdl", path)
    for contexts in Contexts(every, pause, pause, inside), Contexts(pause, pause, every, inside):
        if (tying(contexts) != states[SILENCE_PHONE]).any():
            raise unsupported("a tree in which silence depends on its neighbours", path)
