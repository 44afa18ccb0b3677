"""From a recogniser's hypothesis to timed words with confidence."""

from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Seconds
from asr.confidence.acoustic import acoustic_features, score_phones
from asr.confidence.calibration import UNTUNED
from asr.confidence.features import graph_features
from asr.confidence.measures import measure
from asr.lattice.decide import Word, decide_from
from asr.lattice.posteriors import Posteriors
from asr.lm.ngrams import is_ngram
from asr.recognize.model import Model
from asr.recognize.recognizer import Hypothesis
from asr.recognize.trees import tree_confidence

Confidence = str  # "calibrated", "tree", or the name of one of the thesis's measures


class TimedWord(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float  # the probability that the word is right


def decide_words(hypothesis: Hypothesis, model: Model) -> tuple[list[Word], dict[str, Floats]]:
    """The words, and the features of each that a calibration combines."""
    graph, evidence = hypothesis
    if graph is None:
        return [], {}
    weights, rule, normalisation = model.decision
    if rule == "consensus" and not is_ngram(model.lm):
        rule = "tfer"  # consensus mixes paths, and so could leave a grammar
    posteriors = Posteriors(graph, weights)
    words = decide_from(posteriors, rule, normalisation)
    if not words:
        return [], {}
    phones = score_phones(graph, words, evidence, model.vocabulary)
    acoustic = acoustic_features(graph, words, phones, evidence.loop_cost)
    return words, graph_features(posteriors, words) | acoustic


def timed_words(
    hypothesis: Hypothesis,
    model: Model,
    start: Seconds,
    duration: Seconds,
    confidence: Confidence = "calibrated",
) -> list[TimedWord]:
    """`start` and `duration` place the utterance in its recording."""
    words, features = decide_words(hypothesis, model)
    graph, evidence = hypothesis
    if not graph or not words:
        return []
    if confidence == "calibrated":
        scores = (model.calibration or UNTUNED).apply(features)
    elif confidence == "tree":
        edges = np.array([word.edge for word in words], int)
        scores = tree_confidence(model, graph, edges, evidence.snr)
    else:
        scores = measure(confidence, Posteriors(graph, model.decision.weights), words)
    step, timed = model.acoustics.front_end.analysis.step, []
    for word, score in zip(words, scores.tolist(), strict=True):
        parts = word.text.split("_") if word.text.strip("_") == word.text else [word.text]
        bounds = start + np.linspace(
            word.start * step, min(word.end * step, duration), len(parts) + 1
        )
        bounds = (np.floor(bounds * 1000 + 1e-6) / 1000).tolist()
        timed += [TimedWord(part, bounds[i], bounds[i + 1], score) for i, part in enumerate(parts)]
    return timed
