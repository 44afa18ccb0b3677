"""Fitting a model's weights, decision rule and confidence to held-out speech."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints
from asr.base.workers import Workers
from asr.confidence.acoustic import Evidence
from asr.confidence.beams import as_if_default, confidence_pruning
from asr.confidence.calibration import LEAST_EXAMPLES, fit_calibration, stack_features
from asr.confidence.errors import with_gaps
from asr.confidence.features import graph_features
from asr.confidence.tuning import Tuning, tune
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.evaluate.alignment import Counts
from asr.evaluate.plain import word_fates
from asr.evaluate.significance import compare_samples
from asr.lattice.decide import Word, decide, decide_from
from asr.lattice.foreign import Lattice
from asr.lattice.graph import WordGraph
from asr.lattice.posteriors import Posteriors
from asr.recognize.model import Decision, Model
from asr.recognize.recognizer import Recognizer, Request
from asr.recognize.settings import Settings
from asr.recognize.words import Decided
from asr.search.decoder import Pruning
from asr.train.arguments import check_arguments
from asr.train.bands import change_by_band
from asr.train.corpora import reference_words

log = logging.getLogger(__name__)

_CHANCE = 0.05
_MOST_UTTERANCES = 3000  # their graphs and features are held in memory
_UTTERANCES_FOR_THEIR_FEATURES = 100  # with fewer, what all of an utterance shares fits by chance


class DevResult(NamedTuple):
    """One recognised utterance of the dev set."""

    reference: list[str]  # plain words
    graph: WordGraph | None
    evidence: Evidence | None


def tune_model(
    model: Model,
    dev: Corpus | Sequence[Utterance],
    workers: Workers | None = None,
    settings: Settings | None = None,
) -> tuple[Model, list[Skipped]]:
    """Decode held-out speech once, and set the model's weights, decision rule and calibration.

    Returns the new model and the utterances that were left out.
    """
    check_arguments("model", model=model, workers=workers)
    utterances = dev.utterances if isinstance(dev, Corpus) else dev
    if not isinstance(utterances, Sequence) or not all(
        isinstance(u, Utterance) for u in utterances
    ):
        raise InputError("`dev` must be a Corpus from `read_corpus`, or a list of its utterances")
    if not (transcribed := [each for each in utterances if each.text is not None]):
        raise InputError("the dev corpus has no transcripts")

    def change(old: Model, own: list[Utterance]) -> tuple[Model, list[Skipped]]:
        threads = workers or Workers()
        results, skipped = recognize_dev(old, own, threads, settings)
        new = fit_model(old, results, (settings or Settings()).pruning)
        return with_mixture_calibration(new, own, threads, settings), skipped

    return change_by_band(model, transcribed, change)


def with_mixture_calibration(
    model: Model, dev: Sequence[Utterance], workers: Workers, settings: Settings | None
) -> Model:
    """If the model has a neural network, recognise `dev` without that, and calibrate on it."""
    if not model.acoustics.tdnn:
        return model
    results, _ = recognize_dev(alone := model.without_network(), dev, workers, settings)
    alone = calibrate(alone, results, (settings or Settings()).pruning)
    return replace(model, mixture_calibration=alone.calibration)


def recognize_dev(
    model: Model, dev: Sequence[Utterance], workers: Workers, settings: Settings | None = None
) -> tuple[list[DevResult], list[Skipped]]:
    dev = [utterance for utterance in dev if utterance.text is not None]
    corpus = Corpus(tuple(dev[:: len(dev) // _MOST_UTTERANCES + 1]))
    if settings:  # to get the whole graphs, from which confidence is taken
        settings = replace(settings, pruning=confidence_pruning(settings.pruning))
    request = Request(cut=False, keep="evidence")
    found = list(Recognizer(model, settings).recognize(corpus, workers, request))
    skipped = [each for each in found if isinstance(each, Skipped)]
    done = [each for each in found if not isinstance(each, Skipped)]
    said = reference_words([each.utterance.text or "" for each in done], model)
    results = [
        DevResult(words, each.segments[0].graph, each.segments[0].evidence)
        for each, words in zip(done, said, strict=True)
    ]
    return results, skipped


def fit_model(
    model: Model, results: Sequence[DevResult], pruning: Pruning, more: Sequence[DevResult] = ()
) -> Model:
    """Tune on graphs that were made with `pruning`, then calibrate on them and on `more`."""
    graphs = [each.graph for each in results if each.graph]
    if not graphs:
        raise InputError("the dev corpus has no transcribed utterance that could be decoded")
    said = [each.reference for each in results if each.graph]
    model = _with_tuning(model, tune(graphs, said, model.decision.weights), graphs, said)
    return calibrate(model, [*results, *more], pruning)


def calibrate(model: Model, results: Sequence[DevResult], pruning: Pruning) -> Model:
    """Fit the confidence of the model's present decision."""
    described, references = [], []
    for reference, graph, evidence in results:
        if graph and evidence:
            decided = Decided(graph, evidence, model)
            described.append((decided.words, decided.features()))
            references.append(reference)
    return _calibrated(model, described, references, confidence_pruning(pruning))


def tune_on_graphs(
    model: Model, lattices: Iterable[Lattice], texts: Mapping[str, str], pruning: Pruning
) -> tuple[Model, Tuning]:
    """Tune on stored graphs, which `pruning` made. `texts` are the transcripts, by utterance.

    A model without a calibration gets one from the graphs alone.
    """
    known = [each for each in lattices if each.utterance in texts]
    if not known:
        raise InputError("no word graph has the id of a transcribed utterance of the dev corpus")
    graphs = [each.graph for each in known]
    said = reference_words([texts[each.utterance] for each in known], model)
    tuning = tune(graphs, said, known[0].weights)
    model = _with_tuning(model, tuning, graphs, said)
    if model.calibration:
        return model, tuning
    described, (weights, rule, normalisation) = [], model.decision_in_use
    for graph in graphs:
        posteriors = Posteriors(graph, weights)
        words = decide_from(posteriors, rule, normalisation)
        described.append((words, graph_features(posteriors, words) if words else {}))
    return _calibrated(model, described, said, pruning), tuning


def count_errors(graph: WordGraph | None, decision: Decision, said: Sequence[str]) -> Counts:
    heard = [word.text for word in decide(graph, *decision)] if graph else []
    return word_fates(said, heard).counts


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
    pruning: Pruning,
) -> Model:
    labels = zip(references, ([word.text for word in words] for words, _ in decided), strict=True)
    fates = [word_fates(*pair) for pair in labels]
    correct = np.concatenate([each.correct for each in fates])
    if min(correct.sum(), (~correct).sum()) < LEAST_EXAMPLES:
        log.info("dev has too few right or wrong words to calibrate on; confidence stays as it was")
        return model
    features = stack_features([features for words, features in decided if words])
    if len(decided) < _UTTERANCES_FOR_THEIR_FEATURES:
        features = {name: each for name, each in features.items() if "utterance_" not in name}
    calibration = with_gaps(fit_calibration(features, correct), features, fates)
    return replace(model, calibration=as_if_default(calibration, pruning))
