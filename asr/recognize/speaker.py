"""What is known of one speaker. Files, streams, the aligner and self-training all use it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.rescoring import MixtureRescorer, Rescorer, SgmmRescorer
from asr.acoustic.statistics import Frames
from asr.base.types import Float32s, Floats, Ints
from asr.confidence.acoustic import Evidence
from asr.confidence.beams import GRAPH_BEAM, confidence_pruning
from asr.confidence.errors import ExpectedErrors
from asr.frontend.mfcc import Cepstra
from asr.frontend.normalisation import Normalisation
from asr.lattice.decide import Word, decide
from asr.lattice.graph import Weights, WordGraph
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors
from asr.lattice.prune import prune
from asr.lattice.rescore import apply_lm
from asr.lm.cache import WeightedWords
from asr.lm.ngrams import is_ngram
from asr.recognize.adaptation import (
    LEAST_WEIGHT,
    AdaptationState,
    StatePosteriors,
    choose_warp,
    estimate_adaptation,
    identify_group,
)
from asr.recognize.model import Model
from asr.recognize.properties import signal_to_noise
from asr.recognize.rejection import match_losses, match_probability
from asr.recognize.settings import Settings
from asr.recognize.transcript import Segment, TimedWord
from asr.recognize.trees import tree_confidence
from asr.recognize.words import Decided, timed_words
from asr.search.acoustic_lookahead import loop_costs
from asr.search.decoder import Pruning, Search
from asr.search.edges import align_edges, rescore_acoustics
from asr.speech.segments import SpeechSegment


class Hypothesis(NamedTuple):
    """What a pass made of one segment."""

    graph: WordGraph | None  # None if no sentence of the LM fits
    evidence: Evidence


class Speaker:
    """Holds a speaker's normalisation and transforms, and scores and searches with them.

    Until `normalise` is called, cepstra are taken to be normalised already. `normalise` and `adapt`
    change the speaker; between those calls any number of threads may use it.

    If the model has a neural network, that does the searching and the mixtures only rescore.
    """

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings, self._acoustics = model, settings, model.acoustics
        self.lm = settings.rescoring_lm or model.lm  # of the word graphs
        self._front_end, self._tdnn = model.acoustics.front_end, model.acoustics.tdnn
        self._normalisation: Normalisation | None = None
        self._warp: Float32s | None = None
        self._state = AdaptationState.initial(model.acoustics)

    @property
    def acoustic_model(self) -> Decodable:
        """What scores the result of `features`."""
        return self._state.model

    def features(self, cepstra: Cepstra) -> Floats:
        """Normalised, projected and adapted."""
        return self._state.apply(self._unadapted(cepstra))

    @property
    def search_model(self) -> Decodable:
        """What scores the result of `search_features`."""
        return (self._tdnn and self.model.output_layer) or self.acoustic_model

    @property
    def adapts_search(self) -> bool:
        """Whether `adapt` changes what a search finds."""
        return self._tdnn is None

    def search_features(self, cepstra: Cepstra) -> Floats:
        """The neural network's embeddings, or else `features`."""
        if self._tdnn:
            return self._tdnn.embed(self._normalised(cepstra), self._front_end)
        return self.features(cepstra)

    def normalise(self, speech: Sequence[Cepstra]) -> None:
        """Take the cepstral mean from this speech."""
        self._normalisation = self._front_end.normalisation(speech)

    def choose_group(self, speech: Sequence[Cepstra]) -> None:
        """Start again from the mixtures that fit this speech best, if the model has several."""
        if groups := self.model.acoustics.groups:
            features = np.concatenate([self._unadapted(each) for each in speech])
            self._acoustics = groups[identify_group(self.model.acoustics, features)]
            self._state = AdaptationState.initial(self._acoustics)

    def adapt(self, speech: Sequence[StatePosteriors | None]) -> None:
        """Estimate the transforms afresh from all of this speech."""
        aligned = list(filter(None, speech))
        if self._state.transform is None:  # later estimates begin from the first, so the warp stays
            plain = [each._replace(cepstra=self._normalised(each.cepstra)) for each in aligned]
            self._warp = choose_warp(self._acoustics, self.settings.adaptation, plain)
        if parts := [
            Frames(self._unadapted(each.cepstra)[each.frame], each.state, each.weight)
            for each in aligned
        ]:
            inputs = self._acoustics, self.settings.adaptation, Frames.join(parts)
            self._state = estimate_adaptation(*inputs, self._state)

    def start_search(self, pruning: Pruning) -> Search:
        pruning = confidence_pruning(pruning)
        return Search(self.model.decoder, self.search_model, self._search_weights, pruning)

    def finish_search(self, search: Search, cepstra: Cepstra, features: Floats) -> Hypothesis:
        """End a search that has been fed these features, and apply the LM to its word graph."""
        graph = self._with_lm(search.finish(), search.pruning)
        evidence = Evidence(features, search.model.coarse, search.loop_cost, cepstra.loudness)
        return Hypothesis(graph, evidence)

    def search(
        self, cepstra: Cepstra, pruning: Pruning, within: WordGraph | None = None
    ) -> Hypothesis:
        """Search the whole network, or only score the paths `within` an earlier word graph."""
        features, acoustic = self.search_features(cepstra), self.search_model
        if within is None:
            search = self.start_search(pruning)
            search.feed(features)
            return self.finish_search(search, cepstra, features)
        graph = rescore_acoustics(within, features, acoustic, self.model.vocabulary)
        loop = loop_costs(self.model.decoder.network.loop, acoustic, features, self._search_weights)
        evidence = Evidence(features, acoustic.coarse, loop, cepstra.loudness)
        return Hypothesis(self._with_lm(graph, pruning), evidence)

    def state_posteriors(self, cepstra: Cepstra, found: Hypothesis) -> StatePosteriors | None:
        """Align the edges of a hypothesis that deserve trust, for `adapt`."""
        if found.graph is None:
            return None
        edges, weights = self._trusted_edges(found.graph, cepstra)
        acoustic, features = self.search_model, found.evidence.features
        aligned = align_edges(found.graph, edges, features, acoustic, self.model.vocabulary)
        return StatePosteriors(cepstra, *aligned.state_posteriors(acoustic, weights))

    def rescore(self, cepstra: Cepstra, found: Hypothesis) -> Hypothesis:
        """Score a graph again with the present transforms, and with the SGMM where it serves."""
        if found.graph is None:
            return found
        constants, features, sgmm = self.model.constants, self.features(cepstra), self._sgmm()
        rescorer: Rescorer | None = sgmm
        is_adapted = self._state.transform is not None or self.settings.adaptation.method == "mllr"
        if self._tdnn:
            weights = constants.network_weight, constants.mixture_weight
            rescorer = MixtureRescorer(self.acoustic_model, features, sgmm, *weights)
            features = found.evidence.features
        elif not (sgmm or is_adapted):
            return found
        inputs = features, self.search_model, self.model.vocabulary, rescorer
        graph = rescore_acoustics(found.graph, *inputs) or found.graph
        return Hypothesis(graph, found.evidence._replace(graph=found.graph))

    def best_words(self, graph: WordGraph) -> WeightedWords:
        """The best path's words with their posteriors, for the LM's cache."""
        return [(word.text, word.confidence) for word in decide(graph, self.model.decision.weights)]

    def decide(self, speech: SpeechSegment, found: Hypothesis) -> Segment:
        """The final words, with times and confidence. Speech outside a grammar gets none."""
        (graph, evidence), model, name = found, self.model, self.settings.confidence
        asked = self.settings.pruning
        pruning = speech.pruning or confidence_pruning(asked)
        decided = graph and Decided(graph, evidence, model, pruning)
        words, match = decided.words if decided else [], None
        timed: tuple[TimedWord, ...] = ()
        estimates: tuple[tuple[float, ...], ExpectedErrors | None] = (), None
        if not is_ngram(model.lm):
            losses = self.match_losses(words, speech.cepstra, evidence)
            match = match_probability(losses, model.constants, by_network=bool(self._tdnn))
        if decided and words and (match is None or match >= self.settings.least_match):
            if match is not None and name == "calibrated":  # that needs rivals, which are few here
                confidence = match * decided.confidence("maximum")
            else:
                confidence = decided.confidence(name)
                if name == "calibrated":
                    estimates = decided.estimate_errors(confidence)
            times = speech.start, speech.duration, self._front_end.mfcc.step
            timed = tuple(timed_words(words, confidence, *times))
        elif match is not None:
            graph = None  # or rejected speech would give keyword hits
        span = round(speech.start, 3), round(speech.start + speech.duration, 3)
        speaker, weights = speech.utterance.speaker, model.decision.weights
        if graph and asked.graph_beam < GRAPH_BEAM:
            graph = prune(graph, weights, asked.graph_beam)
        return Segment(*span, timed, match, speaker, graph, evidence, weights, *estimates)

    def match_losses(self, words: list[Word], cepstra: Cepstra, seen: Evidence) -> Floats | None:
        """What tells whether these words of a grammar were really said."""
        features = seen.features if self._tdnn else self.features(cepstra)
        sounds = features, seen.loudness, self.search_model, self.model.vocabulary
        return match_losses([word.text for word in words], *sounds)

    @property
    def _search_weights(self) -> Weights:
        return self.settings.search_weights or Weights(self.model.constants.search_lm_weight)

    def _normalised(self, cepstra: Cepstra) -> Cepstra:
        return self._normalisation(cepstra) if self._normalisation else cepstra

    def _unadapted(self, cepstra: Cepstra) -> Floats:
        values, loudness = self._normalised(cepstra)
        return self._front_end(
            Cepstra(values if self._warp is None else values @ self._warp, loudness)
        )

    def _sgmm(self) -> SgmmRescorer | None:
        """None until the features are like those of its training, since it harms other speech."""
        sgmm, constants = self._acoustics.sgmm, self.model.constants
        if not (sgmm and self._state.is_normalised):
            return None
        return SgmmRescorer(sgmm, self._acoustics.model, constants.sgmm_scale, constants.sgmm_floor)

    def _with_lm(self, graph: WordGraph | None, pruning: Pruning) -> WordGraph | None:
        beam = confidence_pruning(pruning).graph_beam
        return graph and apply_lm(graph, self.lm, self.model.decision.weights, beam)

    def _trusted_edges(self, graph: WordGraph, cepstra: Cepstra) -> tuple[Ints, Floats]:
        posteriors, settings = (
            Posteriors(graph, self.model.decision.weights),
            self.settings.adaptation,
        )
        if settings.selection == "graph":
            edges: Ints = np.flatnonzero(posteriors.hypothesis[graph.hypothesis_of] > LEAST_WEIGHT)
            return edges, posteriors.edge[edges]
        edges = best_path(graph, posteriors.costs)
        if settings.selection == "all":
            return edges, np.ones(len(edges))
        if settings.selection == "tree":
            trust = tree_confidence(self.model, graph, edges, signal_to_noise(cepstra.loudness))
        else:
            trust = posteriors.frame.peak(graph.spans(edges))
        return edges, trust if settings.selection == "soft" else 1.0 * (trust >= settings.threshold)
