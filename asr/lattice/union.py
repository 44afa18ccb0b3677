"""Joining several systems' graphs of one utterance, so that their posteriors are averaged."""

from collections.abc import Mapping, Sequence

import numpy as np

from asr.base.types import Floats, Ints, Seconds
from asr.lattice.graph import NO_WORD, Weights, WordGraph, build_graph
from asr.lattice.posteriors import Posteriors

UNION_WEIGHTS = Weights()  # under which a union's posteriors are the averaged ones

Respelling = Mapping[str, Sequence[str]]  # a word as any number of words


def union(
    systems: Sequence[Posteriors], shares: Sequence[float], respellings: Sequence[Respelling]
) -> WordGraph:
    """The graphs side by side, with each path's probability multiplied by its system's share.

    This is the system combination of Xu, Povey, Mangu and Zhu. The frame step is the finest one.
    A word that is respelled as several shares its time evenly among them.
    """
    step = min(each.graph.frame_step for each in systems)
    numbers: dict[str, int] = {}
    parts, nodes = [], 2  # the first two are the union's start and end
    for system, share, respelling in zip(systems, shares, respellings, strict=True):
        spelled = [
            [numbers.setdefault(part, len(numbers)) for part in respelling[word]] or [NO_WORD]
            for word in system.graph.words
        ]
        parts.append(_branch(system, share / sum(shares), [*spelled, [NO_WORD]], step, nodes))
        nodes += len(parts[-1]["time"])
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    time = columns.pop("time")
    time = np.append([time.min(), time.max()], time)
    graph = build_graph(list(numbers), time, **columns, first=0, last=1, frame_step=step)
    assert graph is not None
    return graph


def _branch(
    system: Posteriors, share: float, spelled: list[list[int]], step: Seconds, first: int
) -> dict[str, Ints]:
    """One system's nodes, numbered from `first`, and its edges, joined to nodes 0 and 1."""
    graph = system.graph
    time = np.rint(graph.time * (graph.frame_step / step)).astype(int)
    lengths = np.array([len(parts) for parts in spelled])
    count = lengths[graph.word]
    edge = np.repeat(np.arange(len(count)), count)
    part = np.arange(len(edge)) - (count.cumsum() - count)[edge]
    word = np.concatenate(spelled)[(lengths.cumsum() - lengths)[graph.word[edge]] + part]
    source, target = graph.source[edge], graph.target[edge]
    inner = np.flatnonzero(part)  # these edges start at a new node, inside the old word
    start, end = time[source[inner]], time[target[inner]]
    between = start + (end - start) * part[inner] // count[edge[inner]]
    source[inner] = target[inner - 1] = len(time) + np.arange(len(inner))
    costs = {name: values[edge] * (part == 0) for name, values in _costs(system).items()}
    columns = {name: np.append(values, [0, 0]) for name, values in costs.items()}
    columns["acoustic"][-2] = -np.log(share) * UNION_WEIGHTS.lm_weight
    return columns | {
        "time": np.append(time, between),
        "source": np.append(source + first, [0, first + len(time) - 1]),
        "target": np.append(target + first, [first, 1]),
        "word": np.append(word, [NO_WORD, NO_WORD]),
    }


def _costs(system: Posteriors) -> dict[str, Floats]:
    """Costs that sum to the edge's negated log probability among those that leave its node.

    These stay small, where dividing by the graph's total on one edge would be lost in rounding.
    """
    graph, backward = system.graph, system.sweeps.backward
    local = system.costs + backward[graph.target] - backward[graph.source]
    scale = np.float64(system.weights.posterior_scale)
    language, pronunciation = graph.language * scale, graph.pronunciation * scale
    acoustic = (local - language - pronunciation) * UNION_WEIGHTS.lm_weight
    return {"acoustic": acoustic, "language": language, "pronunciation": pronunciation}
