"""What lattice readers share: from a file's nodes and links to a valid graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints, Seconds, StrPath
from asr.lattice.graph import Weights, WordGraph, build_graph, node_depths

NON_WORDS = frozenset(
    {"!NULL", "!ENTER", "!EXIT", "!SENT_START", "!SENT_END", "!SIL", "<s>", "</s>"}
    | {"<eps>", "<sil>", "<SIL>"}
)
_MOST_FRAMES = 10_000_000  # 27 hours


class Lattice(NamedTuple):
    """A graph as a file holds it."""

    utterance: str  # empty if the file names none
    graph: WordGraph
    weights: Weights


def assemble(
    path: StrPath,
    words: Sequence[str],
    time: Floats,
    source: Ints,
    target: Ints,
    word: Ints,
    *,
    first: int | None,
    last: int | None,
    frame_step: Seconds,
    **columns: Floats,
) -> WordGraph:
    """Build the graph, or say what is wrong with the file. Links of probability 0 are dropped.

    `first` and `last` default to the one node with no link in and the one with no link out. If
    there are no times, each link on the longest path takes one frame.
    """
    source, target = source.astype(np.int32), target.astype(np.int32)
    try:
        if not ((time >= 0) & (time <= _MOST_FRAMES)).all():
            raise InputError(f"times must lie between 0 and {_MOST_FRAMES:,} frames")
        if first is None or last is None or not time.any():
            has_in, has_out = (np.bincount(x, minlength=len(time)) > 0 for x in (target, source))
            if not time.any() or (source >= target).any():
                depth = node_depths(len(time), source, target)  # also finds cycles
                time = time if time.any() else depth
            if first is None:
                first = _only(np.flatnonzero(has_out & ~has_in), "start")
            if last is None:
                last = _only(np.flatnonzero(has_in & ~has_out), "end")
        possible = np.logical_and.reduce([np.abs(x) < 1e9 for x in columns.values()])
        graph = build_graph(
            words,
            np.rint(time),
            source[possible],
            target[possible],
            word[possible],
            first=first,
            last=last,
            frame_step=frame_step,
            **{name: values[possible] for name, values in columns.items()},
        )
        if graph is None:
            raise InputError("the lattice is disconnected: no path leads from its start to its end")
    except InputError as error:
        raise InputError(str(error), path) from None
    return graph


def _only(nodes: Ints, role: str) -> int:
    if len(nodes) != 1:
        raise InputError(f"the lattice is disconnected: {len(nodes)} nodes could be its {role}")
    return int(nodes[0])
