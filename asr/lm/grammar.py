"""Regular grammars with probabilities, compiled to deterministic automata."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import fold
from asr.lm.automaton import MARKERS, NO_STATE, SENTENCE_END, UNKNOWN, Automaton, LanguageModel

MAX_STEPS = 3_000_000  # of building and determinising together: some seconds of work
_MAX_WEIGHINGS = 16  # states that differ only in probabilities; ambiguous loops make endless ones
_LEAST = 1e-30
# Of the likeliest next word's probability. The search would prune a word far below that unheard,
# as it would the one after forty optional words.
_LEAST_SHARE = 1e-3
_EMPTY = -1  # the label of an arc that takes no word


@dataclass(frozen=True)
class Choice:
    options: Sequence["Expansion"]
    weights: Sequence[float]


@dataclass(frozen=True)
class Repeat:
    """Its body, said once or more."""

    body: "Expansion"


@dataclass(frozen=True)
class Reference:
    rule: str


Expansion: TypeAlias = "str | Sequence[Expansion] | Choice | Repeat | Reference"
Weighted: TypeAlias = dict[int, float]  # nodes, and how likely each is


def phrase_lm(phrases: Iterable[Sequence[str]], repeat: bool = False) -> LanguageModel:
    """Accept one of the phrases, or with `repeat` a run of them. Repeats count as weight."""
    uses = Counter(tuple(x.split() if isinstance(x, str) else x) for x in phrases if x)
    choice = Choice(list(uses), list(uses.values()))
    return compile_grammar(Repeat(choice) if repeat else choice, {})


def compile_grammar(root: Expansion, rules: Mapping[str, Expansion]) -> LanguageModel:
    """An LM that accepts exactly what `root` does. Optional parts and repeats have chance ½."""
    network = _Network(rules)
    try:
        start = network.build(root, network.add([(SENTENCE_END, 1.0, network.add([]))]))
    except RecursionError:
        raise InputError("the grammar is nested too deeply") from None
    network.trim()
    if not network.arcs[start]:
        raise InputError("the grammar accepts no sentence")
    return LanguageModel(network.words, _determinize(network, start))


class _Network:
    """A nondeterministic automaton, built from the end backwards. Node 0 is its end."""

    def __init__(self, rules: Mapping[str, Expansion]) -> None:
        self.words = list(MARKERS)
        self.arcs: list[list[tuple[int, float, int]]] = []  # (word, probability, target) by node
        self._numbers = {word: number for number, word in enumerate(MARKERS)}
        self._rules = rules
        self._entries: dict[tuple[str, int], int] = {}  # by rule and the node that follows it
        self._open: set[str] = set()
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise InputError("the grammar is too large to expand; use an n-gram model instead")

    def add(self, arcs: list[tuple[int, float, int]]) -> int:
        self.spend(len(arcs))
        self.arcs.append(arcs)
        return len(self.arcs) - 1

    def build(self, expansion: Expansion, after: int) -> int:
        """The node from which `expansion` leads to `after`."""
        self.spend(1)
        match expansion:
            case str(word):
                number = self._numbers.setdefault(fold(word), len(self.words))
                if number == len(self.words):
                    self.words.append(unicodedata.normalize("NFC", word))
                return self.add([(number, 1.0, after)]) if number >= UNKNOWN else after
            case Choice(options, weights):
                total, entries = sum(weights), [self.build(option, after) for option in options]
                pairs = zip(weights, entries, strict=True)
                return self.add([(_EMPTY, w / total, entry) for w, entry in pairs if w > 0])
            case Repeat(body):
                fork = self.add([(_EMPTY, 0.5, after)])
                entry = self.build(body, fork)
                self.arcs[fork].append((_EMPTY, 0.5, entry))
                return entry
            case Reference(rule):
                return self._build_rule(rule, after)
            case _:
                for part in reversed(expansion):
                    after = self.build(part, after)
                return after

    def _build_rule(self, rule: str, after: int) -> int:
        """A rule that ends in itself meets the same `after` again, and so becomes a loop."""
        if (rule, after) not in self._entries:
            if rule in self._open:
                raise InputError(f"<{rule}> may refer to itself only at its end; use + or *")
            entry = self._entries[rule, after] = self.add([])
            self._open.add(rule)
            self.arcs[entry].append((_EMPTY, 1.0, self.build(self._rules[rule], after)))
            self._open.remove(rule)
        return self._entries[rule, after]

    def trim(self) -> None:
        """Drop the arcs that cannot reach the end."""
        sources = defaultdict(list)
        for node, arcs in enumerate(self.arcs):
            for _, _, target in arcs:
                sources[target].append(node)
        alive, waiting = {0}, [0]
        while waiting:
            fresh = set(sources[waiting.pop()]) - alive
            alive |= fresh
            waiting += fresh
        if len(alive) < len(self.arcs):
            self.arcs = [[arc for arc in arcs if arc[2] in alive] for arcs in self.arcs]

    def moves(self, nodes: Weighted) -> dict[int, Weighted]:
        """Where each word leads from `nodes`, past any empty arcs."""
        mass = defaultdict(float, nodes)
        moves: dict[int, Weighted] = defaultdict(dict)
        for node in self._closure(nodes):
            self.spend(len(self.arcs[node]))
            for word, probability, target in self.arcs[node]:
                reached = mass if word == _EMPTY else moves[word]
                reached[target] = reached.get(target, 0) + max(mass[node] * probability, _LEAST)
        return moves

    def _closure(self, nodes: Iterable[int]) -> list[int]:
        """The nodes that empty arcs reach, in topological order but for cycles."""
        finished, seen, stack = [], set(), [(node, False) for node in nodes]
        while stack:
            node, is_done = stack.pop()
            if is_done:
                finished.append(node)
            elif node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack += [(target, False) for word, _, target in self.arcs[node] if word == _EMPTY]
        return finished[::-1]


def _determinize(network: _Network, start: int) -> Automaton:
    """The subset construction, where a state also holds the probabilities of its nodes."""
    states: list[Weighted] = [{start: 1.0}]
    known: dict[frozenset[int], list[int]] = defaultdict(list, {frozenset([start]): [0]})

    def state_of(nodes: Weighted) -> int:
        alike = known[frozenset(nodes)]
        if alike and len(nodes) == 1:
            return alike[0]
        gaps = [max(abs(math.log(states[s][n] / nodes[n])) for n in nodes) for s in alike]
        if gaps and (min(gaps) < 1e-4 or len(alike) == _MAX_WEIGHINGS):
            return alike[gaps.index(min(gaps))]
        alike.append(len(states))
        states.append(nodes)
        return alike[-1]

    first_arc, words, costs, targets = [0], [], [], []
    for nodes in states:
        moves = network.moves(nodes)
        masses = {word: sum(reached.values()) for word, reached in moves.items()}
        floor = _LEAST_SHARE * max(masses.values(), default=0)
        total = sum(max(mass, floor) for mass in masses.values())
        for word, reached in sorted(moves.items()):
            mass = masses[word]
            words.append(word)
            costs.append(math.log(total / max(mass, floor)))
            targets.append(state_of({node: share / mass for node, share in reached.items()}))
        first_arc.append(len(words))
    return Automaton(
        first_arc=np.array(first_arc, np.int32),
        word=np.array(words, np.int32),
        cost=np.array(costs, np.float32),
        next_state=np.array(targets, np.int32),
        backoff_cost=np.zeros(len(states), np.float32),
        backoff_state=np.full(len(states), NO_STATE, np.int32),
        start=0,
    )
