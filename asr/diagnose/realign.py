"""Forced alignment of one speaker's sentences, with an acoustic cost for each word and pause."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints
from asr.confidence.acoustic import Evidence
from asr.frontend.mfcc import Cepstra
from asr.lattice.graph import NO_WORD, build_graph
from asr.recognize.adaptation import StatePosteriors
from asr.recognize.model import Model
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.search.phone_graph import PAUSE, PhoneGraph, chain_graph, transcript_graph
from asr.search.viterbi import UNALIGNED, StateAlignment, align, aligned_states
from asr.search.vocabulary import Vocabulary

Sentences = Sequence[Sequence[str]]

_ADAPTATION_ROUNDS = 2


class AlignedPath(NamedTuple):
    """An utterance's words and pauses in order."""

    pronunciation: Ints  # in the aligner's vocabulary, or PAUSE
    start: Ints  # frames of the utterance
    end: Ints
    acoustic: Floats  # costs
    variant: Floats  # the cost of the pronunciation and of pausing around it, in LM units

    @property
    def words(self) -> "AlignedPath":
        return AlignedPath(*(column[self.pronunciation != PAUSE] for column in self))


class SentenceAligner:
    """Aligns a sentence with each utterance of one speaker, under the recogniser's own scores.

    `vocabulary` must hold every word that will be aligned. The speaker starts unadapted.
    """

    def __init__(
        self,
        model: Model,
        vocabulary: Vocabulary,
        speech: Sequence[Cepstra],
        adaptation: Adaptation,
    ) -> None:
        self.speaker = Speaker(
            replace(model, vocabulary=vocabulary), Settings(adaptation=adaptation)
        )
        self.speaker.normalise(speech)
        self.speaker.choose_group(speech)
        self._speech, self._vocabulary = speech, vocabulary
        self._first_frame = offsets_of([len(each.values) for each in speech])
        self._features = self._adapted_features()

    def features(self, utterance: int) -> Floats:
        """The frames of an utterance, by its number, with the adaptation so far."""
        return self._features[self._first_frame[utterance] : self._first_frame[utterance + 1]]

    def adapt(self, sentences: Sentences, trust: Sequence[Floats] | None = None) -> None:
        """Adapt the speaker on these sentences. `trust` gives a weight for each of their words."""
        settings, step = self.speaker.settings, self.speaker.model.acoustics.front_end.mfcc.step
        least = settings.adaptation.least_for(self.speaker.model.acoustics)
        too_short = len(self._features) * step < least
        if settings.adaptation.method == "none" or too_short:
            return
        graph, cuts = self._graph(sentences), self._first_frame[1:-1]
        word_weights = trust or [np.ones(len(words)) for words in sentences]
        for _ in range(_ADAPTATION_ROUNDS):
            found = self._align(graph)
            states = aligned_states(self.speaker.search_model.tying, graph, found)
            posteriors = []
            for cepstra, units, state, weights in zip(
                self._speech, np.split(found.unit, cuts), np.split(states, cuts), word_weights,
                strict=True,
            ):  # fmt: skip
                frame = np.flatnonzero(units != UNALIGNED)
                weight = np.append(weights, 1).astype(np.float32)[graph.token[units[frame]]]
                posteriors.append(StatePosteriors(cepstra, frame, state[frame], weight))
            self.speaker.adapt([each for each in posteriors if len(each.frame)])
            self._features = self._adapted_features()

    def paths(self, sentences: Sentences) -> list[AlignedPath | None]:
        """The best path of each sentence through its utterance, or None if it does not fit."""
        graph, first_frame = self._graph(sentences), self._first_frame
        found = self._align(graph)
        if np.isinf(found.cost).all():
            return [None] * len(found.cost)
        bounds = np.flatnonzero(np.diff(found.unit, prepend=-2, append=-2))
        visits = np.flatnonzero(found.unit[bounds[:-1]] != UNALIGNED)
        units = found.unit[bounds[visits]]
        first = np.flatnonzero(graph.contexts.position[units] & BEGINS_WORD)
        last = np.append(first[1:], len(units)) - 1
        start, end = bounds[visits[first]], bounds[visits[last] + 1]

        # An alignment has one cost, so each word is aligned once more, alone, between its bounds.
        spoken = graph.pronunciation[units[first]]
        sides = graph.contexts.left[units[first]], graph.contexts.right[units[last]]
        chosen = np.where(spoken == PAUSE, len(self._vocabulary.cost), spoken)
        chains = chain_graph(self._vocabulary.with_pause, chosen, *sides)
        alone = align(self.speaker.search_model, chains, self._features, start, end)
        offset = first_frame[first_frame.searchsorted(start, side="right") - 1]
        variant = np.add.reduceat(graph.cost[units], first)
        columns = spoken, start - offset, end - offset, alone.cost, variant
        cuts = start.searchsorted(first_frame[1:-1])
        paths = map(AlignedPath, *(np.split(column, cuts) for column in columns))
        return [
            path if 0 < len(path.end) == np.isfinite(path.acoustic).sum() else None
            for path in paths
        ]

    def rescored(self, utterance: int, paths: Sequence[AlignedPath]) -> list[AlignedPath]:
        """Rival paths of an utterance, with the costs of the recogniser's last pass.

        That pass adds the SGMM, whose costs compare only within one word graph, so they form one.
        """
        vocabulary, speaker, cepstra = self._vocabulary, self.speaker, self._speech[utterance]
        if not (speaker.model.acoustics.sgmm or speaker.model.acoustics.tdnn):
            return list(paths)
        spoken, _, end, acoustic, _ = map(np.concatenate, zip(*paths, strict=True))
        first, edges = offsets_of([len(path.end) for path in paths]), np.arange(len(end))
        source, target = edges.copy(), edges + 1
        source[first[:-1]], target[first[1:] - 1] = 0, len(end)
        word = np.where(spoken == PAUSE, NO_WORD, vocabulary.word[spoken])
        variant = np.where(spoken == PAUSE, 0, spoken - vocabulary.first_variant[word])
        # The LM's column is free here, and carries each edge's place through the graph's sorting.
        columns: dict[str, Any] = {"variant": variant, "acoustic": acoustic, "language": edges}
        graph = build_graph(vocabulary.words, np.r_[0, end], source, target, word, **columns)
        features, coarse = self.features(utterance), speaker.search_model.coarse
        evidence = Evidence(features, coarse, np.zeros(len(features)), cepstra.loudness)
        graph = speaker.rescore(cepstra, Hypothesis(graph, evidence)).graph
        if graph and len(graph.word) == len(edges):
            acoustic[graph.language.astype(int)] = graph.acoustic
        costs = np.split(acoustic, first[1:-1])
        return [path._replace(acoustic=cost) for path, cost in zip(paths, costs, strict=True)]

    def _adapted_features(self) -> Floats:
        return np.concatenate([self.speaker.search_features(each) for each in self._speech])

    def _graph(self, sentences: Sentences) -> PhoneGraph:
        return sentence_graph(sentences, self._vocabulary, self.speaker.model)

    def _align(self, graph: PhoneGraph) -> StateAlignment:
        spans = self._first_frame[:-1], self._first_frame[1:]
        return align(self.speaker.search_model, graph, self._features, *spans)


def sentence_graph(sentences: Sentences, vocabulary: Vocabulary, model: Model) -> PhoneGraph:
    """A phone graph with a span for each sentence: all pronunciations, and optional pauses."""
    numbers = [[vocabulary.index[word] for word in words] for words in sentences]
    return transcript_graph(numbers, vocabulary, model.acoustics.model.phones)
