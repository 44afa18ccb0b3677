"""Rescoring the graphs of one recording with a cache of its confident words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr.lattice.graph import WordGraph
from asr.lm.automaton import LanguageModel
from asr.lm.cache import WeightedWords, WordCache


def apply_cache(
    graphs: Sequence[WordGraph],
    recognized: Sequence[WeightedWords],
    lm: LanguageModel,
    threshold: float = 0.5,
) -> list[WordGraph]:
    """Favour, in each graph, the words recognised in the others with `threshold` confidence.

    The graphs hold the costs of `lm`, and `recognized` has each one's (word, confidence) pairs.
    """
    confident = [[pair for pair in words if pair[1] >= threshold] for words in recognized]
    cache = WordCache(lm, (pair for words in confident for pair in words))
    rescored = []
    for graph, own in zip(graphs, confident, strict=True):
        changes = np.pad(cache.cost_changes(graph.words, own), (0, 1))  # NO_WORD's is last
        language = (graph.language + changes[graph.word]).astype(np.float32)
        rescored.append(replace(graph, language=language))
    return rescored
