"""A graph in the spelling that references and search terms are reduced to."""

from dataclasses import replace

import numpy as np

from asr.base.ragged import spread
from asr.evaluate.plain import plain_words
from asr.lattice.graph import NO_WORD, WordGraph, build_graph


def plain_graph(graph: WordGraph) -> WordGraph:
    """Fold case, make noise tags silence, and split a word such as `well-known` into a chain."""
    numbers: dict[str, int] = {}
    spelled = [
        [numbers.setdefault(part, len(numbers)) for part in plain_words(word)] or [NO_WORD]
        for word in graph.words
    ] + [[NO_WORD]]
    lengths = np.array([len(parts) for parts in spelled])
    flat = np.array([part for parts in spelled for part in parts], np.int32)
    if len(flat) == len(spelled):
        return replace(graph, words=list(numbers), word=flat[graph.word])
    parts = lengths[graph.word]
    edge, place = spread(np.zeros_like(parts), parts)
    # Each new edge starts at a node of its own; those of first parts go unused and are dropped.
    own = len(graph.time) + np.arange(len(edge))
    time = graph.start[edge] + (graph.end - graph.start)[edge] * place // parts[edge]
    chained = build_graph(
        list(numbers),
        np.append(graph.time, time),
        np.where(place == 0, graph.source[edge], own),
        np.where(place == parts[edge] - 1, graph.target[edge], own + 1),
        flat[(lengths.cumsum() - lengths)[graph.word[edge]] + place],
        variant=graph.variant[edge],
        acoustic=graph.acoustic[edge] / parts[edge],
        pronunciation=graph.pronunciation[edge] / parts[edge],
        language=graph.language[edge] / parts[edge],
        last=len(graph.time) - 1,
        frame_step=graph.frame_step,
    )
    return chained or graph
