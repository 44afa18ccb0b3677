"""The confidence measures of Wessel's thesis. Each gives a number a word: higher is surer."""

from collections.abc import Callable, Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints
from asr.evaluate.alignment import align_words
from asr.lattice.decide import Word
from asr.lattice.graph import NO_WORD, Spans
from asr.lattice.nbest import n_best
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors

_LIST_LENGTH = 100
_STABILITY_FACTORS = np.linspace(0.1, 1.9, 100)  # of the LM weight


def measure(name: str, posteriors: Posteriors, words: Sequence[Word]) -> Floats:
    """One of MEASURES, for words that were decided on the same graph."""
    if name not in MEASURES:
        raise InputError(f"no measure is called {name}; choose from {', '.join(MEASURES)}")
    return MEASURES[name](posteriors, np.array([word.edge for word in words], int))


def tag(confidence: Floats, threshold: float) -> list[str]:
    return ["correct" if value >= threshold else "false" for value in confidence]


def n_best_posterior(posteriors: Posteriors, edges: Ints) -> Floats:
    """(4.10): the share of the N best sentences that have the word in its position."""
    sentences = n_best(posteriors.graph, posteriors.weights, _LIST_LENGTH)
    costs = np.array([sentence.cost for sentence in sentences])
    odds = np.exp((costs[0] - costs) * posteriors.weights.posterior_scale)
    return _agreement(posteriors.graph.spell(edges), [each.words for each in sentences], odds)


def edge_posterior(posteriors: Posteriors, edges: Ints) -> Floats:
    """(5.2): of the word with exactly its times."""
    return posteriors.hypothesis[posteriors.graph.hypothesis_of[edges]].clip(0, 1)


def middle_frame(posteriors: Posteriors, edges: Ints) -> Floats:
    """(5.6)."""
    word, start, end = posteriors.graph.spans(edges)
    return posteriors.frame.at(word, (start + end) // 2)


def maximum_frame(posteriors: Posteriors, edges: Ints) -> Floats:
    """(5.7)."""
    return posteriors.frame.peak(posteriors.graph.spans(edges))


def mean_frame(posteriors: Posteriors, edges: Ints) -> Floats:
    spans = posteriors.graph.spans(edges)
    return (posteriors.frame.total(spans) / np.maximum(spans.end - spans.start, 1)).clip(0, 1)


def overlap(posteriors: Posteriors, edges: Ints) -> Floats:
    """(5.8). It can pass 1, because one path may hold the word twice."""
    return posteriors.frame.overlapping(posteriors.graph.spans(edges))


def acoustic_stability(posteriors: Posteriors, edges: Ints) -> Floats:
    """How often the word stays in the best sentence as the LM weight varies."""
    graph, weights = posteriors.graph, posteriors.weights
    varied = (weights._replace(lm_weight=weights.lm_weight * x) for x in _STABILITY_FACTORS)
    sentences = [graph.spell(best_path(graph, graph.costs(each))) for each in varied]
    return _agreement(graph.spell(edges), sentences, np.ones(len(sentences)))


def hypothesis_density(posteriors: Posteriors, edges: Ints) -> Floats:
    """The reciprocal of the mean number of different words in the graph at the word's frames."""
    graph = posteriors.graph
    word, start, end = graph.hypotheses
    # Hypotheses are sorted by word and start, so each adds only what lies past those before it.
    base = (word - NO_WORD) * np.int64(graph.frames + 1)
    covered = np.append(0, np.maximum.accumulate(base + end)[:-1]) - base
    fresh = Spans(word, covered.clip(start, end), end)
    counts = frame_sums(fresh, np.ones(len(word)), graph.frames)
    return 1 / np.maximum(span_means(counts, graph.spans(edges)), 1)


MEASURES: dict[str, Callable[[Posteriors, Ints], Floats]] = {
    "nbest": n_best_posterior,
    "edge": edge_posterior,
    "middle": middle_frame,
    "maximum": maximum_frame,
    "mean": mean_frame,
    "overlap": overlap,
    "stability": acoustic_stability,
    "density": hypothesis_density,
}


def frame_sums(spans: Spans, values: Floats, frames: int) -> Floats:
    """For each frame, the sum of the values of the spans that cover it."""
    changes = np.bincount(spans.start, values, frames + 1)
    return (changes - np.bincount(spans.end, values, frames + 1)).cumsum()[:-1]


def span_means(per_frame: Floats, spans: Spans) -> Floats:
    sums = np.append(0.0, per_frame.cumsum())
    return (sums[spans.end] - sums[spans.start]) / np.maximum(spans.end - spans.start, 1)


def _agreement(words: list[str], sentences: list[list[str]], odds: Floats) -> Floats:
    agrees = [align_words(words, sentence).reference_correct for sentence in sentences]
    return odds @ np.array(agrees) / odds.sum()
