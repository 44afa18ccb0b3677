"""The phones of a model, their HMM topologies, and phones in context."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Float32s, Int32s, Ints
from asr.lexicon.lexicon import NOISE, SILENCE
from asr.lexicon.phones import unstressed

SILENCE_PHONE, NOISE_PHONE = 0, 1
BEGINS_WORD, ENDS_WORD = 1, 2  # the bits of a position
POSITIONS = 4
MOST_PHONES, MOST_HMM_STATES = 1000, 32


class Topology(NamedTuple):
    """An HMM that is entered at its first state. Self-loops are learned for each tied state."""

    emission: tuple[int, ...]  # which of the phone's mixtures each state uses
    leave: tuple[tuple[float, ...], ...]  # [from][to], given no self-loop; the last is the exit
    no_loop: tuple[int, ...] = ()  # states that last one frame, as some of MFA's do


def _chain(emission: tuple[int, ...], skip: float = 0.0) -> Topology:
    size = len(emission)
    table = np.eye(size, size + 1, 1) * (1 - skip) + np.eye(size, size + 1, 2) * skip
    return Topology(emission, tuple(map(tuple, (table / table.sum(1, keepdims=True)).tolist())))


TOPOLOGIES = {
    "single": _chain((0,)),
    "three-state": _chain((0, 1, 2)),
    "bakis": _chain((0, 0, 1, 1, 2, 2), skip=0.5),  # the thesis's: three segments of two states
    "mesh": Topology(  # Kaldi's for silence: the middle states follow each other in any order
        (0, 1, 2, 3, 4),
        (
            (0, 1 / 3, 1 / 3, 1 / 3, 0, 0),
            (0, 0, 1 / 3, 1 / 3, 1 / 3, 0),
            (0, 1 / 3, 0, 1 / 3, 1 / 3, 0),
            (0, 1 / 3, 1 / 3, 0, 1 / 3, 0),
            (0, 0, 0, 0, 0, 1),
        ),
    ),
}


class Contexts(NamedTuple):
    """Phones with their neighbours and their place in the word: int32 arrays of one length."""

    left: Ints
    phone: Ints
    right: Ints
    position: Ints

    def take(self, chosen: Ints) -> "Contexts":
        return Contexts(*(column[chosen] for column in self))

    def keys(self) -> Ints:
        """One number for each distinct context."""
        return np.ravel_multi_index(self, (MOST_PHONES, MOST_PHONES, MOST_PHONES, POSITIONS))

    @classmethod
    def from_keys(cls, keys: Ints) -> "Contexts":
        columns = np.unravel_index(keys, (MOST_PHONES, MOST_PHONES, MOST_PHONES, POSITIONS))
        return cls(*(column.astype(np.int32) for column in columns))


class TopologyTables(NamedTuple):
    """Topologies by phone, padded to the most states, for kernels and array code."""

    size: Int32s  # [phones]
    emission: Int32s  # [phones, states]; -1 beyond the size
    cost: Float32s  # [phones, states, states + 1]; the last column is the exit
    loops: Bools  # [phones, states]: whether a state may last more than one frame


@dataclass(frozen=True, eq=False)
class PhoneSet:
    """The phones by number. A phone's base is its name without a stress or tone digit.

    Kaldi's trees can ask where in its word a neighbour stands. So in a `positional` set each name
    but the first two has four numbers in a row, one for each position.
    """

    names: tuple[str, ...]  # SILENCE, NOISE, then every other phone and its base
    topologies: tuple[Topology, ...]
    positional: bool = False
    neighbours: tuple[int, ...] | None = None  # an imported model's `across`

    @classmethod
    def of(cls, phones: Iterable[str], speech: Topology, silence: Topology) -> "PhoneSet":
        names = {name for phone in phones for name in (phone, unstressed(phone))}
        spoken = sorted(names - {SILENCE, NOISE})
        if len(spoken) + 2 > MOST_PHONES:
            raise InputError(f"the lexicon has {len(spoken)} phones; the limit is {MOST_PHONES}")
        return cls((SILENCE, NOISE, *spoken), (silence, silence, *[speech] * len(spoken)))

    @cached_property
    def index(self) -> dict[str, int]:
        """The first number of each name."""
        return {name: self.names.index(name) for name in dict.fromkeys(self.names)}

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """A distinct name for each number: in a positional set, with Kaldi's suffix."""
        suffixes = ("", "", *("_I", "_B", "_E", "_S") * MOST_PHONES)
        return tuple(map(str.__add__, self.names, suffixes)) if self.positional else self.names

    @cached_property
    def base(self) -> Ints:
        return np.array([self.index[unstressed(name)] for name in self.names], np.int32)

    @cached_property
    def across(self) -> Ints:
        """The phone that stands for each one as a neighbour across a word boundary.

        Our own models see only the base there, which keeps networks small.
        """
        return self.base if self.neighbours is None else np.array(self.neighbours, np.int32)

    def placed(self, phone: Ints, position: Ints | int) -> Int32s:
        """The numbers that phones have at these positions. Those placed already stay."""
        if not self.positional:
            return phone.astype(np.int32, copy=False)
        is_plain = (phone > NOISE_PHONE) & ((phone - NOISE_PHONE - 1) % POSITIONS == 0)
        return (phone + is_plain * position).astype(np.int32)

    @cached_property
    def tables(self) -> TopologyTables:
        sizes = np.array([len(topology.emission) for topology in self.topologies], np.int32)
        emission = np.full((len(sizes), sizes.max()), -1, np.int32)
        leave = np.zeros((*emission.shape, sizes.max() + 1), np.float32)
        loops = np.ones(emission.shape, bool)
        for phone, (size, topology) in enumerate(zip(sizes, self.topologies, strict=True)):
            emission[phone, :size] = topology.emission
            leave[phone][:size, [*range(size), -1]] = topology.leave
            loops[phone, list(topology.no_loop)] = False
        with np.errstate(divide="ignore"):
            return TopologyTables(sizes, emission, -np.log(leave), loops)
