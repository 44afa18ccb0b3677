"""Cheap features of decided words, from their graph alone, for a Calibration to combine."""

from collections.abc import Sequence

import numpy as np

from asr.base.types import Floats
from asr.confidence import measures
from asr.confidence.measures import frame_sums, span_means
from asr.lattice.decide import Word
from asr.lattice.graph import Spans
from asr.lattice.posteriors import Posteriors

_MARGIN = 1e-3  # keeps the logits of 0 and 1 finite
_NEARBY = 4  # words on each side


def graph_features(posteriors: Posteriors, words: Sequence[Word]) -> dict[str, Floats]:
    """Named columns with a row for each word. None depends on the scale of acoustic costs."""
    graph = posteriors.graph
    edges = np.array([word.edge for word in words], int)
    spans = graph.spans(edges)
    maximum = np.array([word.confidence for word in words])
    mean = measures.mean_frame(posteriors, edges)
    pieces, level = posteriors.frame.pieces()
    entropy = span_means(frame_sums(pieces, -level * np.log(level), graph.frames), spans)
    rivals = -np.log(measures.hypothesis_density(posteriors, edges))
    frames = np.maximum(spans.end - spans.start, 1)
    letters = np.array([len(word.text) for word in words])
    bounds = np.concatenate([[0], np.column_stack(spans[1:]).ravel(), [graph.frames]])
    pauses = np.log1p(np.diff(bounds)[::2].clip(0, 50))
    language = graph.language[edges].astype(float)
    columns = {
        "maximum": logit(maximum),
        "mean": logit(mean),
        "edge": logit(measures.edge_posterior(posteriors, edges)),
        "entropy": entropy,
        "rivals": rivals,
        "duration": np.log(frames * graph.frame_step),
        "letters": np.log(letters),
        "language": language,
        "pause_before": pauses[:-1],
        "pause_after": pauses[1:],
        "nearby": nearby_mean(mean),
        "utterance_words": np.full(len(words), np.log1p(len(words))),
    }
    for name in ("maximum", "entropy", "rivals", "language"):
        columns[f"previous_{name}"], columns[f"next_{name}"] = neighbours(columns[name])
    for name in ("mean", "entropy", "rivals", "language"):  # they show when the model is lost
        columns[f"utterance_{name}"] = np.full(len(words), columns[name].sum() / max(len(words), 1))
    return columns


def agreement(other: Posteriors, words: Sequence[Word]) -> Floats:
    """The logit of each word's highest frame posterior in another graph of the same speech."""
    numbers = {text: number for number, text in enumerate(other.graph.words)}
    rows = [(numbers.get(word.text, len(numbers)), word.start, word.end) for word in words]
    return logit(other.frame.peak(Spans(*np.array(rows).T)))


def logit(probability: Floats) -> Floats:
    return np.log((probability + _MARGIN) / (1 + _MARGIN - probability))


def neighbours(values: Floats) -> tuple[Floats, Floats]:
    """Each word's previous and next value; at an end, its own."""
    return np.append(values[:1], values[:-1]), np.append(values[1:], values[-1:])


def nearby_mean(values: Floats) -> Floats:
    place, sums = np.arange(len(values)), np.append(0.0, values.cumsum())
    low, high = np.maximum(place - _NEARBY, 0), np.minimum(place + _NEARBY + 1, len(values))
    return (sums[high] - sums[low]) / (high - low)
