"""What lattice readers share: from a file's nodes and links to a valid graph."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints, Seconds, StrPath
from asr.lattice.graph import Weights, WordGraph, build_graph, node_depths

_NON_WORD = re.compile(r"!(NULL|ENTER|EXIT|SENT_START|SENT_END|SIL)|</?s>|<eps>|<sil>|<SIL>")
# What other recognisers call silence, sentence ends and fillers, but may be words in our graphs.
_FOREIGN_NON_WORD = re.compile(
    r"(?i)[!<\[_]+(sil(ence)?|sp|pause|blank|sent(ence)?[-_](begin|start|end))[]>_]*"
    r"|(?-i:sil[BE]?|SIL|sp|SENT-(START|END))|-pau-|\+\+\w+\+\+|#0"
)
_MOST_FRAMES = 10_000_000  # 27 hours
_MOST_BACKWARDS = 0.035  # seconds by which a link may end before it starts


class Lattice(NamedTuple):
    """A word graph with the utterance id and the weights that its file gives."""

    utterance: str  # empty if the file names none
    graph: WordGraph
    weights: Weights


def is_word(label: str, is_ours: bool = False) -> bool:
    """Whether a label is a word, rather than silence, a sentence's end or nothing."""
    if not label or _NON_WORD.fullmatch(label):
        return False
    return is_ours or not _FOREIGN_NON_WORD.fullmatch(label)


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
    there are no times, each link on the longest path takes one frame. A node without a time
    (NaN), or with one slightly too early, takes the latest time of the nodes before it.
    """
    source, target = source.astype(np.int32), target.astype(np.int32)
    try:
        time = _in_order(time, source, target, _MOST_BACKWARDS / frame_step)
        if first is None or last is None:
            has_in, has_out = (np.bincount(x, minlength=len(time)) > 0 for x in (target, source))
            if first is None:
                first = _only(np.flatnonzero(has_out & ~has_in), "start")
            if last is None:
                last = _only(np.flatnonzero(has_in & ~has_out), "end")
        possible = np.logical_and.reduce([np.abs(x) < 1e9 for x in columns.values()])
        graph = build_graph(
            words,
            time,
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


def _in_order(stated: Floats, source: Ints, target: Ints, slack: float) -> Floats:
    """Whole frames that never fall along a link."""
    if ((stated < -slack) | (stated > _MOST_FRAMES)).any():
        raise InputError(f"times must lie between 0 and {_MOST_FRAMES:,} frames")
    time = np.rint(np.fmax(stated, 0))
    if time.any() and (source < target).all() and (time[source] <= time[target]).all():
        return time
    depth = node_depths(len(time), source, target)  # also finds cycles
    if not time.any():
        return depth.astype(float)
    if (time[source] > time[target]).any():
        order = np.argsort(depth[source])
        for here, there in zip(source[order].tolist(), target[order].tolist(), strict=True):
            time[there] = max(time[there], time[here])
        if (time > stated + max(slack, 0.5)).any():
            raise InputError("a link ends before it starts")
    return time


def _only(nodes: Ints, role: str) -> int:
    if len(nodes) != 1:
        raise InputError(f"the lattice is disconnected: {len(nodes)} nodes could be its {role}")
    return int(nodes[0])
