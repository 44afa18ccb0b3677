"""Reading Kaldi's decision tree, and laying it out as a `Tying` holds one."""

from collections.abc import Container
from typing import NamedTuple, TypeAlias

import numpy as np

from asr.acoustic.phones import MOST_PHONES, POSITIONS, PhoneSet
from asr.acoustic.questions import CENTRE, LEFT, RIGHT
from asr.acoustic.tying import LEAF, Tying
from asr.base.errors import InputError
from asr.base.kaldi_objects import KaldiReader
from asr.base.types import Ints, StrPath
from asr.foreign.source import unsupported

MAX_NODES, MAX_DEPTH = 200_000, 300
_EMISSION = -1  # the subject of a question about the pdf class


class Question(NamedTuple):
    subject: int
    values: Container[int]
    yes: "Node"
    no: "Node"


Node: TypeAlias = Question | int | None  # an integer is a tied state, and None has no answer


def read_kaldi_tree(reader: KaldiReader) -> Node:
    reader.expect("ContextDependency")
    width, centre = reader.integer(), reader.integer()
    if centre > 1 or width - centre > 2:
        raise unsupported(f"a context of {width} phones, wider than a triphone,", reader.path)
    subjects = {centre - 1: LEFT, centre: CENTRE, centre + 1: RIGHT, -1: _EMISSION}
    nodes = 0

    def node(depth: int) -> Node:
        nonlocal nodes
        if (nodes := nodes + 1) > MAX_NODES or depth > MAX_DEPTH:
            raise reader.error(f"passes the limit of {MAX_NODES:,} nodes or {MAX_DEPTH} levels")
        if (kind := reader.expect("CE", "SE", "TE", "NULL")) in ("CE", "NULL"):
            return reader.integer() if kind == "CE" else None
        if (subject := subjects.get(reader.integer())) is None:
            raise reader.error("asks about an unknown part of the context")
        if kind == "SE":
            values = frozenset(reader.integers()[: MOST_PHONES + 1].tolist())
            reader.expect("{")
            found: Node = Question(subject, values, node(depth + 1), node(depth + 1))
        else:
            count = reader.integer()
            reader.expect("(")
            found = _table(subject, [node(depth + 1) for _ in range(count)], 0)
        reader.expect("}" if kind == "SE" else ")")
        return found

    reader.expect("ToPdf")
    tree = node(0)
    reader.expect("EndContextDependency")
    return tree


def _table(subject: int, answers: list[Node], first: int) -> Node:
    """Questions that lead the values from `first` on to these answers."""
    if len(answers) < 2:
        return answers[0] if answers else None
    half = len(answers) // 2
    yes, no = _table(subject, answers[:half], first), _table(subject, answers[half:], first + half)
    if yes is None or no is None:
        return no if yes is None else yes
    return Question(subject, range(first + half), yes, no)


def as_tying(tree: Node, phones: PhoneSet, numbers: Ints, path: StrPath) -> Tying:
    """`numbers` are Kaldi's for our phones. Each emission gets its own copy of a shared subtree."""
    kaldi_numbers, emissions = numbers.tolist(), phones.tables.emission
    root = np.full((len(numbers), emissions.max() + 1), -1, np.int32)
    nodes: list[tuple[Node, int]] = []
    placed: dict[tuple[int, int], int] = {}
    for phone, number in enumerate(kaldi_numbers):
        for emission in set(phones.topologies[phone].emission):
            node = _descend(tree, {CENTRE: number, _EMISSION: emission})
            root[phone, emission] = placed.setdefault((id(node), emission), len(nodes))
            nodes += [(node, emission)] * (len(placed) > len(nodes))
    subject, child, asked = [], [], {}
    for place, (node, emission) in enumerate(nodes):  # the list grows, breadth first
        node = _descend(node, {_EMISSION: emission})
        if node is None or len(nodes) > MAX_NODES:
            problem = "has no state for some phones" if node is None else "is too large"
            raise InputError(problem, path)
        subject.append(node.subject if isinstance(node, Question) else LEAF)
        child.append(len(nodes) if isinstance(node, Question) else node)
        if isinstance(node, Question):
            asked[place] = node.values
            nodes += (node.no, emission), (node.yes, emission)
    members = np.zeros((len(nodes), max(len(numbers), POSITIONS)), bool)
    rows = {each: [number in each for number in kaldi_numbers] for each in set(asked.values())}
    for place, values in asked.items():
        members[place, : len(numbers)] = rows[values]
    return Tying(phones, True, root, np.array(subject, "i4"), members, np.array(child, "i4"))


def _descend(node: Node, known: dict[int, int]) -> Node:
    """The first node whose question `known` does not answer."""
    while isinstance(node, Question) and node.subject in known:
        node = node.yes if known[node.subject] in node.values else node.no
    return node
