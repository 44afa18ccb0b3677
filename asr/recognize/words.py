"""From a recogniser's hypothesis to timed words with confidence."""

from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Seconds
from asr.confidence.acoustic import Evidence, acoustic_features, score_phones
from asr.confidence.calibration import UNTUNED
from asr.confidence.features import graph_features
from asr.confidence.measures import measure
from asr.lattice.decide import Word, decide_from
from asr.lattice.posteriors import Posteriors
from asr.lm.ngrams import is_ngram
from asr.recognize.model import Model
from asr.recognize.properties import signal_to_noise
from asr.recognize.recognizer import Hypothesis
from asr.recognize.rejection import LEAST_MATCH, match_probability
from asr.recognize.trees import tree_confidence

Confidence = str  # "calibrated", "tree", or the name of one of the thesis's measures


class TimedWord(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float  # the probability that the word is right


class Reading(NamedTuple):
    words: list[TimedWord]
    match: float | None = None  # under a grammar: the probability that the speech is inside it


def decide_words(hypothesis: Hypothesis, model: Model) -> tuple[list[Word], dict[str, Floats]]:
    """The words, and the features of each that a calibration combines."""
    posteriors, words = _decide(hypothesis, model)
    if not posteriors or not words:
        return [], {}
    from_audio = _from_audio(posteriors, words, hypothesis.evidence, model)
    return words, graph_features(posteriors, words) | from_audio


def timed_words(
    hypothesis: Hypothesis,
    model: Model,
    start: Seconds,
    duration: Seconds,
    confidence: Confidence = "calibrated",
    least_match: float = LEAST_MATCH,
) -> Reading:
    """`start` and `duration` place the utterance in its recording.

    Under a grammar, speech whose match is below `least_match` has no words.
    """
    (posteriors, words), evidence, match = _decide(hypothesis, model), hypothesis.evidence, None
    if not is_ngram(model.lm):
        match = match_probability([word.text for word in words], evidence, model)
    if not posteriors or not words or (match is not None and match < least_match):
        return Reading([], match)
    if confidence == "tree":
        edges, snr = np.array([word.edge for word in words]), signal_to_noise(evidence.loudness)
        scores = tree_confidence(model, posteriors.graph, edges, snr)
    elif confidence != "calibrated":
        scores = measure(confidence, posteriors, words).clip(0, 1)
    elif match is not None:  # the calibration counts on rivals, which a grammar seldom has
        scores = match * measure("maximum", posteriors, words)
    else:
        calibration, features = model.calibration or UNTUNED, graph_features(posteriors, words)
        if not features.keys() >= set(calibration.names):
            features |= _from_audio(posteriors, words, evidence, model)
        scores = calibration.apply(features)
    step, timed = model.acoustics.front_end.mfcc.step, []
    for word, score in zip(words, scores.tolist(), strict=True):
        parts = word.text.split("_") if word.text.strip("_") == word.text else [word.text]
        bounds = start + np.linspace(
            word.start * step, min(word.end * step, duration), len(parts) + 1
        )
        bounds = (np.floor(bounds * 1000 + 1e-6) / 1000).tolist()
        timed += [TimedWord(part, bounds[i], bounds[i + 1], score) for i, part in enumerate(parts)]
    return Reading(timed, match)


def _decide(hypothesis: Hypothesis, model: Model) -> tuple[Posteriors | None, list[Word]]:
    if hypothesis.graph is None:
        return None, []
    weights, rule, normalisation = model.decision
    if rule == "consensus" and not is_ngram(model.lm):
        rule = "tfer"  # consensus mixes paths, and so could leave a grammar
    posteriors = Posteriors(hypothesis.graph, weights)
    return posteriors, decide_from(posteriors, rule, normalisation)


def _from_audio(
    posteriors: Posteriors, words: list[Word], evidence: Evidence, model: Model
) -> dict[str, Floats]:
    phones = score_phones(posteriors.graph, words, evidence, model.vocabulary)
    return acoustic_features(posteriors.graph, words, phones, evidence.loop_cost)
