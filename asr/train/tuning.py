"""Fitting a model's weights, decision rule and confidence to held-out speech."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints
from asr.base.workers import Workers
from asr.confidence.calibration import LEAST_EXAMPLES, fit_calibration, stack_features
from asr.confidence.features import graph_features
from asr.confidence.tuning import Tuning, tune
from asr.corpus.utterance import Skipped, Utterance
from asr.evaluate.alignment import Counts, align_words
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.evaluate.significance import compare_samples
from asr.lattice.decide import Word, decide, decide_from
from asr.lattice.foreign import Lattice
from asr.lattice.graph import WordGraph
from asr.lattice.posteriors import Posteriors
from asr.recognize.batch import Recognized, recognize_corpus
from asr.recognize.model import Decision, Model
from asr.recognize.recognizer import Recognizer, Settings
from asr.recognize.words import decide_words

log = logging.getLogger(__name__)

_CHANCE = 0.05
_MOST_UTTERANCES = 3000  # their graphs and features are held in memory


def tune_model(
    model: Model, dev: Sequence[Utterance], workers: Workers, settings: Settings | None = None
) -> tuple[Model, list[Skipped]]:
    """Decode `dev` once, and fit the model to the result."""
    results, skipped = recognize_dev(model, dev, workers, settings)
    return fit_model(model, results), skipped


def recognize_dev(
    model: Model, dev: Sequence[Utterance], workers: Workers, settings: Settings | None = None
) -> tuple[list[Recognized], list[Skipped]]:
    dev = [utterance for utterance in dev if utterance.text is not None]
    dev = dev[:: len(dev) // _MOST_UTTERANCES + 1]
    results = list(recognize_corpus(Recognizer(model, settings), dev, _unchanged, workers))
    skipped = [each for each in results if isinstance(each, Skipped)]
    return [each for each in results if isinstance(each, Recognized)], skipped


def fit_model(model: Model, results: Sequence[Recognized]) -> Model:
    """Tune on the graphs, then calibrate on the words that those weights give."""
    heard = [each for each in results if each.hypothesis.graph]
    if not heard:
        raise InputError("the dev corpus has no transcribed utterance that could be decoded")
    references = [plain_words(each.utterance.text or "") for each in heard]
    graphs = [each.hypothesis.graph for each in heard if each.hypothesis.graph]
    tuning = tune(graphs, references, model.decision.weights)
    model = _with_tuning(model, tuning, graphs, references)
    decided = [decide_words(each.hypothesis, model) for each in heard]
    return _calibrated(model, decided, references)


def tune_on_graphs(
    model: Model, lattices: Iterable[Lattice], references: Mapping[str, Sequence[str]]
) -> tuple[Model, Tuning]:
    """Tune without decoding. A model without a calibration gets one from the graphs alone."""
    known = [each for each in lattices if each.utterance in references]
    graphs, said = [each.graph for each in known], [references[each.utterance] for each in known]
    tuning = tune(graphs, said, known[0].weights if known else model.decision.weights)
    model = _with_tuning(model, tuning, graphs, said)
    if model.calibration:
        return model, tuning
    decided = []
    for graph in graphs:
        posteriors = Posteriors(graph, model.decision.weights)
        words = decide_from(posteriors, model.decision.rule, model.decision.normalisation)
        decided.append((words, graph_features(posteriors, words) if words else {}))
    return _calibrated(model, decided, said), tuning


def count_errors(graph: WordGraph | None, decision: Decision, said: Sequence[str]) -> Counts:
    heard = " ".join(word.text for word in decide(graph, *decision)) if graph else ""
    return align_words(said, plain_words(heard)).counts


def _with_tuning(
    model: Model, tuning: Tuning, graphs: Sequence[WordGraph], said: Sequence[Sequence[str]]
) -> Model:
    """The best of many settings always gains a little on dev, so only a clear gain counts."""

    def samples(decision: Decision) -> Ints:
        counts = map(count_errors, graphs, repeat(decision), said)
        return np.array([(each.errors, each.words) for each in counts])

    decision, tuned = model.decision, Decision(tuning.weights, tuning.rule, tuning.normalisation)
    errors, fewer = samples(decision), samples(tuned)
    comparison = compare_samples(errors, fewer)
    if comparison.difference < 0 and comparison.p_value < _CHANCE:
        decision, errors = tuned, fewer
    log.info(
        "dev: WER %.2f with LM weight %.1f, word penalty %.1f and the %s rule",
        *(100 * errors[:, 0].sum() / max(errors[:, 1].sum(), 1), *decision.weights[:2]),
        decision.rule,
    )
    return replace(model, decision=decision)


def _calibrated(
    model: Model,
    decided: Sequence[tuple[list[Word], dict[str, Floats]]],
    references: Sequence[Sequence[str]],
) -> Model:
    labels = zip(references, ([word.text for word in words] for words, _ in decided), strict=True)
    correct = np.concatenate([recognized_correctly(*pair) for pair in labels])
    if min(correct.sum(), (~correct).sum()) < LEAST_EXAMPLES:
        log.info("dev has too few right or wrong words to calibrate on; confidence stays as it was")
        return model
    features = stack_features([features for words, features in decided if words])
    return replace(model, calibration=fit_calibration(features, correct))


def _unchanged(result: Recognized) -> Recognized:
    return result
