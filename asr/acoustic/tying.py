"""State tying: a decision tree from an HMM state in context to a tied state."""

from dataclasses import dataclass
from functools import cached_property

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
from asr.base.types import Bools, Ints

LEAF = -1


@dataclass(frozen=True, eq=False)
class Tying:
    phones: PhoneSet
    cross_word: bool
    root: Ints  # int32[phones, emissions]: shared by the phones of one base; -1 if there is none
    subject: Ints  # int32[nodes]: which column of Contexts the node asks about, or LEAF
    members: Bools  # [nodes, values]: the values that answer yes
    child: Ints  # int32[nodes]: the node for no, followed by that for yes; a leaf's tied state

    @cached_property
    def state_phone(self) -> Ints:
        """The base phone of each tied state."""
        phone = np.zeros(len(self.child), np.int32)
        owner, emission = np.nonzero(self.root >= 0)
        phone[self.root[owner, emission]] = self.phones.base[owner]
        for node in np.flatnonzero(self.subject != LEAF):
            phone[self.child[node] : self.child[node] + 2] = phone[node]
        leaves = np.flatnonzero(self.subject == LEAF)
        return phone[leaves[np.unique(self.child[leaves], return_index=True)[1]]]

    @property
    def states(self) -> int:
        return int(self.child[self.subject == LEAF].max()) + 1

    def __call__(self, contexts: Contexts) -> Ints:
        """The tied state of each HMM state: int32[contexts, states], -1 beyond a phone's size."""
        emission = self.phones.tables.emission
        roots = np.where(emission >= 0, np.take_along_axis(self.root, emission, axis=1), -1)
        states = roots[contexts.phone]
        values = np.stack(contexts if self.cross_word else within_word(contexts), axis=1)
        _descend(self.subject, self.members, self.child, values.astype(np.int32), states)
        return states


def within_word(contexts: Contexts) -> Contexts:
    """Hide what lies beyond a word boundary."""
    return contexts._replace(
        left=np.where(contexts.position & BEGINS_WORD, SILENCE_PHONE, contexts.left),
        right=np.where(contexts.position & ENDS_WORD, SILENCE_PHONE, contexts.right),
    )


def monophone_tying(phones: PhoneSet) -> Tying:
    emissions = phones.tables.emission.max(axis=1) + 1
    used = np.arange(emissions.max()) < emissions[:, None]
    used &= (phones.base == np.arange(len(phones.names)))[:, None]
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
