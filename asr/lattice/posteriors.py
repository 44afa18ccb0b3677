"""Posterior probabilities of edges, of word hypotheses and of words at each frame."""

from functools import cached_property

import numpy as np

from asr.base.ragged import sum_by
from asr.base.types import Floats, Ints
from asr.lattice.graph import Spans, Weights, WordGraph, check_arguments
from asr.lattice.paths import forward_backward


class Posteriors:
    """The posterior probabilities in a graph under some weights.

    `edge` has one for each edge, and `hypothesis` one for each distinct word with its times.
    `frame` gives each word's probability at each frame.
    """

    def __init__(self, graph: WordGraph, weights: Weights) -> None:
        check_arguments(graph, weights)
        self.graph, self.weights = graph, weights
        self.costs = graph.costs(weights) * weights.posterior_scale
        self.sweeps = forward_backward(graph, self.costs)
        self.edge: Floats = np.exp(-self.sweeps.excess(graph, self.costs))

    def __repr__(self) -> str:
        return f"<Posteriors of {len(self.edge)} edges>"

    @cached_property
    def hypothesis(self) -> Floats:
        """The posterior of each of the graph's `hypotheses`: Wessel's (5.2)."""
        return sum_by(self.graph.hypothesis_of, self.edge)

    @cached_property
    def frame(self) -> "FramePosteriors":
        return FramePosteriors(self.graph.hypotheses, self.hypothesis, self.graph.frames)


class FramePosteriors:
    """Each word's posterior at each frame, Wessel's (4.37). NO_WORD counts as one word.

    The words' time axes lie end to end, which makes all of them one step function. It has two
    steps for each hypothesis, however long the utterance is.
    """

    def __init__(self, spans: Spans, posterior: Floats, frames: int) -> None:
        self._width = np.int64(frames + 1)
        places = np.concatenate([[0], *self._places(spans)])
        self._steps, step = np.unique(places, return_inverse=True)
        rises, falls = np.split(step[1:], 2)
        self._begun = np.bincount(rises, posterior, len(self._steps)).cumsum()
        self._ended = np.bincount(falls, posterior, len(self._steps)).cumsum()
        self._level = (self._begun - self._ended).clip(0.0, 1.0)
        self._area = np.append(0.0, (self._level[:-1] * np.diff(self._steps)).cumsum())

    def at(self, word: Ints, frame: Ints) -> Floats:
        return self._level[self._step(self._place(word, frame))]

    def total(self, spans: Spans) -> Floats:
        """The sum over each span's frames."""
        places = np.stack(self._places(spans))
        step = self._step(places)
        area = self._area[step] + self._level[step] * (places - self._steps[step])
        return area[1] - area[0]

    def peak(self, spans: Spans) -> Floats:
        """The maximum over each span's frames: (5.7)."""
        start, end = self._places(spans)
        first, last = self._step(start).tolist(), self._step(np.maximum(start, end - 1)).tolist()
        return np.array([self._level[a : b + 1].max() for a, b in zip(first, last, strict=True)])

    def overlapping(self, spans: Spans) -> Floats:
        """The sum over the word's hypotheses that share a frame with the span: (5.8)."""
        start, end = self._places(spans)
        return self._begun[self._step(end - 1)] - self._ended[self._step(start)]

    def pieces(self) -> tuple[Spans, Floats]:
        """The stretches over which a word's posterior is constant and not zero, and its values."""
        step = np.flatnonzero(self._level[:-1] > 1e-9)
        word, start = np.divmod(self._steps[step], self._width)
        return Spans(word - 1, start, self._steps[step + 1] % self._width), self._level[step]

    def _place(self, word: Ints, frame: Ints) -> Ints:
        return (word + 1) * self._width + frame

    def _places(self, spans: Spans) -> tuple[Ints, Ints]:
        return self._place(spans.word, spans.start), self._place(spans.word, spans.end)

    def _step(self, places: Ints) -> Ints:
        return self._steps.searchsorted(places, side="right") - 1
