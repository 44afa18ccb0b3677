"""The multi-pass recogniser: recognise, weigh by confidence, adapt, recognise again, rescore."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from asr.acoustic.statistics import Frames
from asr.base.types import Floats
from asr.confidence.acoustic import Evidence
from asr.evaluate.alignment import Counts, align_words
from asr.frontend.mfcc import Cepstra
from asr.lattice.cache import apply_cache
from asr.lattice.decide import decide
from asr.lattice.graph import Weights, WordGraph
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors
from asr.lattice.rescore import apply_lm
from asr.lm.automaton import LanguageModel
from asr.lm.ngrams import is_ngram
from asr.recognize.adaptation import Adaptation, Adapter, Speaker, identify_group, trusted_edges
from asr.recognize.model import Model
from asr.recognize.properties import signal_to_noise
from asr.recognize.transcripts import align_transcript
from asr.recognize.trees import tree_confidence
from asr.search.acoustic_lookahead import loop_costs
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.edges import align_edges, rescore_acoustics
from asr.search.network import build_network

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_SEARCH_WEIGHTS = Weights(16.0, 0.0)  # not the tuned ones, which would shift the beam
_FIRST_PASS_NARROWING = 3.0
_UNSETTLED = 0.12  # if rescoring changes this share of the words, the search missed many
_FEWEST_WORDS = 50  # keeps a few changes in a short clip from counting as that
_GRAMMAR_BEAM = 25.0  # a grammar has few paths, and none to fall back on if the right one is lost


@dataclass(frozen=True)
class Settings:
    pruning: Pruning = field(default_factory=Pruning)
    adaptation: Adaptation = field(default_factory=Adaptation)
    cache: bool = True  # whether the LM favours the words that the speaker has used
    rescoring_lm: LanguageModel | None = None  # replaces the search's LM in the word graphs
    search_weights: Weights = _SEARCH_WEIGHTS

    def suited_to(self, lm: LanguageModel) -> "Settings":
        """Under a grammar the beam widens. Adapting stops, as it would make other speech fit."""
        if is_ngram(lm):
            return self
        pruning = replace(self.pruning, beam=max(self.pruning.beam, _GRAMMAR_BEAM))
        return replace(self, pruning=pruning, adaptation=replace(self.adaptation, method="none"))


FAST = Settings(Pruning(beam=9.5, graph_beam=6.0), Adaptation(first_pass_speech=25, searches=1))


class Hypothesis(NamedTuple):
    graph: WordGraph | None  # None if no sentence of the LM fits
    evidence: Evidence


class _Speech(NamedTuple):
    features: Floats  # unadapted
    loudness: Floats
    text: str | None
    graph: WordGraph | None  # to rescore


def build_decoder(model: Model) -> Decoder:
    acoustic, step = model.acoustics.model, model.acoustics.front_end.mfcc.step
    network = build_network(model.vocabulary, acoustic)
    return Decoder(network, model.vocabulary, model.lm.automaton, acoustic, step)


class Recognizer:
    """Load once, then call from any number of threads."""

    def __init__(
        self, model: Model, settings: Settings | None = None, decoder: Decoder | None = None
    ) -> None:
        self.model, self.settings = model, settings or Settings().suited_to(model.lm)
        self.decoder = decoder or build_decoder(model)
        self.adapter = Adapter(model.acoustics, self.settings.adaptation)
        self._group_adapters = {
            name: Adapter(acoustics, self.settings.adaptation)
            for name, acoustics in model.acoustics.groups.items()
        }

    def recognize_speaker(
        self,
        utterances: Sequence[Cepstra],
        texts: Sequence[str | None] | None = None,
        mapper: Mapper = map,
        graphs: Sequence[WordGraph | None] | None = None,
    ) -> list[Hypothesis]:
        """All passes over one voice. Given `graphs`, the passes rescore those and do not search.

        `texts` serve only supervised and oracle adaptation.
        """
        acoustics, settings = self.model.acoustics, self.settings
        normalise = acoustics.front_end.normalisation(utterances)
        nothing = [None] * len(utterances)
        speech = [
            _Speech(acoustics.front_end(normalise(x)), x.loudness, text, graph)
            for x, text, graph in zip(utterances, texts or nothing, graphs or nothing, strict=True)
        ]
        adapter, adaptation = self.adapter, settings.adaptation
        if acoustics.groups:
            features = np.concatenate([each.features for each in speech])
            adapter = self._group_adapters[identify_group(acoustics, features)]
        seconds = sum(len(each.features) for each in speech) * self.decoder.frame_step
        if adaptation.method != "none" and seconds >= adaptation.least_speech:
            found = self._adapted_passes(adapter, speech, mapper)
        else:
            found = list(mapper(partial(self._search, adapter.unadapted, settings.pruning), speech))
            if adapter.unadapted.second:
                found = self._rescored(adapter.unadapted, speech, found, mapper)
        return self._with_cache(found) if settings.cache and len(found) > 1 else found

    def hypothesis(self, search: Search, features: Floats, loudness: Floats) -> Hypothesis:
        """Finish a search that has been fed these features."""
        graph = self._with_lm(search.finish(), search.pruning)
        evidence = Evidence(features, search.model.coarse, search.loop_cost, loudness)
        return Hypothesis(graph, evidence)

    def _adapted_passes(
        self, adapter: Adapter, speech: list[_Speech], mapper: Mapper
    ) -> list[Hypothesis]:
        pruning, adaptation = self.settings.pruning, self.settings.adaptation
        seconds = np.cumsum([len(each.features) for each in speech]) * self.decoder.frame_step
        usable = speech[: np.searchsorted(seconds, adaptation.most_speech or np.inf) + 1]
        sample = usable[: np.searchsorted(seconds, adaptation.first_pass_speech) + 1]
        narrow = replace(pruning, beam=pruning.beam - _FIRST_PASS_NARROWING)
        speaker = adapter.unadapted
        found = list(mapper(partial(self._search, speaker, narrow), sample))
        speaker = adapter.adapt(self._trusted(speaker, sample, found, mapper), speaker)
        for searches_left in reversed(range(adaptation.searches)):
            searched = list(mapper(partial(self._search, speaker, pruning), speech))
            speaker = adapter.adapt(self._trusted(speaker, usable, searched, mapper), speaker)
            found = self._rescored(speaker, speech, searched, mapper)
            if not searches_left or self._changed_share(searched, found) < _UNSETTLED:
                break
        return found

    def _changed_share(self, before: list[Hypothesis], after: list[Hypothesis]) -> float:
        def words(found: Hypothesis) -> list[str]:
            graph, weights = found.graph, self.model.decision.weights
            return graph.spell(best_path(graph, graph.costs(weights))) if graph else []

        changes = map(align_words, map(words, after), map(words, before))
        counts = Counts.total([each.counts for each in changes])
        return counts.errors / max(counts.words, _FEWEST_WORDS)

    def _search(self, speaker: Speaker, pruning: Pruning, speech: _Speech) -> Hypothesis:
        features, weights = speaker.hear(speech.features), self.settings.search_weights
        if speech.graph is None:
            search = Search(self.decoder, speaker.model, weights, pruning)
            search.feed(features)
            return self.hypothesis(search, features, speech.loudness)
        loop_cost = loop_costs(self.decoder.network.loop, speaker.model, features, weights)
        graph = rescore_acoustics(speech.graph, features, speaker.model, self.model.vocabulary)
        evidence = Evidence(features, speaker.model.coarse, loop_cost, speech.loudness)
        return Hypothesis(self._with_lm(graph, pruning), evidence)

    def _with_lm(self, graph: WordGraph | None, pruning: Pruning) -> WordGraph | None:
        lm = self.settings.rescoring_lm or self.model.lm
        return graph and apply_lm(graph, lm, self.model.decision.weights, pruning.graph_beam)

    def _trusted(
        self, speaker: Speaker, speech: list[_Speech], found: list[Hypothesis], mapper: Mapper
    ) -> list[Frames]:
        aligned = mapper(partial(self._trusted_frames, speaker), zip(speech, found, strict=False))
        return [frames for frames in aligned if frames]

    def _trusted_frames(self, speaker: Speaker, pair: tuple[_Speech, Hypothesis]) -> Frames | None:
        (features, loudness, text, _), (graph, evidence) = pair
        adaptation = self.settings.adaptation
        if adaptation.selection == "supervised":
            frames = align_transcript(
                text or "", evidence.features, speaker.model, self.model.lexicon()
            )
            return frames and replace(frames, features=features)
        if graph is None:
            return None
        edges, weights = trusted_edges(
            Posteriors(graph, self.model.decision.weights), adaptation, text
        )
        if adaptation.selection == "tree":
            snr = signal_to_noise(loudness)
            weights *= tree_confidence(self.model, graph, edges, snr) >= adaptation.threshold
        aligned = align_edges(graph, edges, evidence.features, speaker.model, self.model.vocabulary)
        return aligned.frames(speaker.model, features, weights)

    def _rescored(
        self, speaker: Speaker, speech: list[_Speech], found: list[Hypothesis], mapper: Mapper
    ) -> list[Hypothesis]:
        return list(mapper(partial(self._rescore, speaker), zip(speech, found, strict=True)))

    def _rescore(self, speaker: Speaker, pair: tuple[_Speech, Hypothesis]) -> Hypothesis:
        speech, found = pair
        if found.graph is None:
            return found
        features, vocabulary = speaker.hear(speech.features), self.model.vocabulary
        graph = rescore_acoustics(found.graph, features, speaker.model, vocabulary, speaker.second)
        return found._replace(graph=graph or found.graph)

    def _with_cache(self, found: list[Hypothesis]) -> list[Hypothesis]:
        lm, weights = self.settings.rescoring_lm or self.model.lm, self.model.decision.weights
        graphs = [each.graph for each in found if each.graph]
        if not graphs or not is_ngram(lm):
            return found
        words = [
            [(word.text, word.confidence) for word in decide(each, weights)] for each in graphs
        ]
        cached = iter(apply_cache(graphs, words, lm))
        return [each._replace(graph=each.graph and next(cached)) for each in found]
