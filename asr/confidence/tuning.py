"""Choosing weights, the decision rule and the tagging threshold from stored graphs."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints
from asr.evaluate.alignment import align_words
from asr.evaluate.confidence import best_threshold
from asr.evaluate.plain import recognized_correctly, recognized_parts
from asr.lattice.decide import NORMALISATION, Rule, choose_edges
from asr.lattice.graph import NO_WORD, Weights, WordGraph, concatenate
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors
from asr.lattice.prune import prune

# Graphs were pruned at the starting weights, so they say little about weights far from those.
_LM_FACTORS = 1.1 ** np.arange(-5, 6)
_PENALTY_STEPS = 0.5 * np.arange(-3, 4)
_SCALES = (0.5, 0.7, 1.0, 1.4)
_RULE_PENALTY_STEPS = (-1.0, -0.5, 0.0)  # rules that weigh posteriors drop more words than MAP
_NORMALISATIONS = (0.01, 0.02, NORMALISATION, 0.1, 0.25, 1.0)
_POSTERIOR_RULES: tuple[Rule, ...] = ("consensus", "tfer", "posterior")
_POSTERIOR_BEAM = 6.0


class Tuning(NamedTuple):
    weights: Weights
    rule: Rule
    normalisation: float  # λ of the tfer rule
    threshold: float  # for tagging by the maximum frame posterior
    error_rates: dict[Rule, float]  # each rule's WER on the tuning data, at its own best settings
    rule_weights: dict[Rule, Weights]  # those settings


class _Choice(NamedTuple):
    smoothed_errors: float
    errors: int
    weights: Weights


def tune(
    graphs: Sequence[WordGraph], references: Sequence[Sequence[str]], weights: Weights
) -> Tuning:
    """Search around `weights`, with which the graphs were made. References hold plain words.

    Error counts are smoothed over each grid, since its lowest point is mostly luck.
    """
    if not graphs:
        raise InputError("tuning needs word graphs with references")
    whole = _Trial(graphs, references)
    grid = [
        Weights(round(weights.lm_weight * factor, 2), weights.word_penalty + step)
        for factor, step in product(_LM_FACTORS.tolist(), _PENALTY_STEPS.tolist())
    ]
    errors = [whole.errors(best_path(whole.graph, whole.graph.costs(each))) for each in grid]
    smoothed = smooth_errors(np.reshape(errors, (len(_LM_FACTORS), -1)))
    best = lowest_place(smoothed)
    weights = grid[best]

    # Word errors hardly move with the posterior scale and tagging errors do, so both choose it.
    trial = _Trial([prune(graph, weights, _POSTERIOR_BEAM) for graph in graphs], references)
    scaled = [weights._replace(posterior_scale=scale) for scale in _SCALES]
    mistagged = np.array([trial.tagging(each, "map")[1] for each in scaled])
    choices: dict[Rule, _Choice] = {
        "map": _Choice(
            smoothed.item(best), errors[best], scaled[lowest_place(smooth_errors(mistagged))]
        )
    }
    grid = [
        Weights(weights.lm_weight, weights.word_penalty + step, scale)
        for scale, step in product(_SCALES, _RULE_PENALTY_STEPS)
    ]
    table = np.array([trial.errors_by_rule(each) for each in grid])
    for rule, column in zip(_POSTERIOR_RULES, table.T, strict=True):
        smoothed = smooth_errors(column.reshape(len(_SCALES), -1))
        best = lowest_place(smoothed + mistagged[:, None])
        choices[rule] = _Choice(smoothed.item(best), int(column[best]), grid[best])

    posteriors = Posteriors(trial.graph, choices["tfer"].weights)
    errors = [trial.errors(choose_edges(posteriors, "tfer", each)) for each in _NORMALISATIONS]
    best = lowest_place(smooth_errors(np.array(errors)))
    choices["tfer"] = choices["tfer"]._replace(errors=errors[best])
    normalisation = _NORMALISATIONS[best]

    rule = min(choices, key=lambda rule: choices[rule].smoothed_errors)
    spoken = max(sum(map(len, references)), 1)
    error_rates = {name: 100 * choice.errors / spoken for name, choice in choices.items()}
    threshold, _ = whole.tagging(choices[rule].weights, rule, normalisation)
    weights_of = {name: choice.weights for name, choice in choices.items()}
    return Tuning(weights_of[rule], rule, normalisation, threshold, error_rates, weights_of)


def smooth_errors(errors: Floats) -> Floats:
    """Average over a grid with a Gaussian one step wide."""
    points = np.indices(errors.shape).reshape(errors.ndim, -1).T
    closeness = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2)
    return (closeness @ errors.ravel() / closeness.sum(axis=1)).reshape(errors.shape)


def lowest_place(errors: Floats) -> int:
    """The flat index of a grid's minimum. Ties go to the centre."""
    points = np.indices(errors.shape).reshape(errors.ndim, -1).T
    off_centre = ((points - np.array(errors.shape) // 2) ** 2).sum(axis=1)
    return int((errors.ravel() + 1e-6 * off_centre).argmin())


class _Trial:
    """All graphs as one, so that a setting costs a few large array operations."""

    def __init__(self, graphs: Sequence[WordGraph], references: Sequence[Sequence[str]]) -> None:
        # A sure word between utterances keeps confusion networks from mixing their words.
        ints, cost = np.array([0, 1], np.int32), np.zeros(1, np.float32)
        zero, one = ints[:1], ints[1:]
        border = WordGraph([""], ints, zero, one, zero, zero, cost, cost, cost)
        self.graph = concatenate([each for graph in graphs for each in (graph, border)])
        self._borders = np.cumsum([len(graph.word) + 1 for graph in graphs]) - 1
        self._references = references
        self._plain = [*map(recognized_parts, self.graph.words)]
        self._count = cache(self._count_errors)

    def errors(self, edges: Ints) -> int:
        return sum(self._count(*each) for each in enumerate(self._sentences(edges)))

    def errors_by_rule(self, weights: Weights) -> list[int]:
        posteriors = Posteriors(self.graph, weights)
        return [self.errors(choose_edges(posteriors, rule)) for rule in _POSTERIOR_RULES]

    def tagging(
        self, weights: Weights, rule: Rule, normalisation: float = NORMALISATION
    ) -> tuple[float, int]:
        """The best threshold and how many words it tags wrongly."""
        posteriors = Posteriors(self.graph, weights)
        edges = self._spoken(choose_edges(posteriors, rule, normalisation))
        confidence = posteriors.frame.peak(self.graph.spans(edges))
        correct = np.concatenate(
            [
                recognized_correctly(reference, [self.graph.words[word] for word in sentence])
                for reference, sentence in zip(
                    self._references, self._sentences(edges), strict=True
                )
            ]
        )
        threshold = best_threshold(confidence, correct)
        return threshold, int(((confidence >= threshold) != correct).sum())

    def _spoken(self, edges: Ints) -> Ints:
        word = self.graph.word[edges]
        return edges[(word != NO_WORD) & (word != self.graph.word[-1])]

    def _sentences(self, edges: Ints) -> list[tuple[int, ...]]:
        edges = self._spoken(edges)
        sizes = np.bincount(self._borders.searchsorted(edges), minlength=len(self._borders))
        words, ends = self.graph.word[edges].tolist(), sizes.cumsum().tolist()
        return [tuple(words[a:b]) for a, b in zip([0, *ends], ends, strict=False)]

    def _count_errors(self, utterance: int, sentence: tuple[int, ...]) -> int:
        words = [part for word in sentence for part in self._plain[word]]
        return align_words(self._references[utterance], words).counts.errors
