"""State tying: a decision tree from an HMM state in context to a tied state."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import (
    BEGINS_WORD,
    ENDS_WORD,
    POSITIONS,
    SILENCE_PHONE,
    Contexts,
    PhoneSet,
)
from asr.base.kernel import leaf_kernel
from asr.base.types import Bools, Float32s, Int32s, Int64s, Ints

LEAF = -1


class Transitions(NamedTuple):
    """An imported model's transitions, which depend on the phone as well as on the tied state."""

    keys: Int64s  # [rows], ascending
    cost: Float32s  # [rows, HMM states + 1]: to each state, itself included, and to the exit

    @staticmethod
    def key(phones: PhoneSet, state: Ints, phone: Ints, place: Ints) -> Int64s:
        """One number for a tied state at one place in one phone's HMM."""
        count, places = phones.tables.emission.shape
        return (state.astype(np.int64) * count + phone) * places + place


@dataclass(frozen=True, eq=False)
class Tying:
    """Calling it on phones in context gives their tied states."""

    phones: PhoneSet
    cross_word: bool
    root: Int32s  # [phones, emissions]: shared by the phones of one base; -1 if there is none
    subject: Int32s  # [nodes]: which column of Contexts the node asks about, or LEAF
    members: Bools  # [nodes, values]: the values that answer yes
    child: Int32s  # [nodes]: the node for no, followed by that for yes; a leaf's tied state
    # Only imported trees have these, since in them several phones may share a tied state.
    owner: Int32s | None = None  # [tied states]: the base phone that uses each most
    transitions: Transitions | None = None

    @cached_property
    def state_phone(self) -> Ints:
        """The base phone of each tied state."""
        if self.owner is not None:
            return self.owner
        phone = np.zeros(len(self.child), np.int32)
        owner, emission = np.nonzero(self.root >= 0)
        phone[self.root[owner, emission]] = self.phones.base[owner]
        for node in np.flatnonzero(self.subject != LEAF):
            phone[self.child[node] : self.child[node] + 2] = phone[node]
        leaves = np.flatnonzero(self.subject == LEAF)
        return phone[leaves[np.unique(self.child[leaves], return_index=True)[1]]]

    @cached_property
    def states(self) -> int:
        if self.owner is not None:
            return len(self.owner)
        return int(self.child[self.subject == LEAF].max()) + 1

    def __call__(self, contexts: Contexts) -> Int32s:
        """The tied state of each HMM state: int32[contexts, states], -1 beyond a phone's size."""
        states = self._roots[contexts.phone]
        if self.phones.positional:
            contexts = _with_placed_neighbours(contexts, self.phones)
        values = np.stack(contexts if self.cross_word else within_word(contexts), axis=1)
        _descend(self.subject, self.members, self.child, values.astype(np.int32), states)
        return states

    @cached_property
    def _roots(self) -> Int32s:
        """Of each phone's HMM states."""
        emission = self.phones.tables.emission
        return np.where(emission >= 0, np.take_along_axis(self.root, emission, axis=1), -1)


def _with_placed_neighbours(contexts: Contexts, phones: PhoneSet) -> Contexts:
    """The phone before a word ends its own word, and the one after it begins one."""
    begins, ends = contexts.position & BEGINS_WORD > 0, contexts.position & ENDS_WORD > 0
    return contexts._replace(
        left=phones.placed(contexts.left, begins * ENDS_WORD),
        right=phones.placed(contexts.right, ends * BEGINS_WORD),
    )


def within_word(contexts: Contexts) -> Contexts:
    """Hide what lies beyond a word boundary."""
    return contexts._replace(
        left=np.where(contexts.position & BEGINS_WORD, SILENCE_PHONE, contexts.left),
        right=np.where(contexts.position & ENDS_WORD, SILENCE_PHONE, contexts.right),
    )


def monophone_tying(phones: PhoneSet) -> Tying:
    """A tied state for each emission of each base phone, whatever the context."""
    emissions = np.zeros(len(phones.names), int)
    np.maximum.at(emissions, phones.base, phones.tables.emission.max(axis=1) + 1)
    used = np.arange(emissions.max()) < emissions[:, None]
    count = int(used.sum())
    root = np.full(used.shape, -1, np.int32)
    root[used] = np.arange(count)
    members = np.zeros((count, max(len(phones.names), POSITIONS)), bool)
    subject = np.full(count, LEAF, np.int32)
    return Tying(phones, True, root[phones.base], subject, members, np.arange(count, dtype="i4"))


@leaf_kernel
def _descend(subject: Ints, members: Bools, child: Ints, values: Ints, states: Ints) -> None:
    for row in range(len(states)):
        for column in range(states.shape[1]):
            node = states[row, column]
            if node >= 0:
                while subject[node] != LEAF:
                    node = child[node] + members[node, values[row, subject[node]]]
                states[row, column] = child[node]
