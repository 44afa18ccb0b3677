"""Kaldi's text lattices. They hold no times: an arc lasts a frame for each transition id."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.files import peek, read_lines, writing
from asr.base.spelling import as_field
from asr.base.types import Seconds, StrPath
from asr.lattice.export import EPSILON, write_symbols
from asr.lattice.foreign import NON_WORDS, Lattice, assemble
from asr.lattice.graph import NO_WORD, Weights, node_depths

_WEIGHTS = Weights(lm_weight=10.0)  # Kaldi's customary acoustic scale of 0.1
_END = -1  # the state that every final weight leads to


class _Arc(NamedTuple):
    source: int
    target: int
    word: str
    graph_cost: float
    acoustic: float
    frames: int


def read_kaldi(
    path: StrPath,
    symbols: StrPath | None = None,
    frame_step: Seconds = 0.01,
    skipped: list[tuple[str, str]] | None = None,
) -> Iterator[Lattice]:
    """Read an archive, plain or compact. Without `symbols` (words.txt) labels are taken as words.

    The whole graph cost goes to `language`. Given a list, bad entries go there instead of raising.
    """
    names = None if symbols is None else _read_symbols(symbols)
    for key, lines in _entries(path):
        try:
            arcs = [_arc(fields, names, path, number) for number, fields in lines]
            yield _lattice(key, arcs, f"{path} ({key})", frame_step)
        except InputError as error:
            if skipped is None:
                raise
            skipped.append((key, str(error)))


def write_kaldi(path: StrPath, lattices: Iterable[Lattice], symbols: StrPath) -> None:
    """Write compact lattices and their words.txt. Transition ids are all 1: they only mark time."""
    numbers = {EPSILON: 0}
    with writing(path) as file:
        for utterance, graph, _ in lattices:
            labels = [numbers.setdefault(as_field(word), len(numbers)) for word in graph.words]
            columns = (
                graph.source,
                graph.target,
                np.array([*labels, 0])[graph.word],
                graph.language + graph.pronunciation,
                graph.acoustic,
                graph.end - graph.start,
            )
            arcs = "".join(
                f"{source} {target} {label} {cost:.7g},{acoustic:.7g},{('1_' * frames)[:-1]}\n"
                for source, target, label, cost, acoustic, frames in zip(
                    *(column.tolist() for column in columns), strict=True
                )
            )
            file.write(f"{as_field(utterance)} \n{arcs}{len(graph.time) - 1}\n\n".encode())
    write_symbols(symbols, numbers)


def _read_symbols(path: StrPath) -> dict[str, str]:
    names = {}
    for number, line in read_lines(path):
        fields = line.split()
        if len(fields) != 2 or not fields[1].isdigit():
            raise InputError("expected a word and its number", path, number)
        names[fields[1]] = fields[0]
    return names


def _entries(path: StrPath) -> Iterator[tuple[str, list[tuple[int, list[str]]]]]:
    """An entry is a key and the lines up to a blank one."""
    if b"\0B" in peek(path, 1024):
        raise InputError("is binary; convert it with `lattice-copy ark:IN ark,t:OUT`", path)
    key, previous = None, -1
    lines: list[tuple[int, list[str]]] = []
    for number, line in read_lines(path):
        if number == previous + 1:
            lines.append((number, line.split()))
        elif len(line.split()) > 1:
            raise InputError("expected an utterance id alone on this line", path, number)
        else:
            if key is not None:
                yield key, lines
            key, lines = line, []
        previous = number
    if key is None:
        raise InputError("the file is empty", path)
    yield key, lines


def _arc(fields: list[str], names: dict[str, str] | None, path: StrPath, line: int) -> _Arc:
    try:
        has_weight = len(fields) in (2, 5) or (len(fields) == 4 and "," in fields[3])
        cost, acoustic, *ids = fields.pop().split(",") if has_weight else ("0", "0")
        frames = ids[0].count("_") + 1 if ids and ids[0] else 0
        if len(fields) == 4:
            frames = int(int(fields.pop(2)) != 0)
        source, target, label = fields if len(fields) > 1 else (fields[0], str(_END), "0")
        word = EPSILON if label == "0" else label if names is None else names[label]
        return _Arc(int(source), int(target), word, float(cost), float(acoustic), frames)
    except ValueError:
        raise InputError("expected a Kaldi lattice's arc or final state", path, line) from None
    except KeyError as error:
        raise InputError(f"the symbol table has no word {error.args[0]}", path, line) from None


def _lattice(key: str, arcs: list[_Arc], place: str, frame_step: Seconds) -> Lattice:
    finals = [arc for arc in arcs if arc.target == _END]
    if not finals:
        raise InputError("the lattice is empty or truncated: it has no final state", place)
    last = _END
    if len(arcs) > len(finals) == 1 and finals[0][3:] == (0, 0, 0):
        arcs.remove(finals[0])
        last = finals[0].source
    nodes: dict[int, int] = {}  # the start comes first
    ends = [nodes.setdefault(state, len(nodes)) for arc in arcs for state in arc[:2]]
    last = nodes.setdefault(last, len(nodes))
    source, target = np.array(ends, np.int32).reshape(-1, 2).T.copy()
    try:
        depth = node_depths(len(nodes), source, target)
    except InputError as error:
        raise InputError(str(error), place) from None
    time = [0] * len(nodes)
    for edge in np.argsort(depth[source]).tolist():
        here, there = ends[2 * edge : 2 * edge + 2]
        time[there] = max(time[there], time[here] + arcs[edge].frames)
    words: dict[str, int] = {}
    word = [
        NO_WORD if arc.word in NON_WORDS else words.setdefault(arc.word, len(words)) for arc in arcs
    ]
    language, acoustic = np.array([arc[3:5] for arc in arcs]).T
    graph = assemble(
        place,
        list(words),
        np.array(time),
        source,
        target,
        np.array(word),
        first=0,
        last=last,
        frame_step=frame_step,
        acoustic=acoustic,
        language=language,
    )
    return Lattice(key, graph, _WEIGHTS)
