"""From a word graph to words, their confidence and their times."""

from collections.abc import Iterator

import numpy as np

from asr.base.spelling import phrase_words
from asr.base.types import Floats, Seconds
from asr.confidence.acoustic import Evidence, acoustic_features, score_phones
from asr.confidence.beams import calibrated_confidence
from asr.confidence.errors import ExpectedErrors, expected_errors
from asr.confidence.features import agreement, graph_features
from asr.confidence.measures import measure
from asr.lattice.decide import Word, decide_from
from asr.lattice.graph import WordGraph
from asr.lattice.posteriors import Posteriors
from asr.recognize.model import Model
from asr.recognize.properties import signal_to_noise
from asr.recognize.transcript import TimedWord
from asr.recognize.trees import tree_confidence
from asr.search.decoder import Pruning

_LIGHTER_LM = 0.5  # a word that needs the LM's full weight is in doubt


class Decided:
    """The words that a model's decision rule picks from a graph, which `pruning` made."""

    def __init__(
        self, graph: WordGraph, evidence: Evidence, model: Model, pruning: Pruning | None = None
    ) -> None:
        self._evidence, self._model, self._pruning = evidence, model, pruning or Pruning()
        weights, rule, normalisation = model.decision_in_use
        self.posteriors = Posteriors(graph, weights)
        self.words = decide_from(self.posteriors, rule, normalisation)
        self._features: dict[str, Floats] = {}

    def features(self) -> dict[str, Floats]:
        """What a calibration combines: named columns with a row for each word."""
        if self.words and not self._features:
            self._features = self._measure()
        return self._features

    def _measure(self) -> dict[str, Floats]:
        graph, words, evidence = self.posteriors.graph, self.words, self._evidence
        phones = score_phones(graph, words, evidence, self._model.vocabulary)
        from_audio = acoustic_features(graph, words, phones, evidence.loop_cost)
        weights = self.posteriors.weights
        lighter = weights._replace(lm_weight=weights.lm_weight * _LIGHTER_LM)
        others = {
            "before_rescoring": agreement(Posteriors(evidence.graph or graph, weights), words),
            "lighter_lm": agreement(Posteriors(graph, lighter), words),
            "utterance_snr": np.full(len(words), signal_to_noise(evidence.loudness)),
        }
        return graph_features(self.posteriors, words) | from_audio | others

    def confidence(self, name: str) -> Floats:
        """For each word, by "calibrated", "tree" or one of the thesis's measures."""
        if name == "tree":
            edges = np.array([word.edge for word in self.words])
            snr = signal_to_noise(self._evidence.loudness)
            return tree_confidence(self._model, self.posteriors.graph, edges, snr)
        if name != "calibrated":
            return measure(name, self.posteriors, self.words).clip(0, 1)
        calibration = self._model.calibration
        features = self.features() if calibration else graph_features(self.posteriors, self.words)
        return calibrated_confidence(calibration, features, self._pruning)

    def estimate_errors(
        self, confidence: Floats
    ) -> tuple[tuple[float, ...], ExpectedErrors | None]:
        """`Segment.missing` and `Segment.expected`, from calibrated confidence."""
        if not ((calibration := self._model.calibration) and calibration.gaps):
            return (), None
        missing = calibration.missing_before(self.features())
        pairs = zip(missing.tolist(), (phrase_words(w.text) for w in self.words), strict=True)
        by_part = tuple(chance * (n == 0) for chance, parts in pairs for n in range(len(parts)))
        return by_part, expected_errors(confidence, missing, calibration.gaps)


def timed_words(
    words: list[Word], confidence: Floats, start: Seconds, duration: Seconds, step: Seconds
) -> Iterator[TimedWord]:
    """On the clock of a segment that begins at `start`. A phrase such as `of_the` is split."""
    for word, score in zip(words, confidence.tolist(), strict=True):
        parts = phrase_words(word.text)
        bounds = np.linspace(word.start * step, min(word.end * step, duration), len(parts) + 1)
        bounds = (np.floor((start + bounds) * 1000 + 1e-6) / 1000).tolist()
        yield from map(TimedWord, parts, bounds, bounds[1:], [score] * len(parts))
