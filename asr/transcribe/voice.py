"""What a stream knows of its speaker, from the last minute of speech."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.statistics import Frames
from asr.base.types import Floats, Ints, Seconds
from asr.frontend.mfcc import Cepstra
from asr.lattice.posteriors import Posteriors
from asr.recognize.adaptation import trusted_edges
from asr.recognize.recognizer import Hypothesis
from asr.search.decoder import Search
from asr.search.edges import align_edges
from asr.transcribe.engine import Engine

_CHUNK, _HORIZON = 16, 16  # frames by which the search trails the audio
_SETTLED: Seconds = 5.0  # after which the voice's average is known
_MEMORY: Seconds = 60.0
_NEWS = 0.25  # the share of the memory that must be new to be worth adapting again


class _Memory(NamedTuple):
    cepstra: Cepstra
    frame: Ints  # the frames that are trusted, with their states and weights
    state: Ints
    weight: Floats


class Voice:
    def __init__(self, engine: Engine) -> None:
        self._recognizer, self.front_end = engine.recognizer, engine.model.acoustics.front_end
        self._speaker = self._recognizer.adapter.unadapted
        self._memories: deque[_Memory] = deque()
        self._new: Seconds = 0.0

    @property
    def is_settled(self) -> bool:
        return self._remembered >= _SETTLED

    def new_search(self) -> Search:
        """Adapting waits until here, so that it does not delay the last segment's words."""
        if self.is_settled and self._new >= _NEWS * self._remembered:
            self._adapt()
        recognizer = self._recognizer
        pruning = replace(recognizer.settings.pruning, chunk=_CHUNK, horizon=_HORIZON)
        weights = recognizer.settings.search_weights
        return Search(recognizer.decoder, self._speaker.model, weights, pruning)

    def listen(self, current: Cepstra) -> None:
        """Until the average is known, the segment under way counts towards it."""
        if not self.is_settled:
            self._average(current)

    def features(self, cepstra: Cepstra) -> Floats:
        return self._speaker.hear(self.front_end(self._normalise(cepstra)))

    def learn(self, cepstra: Cepstra, hypothesis: Hypothesis) -> None:
        (graph, evidence), model = hypothesis, self._recognizer.model
        if graph is None:
            return
        adaptation = replace(self._recognizer.settings.adaptation, selection="soft")
        edges, weights = trusted_edges(Posteriors(graph, model.decision.weights), adaptation, None)
        aligned = align_edges(
            graph, edges, evidence.features, self._speaker.model, model.vocabulary
        )
        frames = aligned.frames(self._speaker.model, np.arange(graph.frames), weights)
        self._memories.append(_Memory(cepstra, frames.features, frames.state, frames.weight))
        self._new += len(cepstra.values) * self.front_end.mfcc.step
        while self._remembered > _MEMORY:
            self._memories.popleft()

    @property
    def _remembered(self) -> Seconds:
        frames = sum(len(memory.cepstra.values) for memory in self._memories)
        return frames * self.front_end.mfcc.step

    def _average(self, *more: Cepstra) -> None:
        speech = [*(memory.cepstra for memory in self._memories), *more]
        self._normalise = self.front_end.normalisation(speech)

    def _adapt(self) -> None:
        self._average()
        self._new = 0.0
        if self._recognizer.settings.adaptation.method != "none":
            speech = [
                Frames(self.front_end(self._normalise(cepstra))[frame], state, weight)
                for cepstra, frame, state, weight in self._memories
            ]
            self._speaker = self._recognizer.adapter.adapt(speech, self._speaker)
