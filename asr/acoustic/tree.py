"""Growing a tying tree: by likelihood (CART), or by counts as LIMSI chose its contexts."""

import heapq
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from asr.acoustic.phones import NOISE_PHONE, Contexts, PhoneSet
from asr.acoustic.questions import LEFT, RIGHT, Questions
from asr.acoustic.statistics import Frames, Moments, class_moments
from asr.acoustic.tying import LEAF, Tying, monophone_tying
from asr.acoustic.vectors import add_scaled
from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.ragged import sum_by
from asr.base.types import Bools, Float32s, Float64s, Floats, Ints

_EMISSIONS = 64


@dataclass(frozen=True, eq=False)
class ContextMoments:
    """Moments of each emission of each phone in each context that was seen."""

    keys: Ints  # ascending
    sums: Float32s  # as they are the largest thing in training
    entries: Floats  # how often each was entered

    @classmethod
    def of(
        cls, contexts: Contexts, emission: Ints, lengths: Ints, features: Floats, weight: Floats
    ) -> "ContextMoments":
        """The moments of consecutive runs of frames, each with a context, emission and length."""
        keys, run_class = np.unique(contexts.keys() * _EMISSIONS + emission, return_inverse=True)
        frames = Frames(features, np.repeat(run_class.astype(np.int32), lengths), weight)
        entries = sum_by(run_class, weight[np.cumsum(lengths) - 1], len(keys))
        return cls(keys, class_moments(frames, len(keys)).sums.astype(np.float32), entries)

    def __add__(self, other: "ContextMoments") -> "ContextMoments":
        keys = np.union1d(self.keys, other.keys)
        sums, entries = np.zeros((len(keys), self.sums.shape[1]), "f4"), np.zeros(len(keys))
        mine, theirs = np.searchsorted(keys, self.keys), np.searchsorted(keys, other.keys)
        sums[mine], entries[mine] = self.sums, self.entries
        sums[theirs] += other.sums
        entries[theirs] += other.entries
        return ContextMoments(keys, sums, entries)

    @property
    def contexts(self) -> Contexts:
        return Contexts.from_keys(self.keys // _EMISSIONS)

    @property
    def emission(self) -> Ints:
        return self.keys % _EMISSIONS

    def by_phone(self, phones: PhoneSet) -> Float64s:
        """The sums for the start, middle and end of each base phone: [phones, 3, sums]."""
        phone = self.contexts.phone
        emissions = phones.tables.emission.max(axis=1)[phone] + 1
        third = (2 * self.emission + 1) * 3 // (2 * emissions)
        sums = np.zeros((len(phones.names), 3, self.sums.shape[1]))
        np.add.at(sums, (phones.base[phone], third), self.sums)
        return sums


class _Forest:
    """A tree under construction. Each leaf holds the rows of the moments that reach it."""

    def __init__(self, phones: PhoneSet, moments: ContextMoments) -> None:
        self.start = monophone_tying(phones)
        contexts = moments.contexts
        self.values = np.stack(contexts, axis=1)
        root = self.start.root[contexts.phone, moments.emission]
        self.rows = [np.flatnonzero(root == node) for node in range(self.start.states)]
        self.splits: dict[int, tuple[int, Bools, int]] = {}
        self.speech_roots = np.flatnonzero(self.start.state_phone > NOISE_PHONE).tolist()

    def split(self, node: int, subject: int, members: Bools) -> tuple[int, int]:
        rows, no = self.rows[node], len(self.rows)
        answer = members[self.values[rows, subject]]
        self.rows += [rows[~answer], rows[answer]]
        self.splits[node] = subject, members, no
        return no, no + 1

    def finish(self, cross_word: bool, shared: Mapping[int, Hashable]) -> Tying:
        """Number the leaves. Those that `shared` maps to one value become one tied state."""
        subject = np.full(len(self.rows), LEAF, np.int32)
        members = np.zeros((len(subject), self.start.members.shape[1]), bool)
        child = np.zeros_like(subject)
        for node, question in self.splits.items():
            subject[node], members[node], child[node] = question
        pending = list(range(self.start.states))[::-1]
        states: dict[Hashable, int] = {}
        while pending:  # depth first, so that like states are neighbours in memory
            node = pending.pop()
            if subject[node] == LEAF:
                child[node] = states.setdefault(shared.get(node, node), len(states))
            else:
                pending += child[node] + 1, child[node]
        return Tying(self.start.phones, cross_word, self.start.root, subject, members, child)


def grow_by_likelihood(
    phones: PhoneSet,
    moments: ContextMoments,
    questions: Questions,
    states: int,
    fewest_frames: float,
    cross_word: bool,
) -> Tying:
    """A tying with up to `states` tied states, each with `fewest_frames` or more.

    It keeps making the split that most raises the likelihood, with one Gaussian in each leaf.
    Silence and noise are never split, and a root may have fewer frames.
    """
    forest = _Forest(phones, moments)
    floor = 0.01 * Moments(moments.sums.sum(axis=0, dtype=float)).mean_and_variance()[1] + 1e-10
    by_value = np.zeros((4, questions.members.shape[1], moments.sums.shape[1]))
    sides = np.zeros((2, moments.sums.shape[1]))
    candidates: list[tuple[float, int, int]] = []

    def consider(node: int) -> None:
        by_value.fill(0)
        _sum_by_value(moments.sums, forest.values, forest.rows[node], by_value)
        gain, question = _best_question(by_value, questions, floor, float(fewest_frames), sides)
        if gain > 0:
            heapq.heappush(candidates, (-gain, node, question))

    for root in forest.speech_roots:
        consider(root)
    while candidates and forest.start.states + len(forest.splits) < states:
        _, node, question = heapq.heappop(candidates)
        for child in forest.split(node, questions.subject[question], questions.members[question]):
            consider(child)
    return forest.finish(cross_word, {})


def grow_by_count(
    phones: PhoneSet, moments: ContextMoments, fewest: float, cross_word: bool
) -> Tying:
    """A tying in which each triphone that was seen `fewest` times has states of its own.

    The others back off to their right context, their left context or none.
    """
    forest = _Forest(phones, moments)
    base = np.resize(phones.base, forest.start.members.shape[1])
    model_of: dict[int, tuple[int, int, int]] = {}

    def branch(node: int, subject: int, chosen: Bools) -> Iterator[tuple[int, int]]:
        """Yield a node for each chosen base phone, then one, marked -1, for all the others."""
        for phone in np.flatnonzero(chosen).tolist():
            node, yes = forest.split(node, subject, base == phone)
            yield phone, yes
        yield -1, node

    for root in forest.speech_roots:
        rows = forest.rows[root]
        count = np.zeros((len(base) + 1, len(base) + 1))  # the last row and column stand for -1
        pairs = base[forest.values[rows, LEFT]], base[forest.values[rows, RIGHT]]
        np.add.at(count, pairs, moments.entries[rows])
        triphones = count >= fewest
        count[triphones] = 0
        rights = count.sum(axis=0) >= fewest
        count[:, rights] = 0
        lefts = count.sum(axis=1) >= fewest
        for right, node in branch(root, RIGHT, rights | triphones.any(axis=0)):
            for left, leaf in branch(node, LEFT, triphones[:, right] | (lefts & ~rights[right])):
                if triphones[left, right]:
                    model_of[leaf] = root, left, right
                else:
                    model_of[leaf] = (root, -1, right) if rights[right] else (root, left, -1)
    return forest.finish(cross_word, model_of)


@leaf_kernel
def _sum_by_value(sums: Floats, values: Ints, rows: Ints, by_value: Floats) -> None:
    for row in rows:
        for subject in range(len(by_value)):
            add_scaled(by_value[subject, values[row, subject]], 1.0, sums[row])


@inline_kernel
def _cost(sums: Floats, floor: Floats) -> float:
    """Twice the negated log likelihood of the frames under their own Gaussian, less a constant."""
    size, inverse, volume = len(floor), 1 / sums[-1], 1.0
    for d in range(size):
        variance = (sums[size + d] - sums[d] * sums[d] * inverse) * inverse
        volume *= max(variance / floor[d], 1.0)
    return sums[-1] * np.log(volume)


@leaf_kernel
def _best_question(
    by_value: Floats, questions: Questions, floor: Floats, fewest: float, sides: Floats
) -> tuple[float, int]:
    total, yes = sides[0], sides[1]
    for i in range(len(total)):
        total[i] = 0
    for part in by_value[0]:
        add_scaled(total, 1.0, part)
    best, choice, whole = 0.0, -1, _cost(total, floor)
    for question in range(len(questions.subject)):
        parts, members = by_value[questions.subject[question]], questions.members[question]
        count = 0.0
        for value in range(len(members)):
            count += parts[value, -1] * members[value]
        if min(count, total[-1] - count) < fewest:
            continue
        for i in range(len(yes)):
            yes[i] = 0
        for value in range(len(members)):
            if members[value] and parts[value, -1]:
                add_scaled(yes, 1.0, parts[value])
        gain = whole - _cost(yes, floor)
        for i in range(len(yes)):
            yes[i] = total[i] - yes[i]
        gain -= _cost(yes, floor)
        if gain > best:
            best, choice = gain, question
    return best, choice
