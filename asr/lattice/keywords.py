"""Finding words and phrases anywhere in a graph, not only on its best path."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.evaluate.plain import plain_words
from asr.lattice.graph import NO_WORD, Weights, WordGraph, check_arguments
from asr.lattice.plain import plain_graph
from asr.lattice.posteriors import Posteriors


class Hit(NamedTuple):
    phrase: str
    start: Seconds
    end: Seconds
    probability: float


def find_phrases(
    graph: WordGraph, weights: Weights, phrases: Iterable[str], least: float = 0.01
) -> list[Hit]:
    """Occurrences with a posterior of at least `least`, by time. Pauses may fall between words."""
    check_arguments(graph, weights)
    if not 0 <= least <= 1:
        raise InputError(f"`least` is a probability, and cannot be {least}")
    phrases = [phrases] if isinstance(phrases, str) else phrases
    # Costs are settled first, because splitting words would change their penalties.
    penalties = (weights.word_penalty * (graph.word != NO_WORD)).astype(np.float32)
    graph = plain_graph(replace(graph, pronunciation=graph.pronunciation + penalties))
    posteriors = Posteriors(graph, weights._replace(word_penalty=0.0))
    numbers, hits = {word: number for number, word in enumerate(graph.words)}, []
    for phrase in phrases:
        words = plain_words(phrase)
        if words and all(word in numbers for word in words):
            matches = _matches(posteriors, [numbers[word] for word in words])
            hits += [
                Hit(phrase, graph.seconds(start), graph.seconds(end), probability)
                for start, end, probability in _occurrences(matches)
                if probability >= least
            ]
    return sorted(hits, key=lambda hit: hit.start)


def _matches(posteriors: Posteriors, words: list[int]) -> dict[tuple[int, int], float]:
    """The posterior of the phrase for each (start, end)."""
    graph = posteriors.graph
    edges = np.flatnonzero(np.isin(graph.word, [NO_WORD, *words]))
    backward = posteriors.sweeps.backward
    onward = np.exp(backward[graph.source] - posteriors.costs - backward[graph.target])
    columns = graph.source, graph.target, graph.word, graph.start, graph.end
    rows = zip(*(x[edges].tolist() for x in (*columns, posteriors.edge, onward)), strict=True)
    # For each node, the probability of (words matched so far, the first one's start).
    partial: dict[int, dict[tuple[int, int], float]] = defaultdict(lambda: defaultdict(float))
    matches: dict[tuple[int, int], float] = defaultdict(float)
    for source, target, word, start, end, posterior, share in rows:
        arriving = [(*key, mass * share) for key, mass in partial[source].items()]
        if word == words[0]:
            arriving.append((0, start, posterior))
        for matched, begun, mass in arriving:
            if word == NO_WORD:
                partial[target][matched, begun] += mass
            elif word == words[matched] and matched + 1 < len(words):
                partial[target][matched + 1, begun] += mass
            elif word == words[matched]:
                matches[begun, end] += mass
    return matches


def _occurrences(matches: dict[tuple[int, int], float]) -> list[tuple[int, int, float]]:
    """A match joins a likelier one that covers its middle frame, and takes that one's times."""
    owner: dict[int, tuple[int, int]] = {}
    totals: dict[tuple[int, int], float] = defaultdict(float)
    for (start, end), mass in sorted(matches.items(), key=lambda item: -item[1]):
        span = owner.get((start + end) // 2, (start, end))
        if span not in totals:
            for frame in range(start, end):
                owner.setdefault(frame, span)
        totals[span] += mass
    return [(*span, min(total, 1.0)) for span, total in totals.items()]
