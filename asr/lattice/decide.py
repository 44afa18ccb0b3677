"""Decision rules: from a graph to one sentence. Equation numbers are those of Wessel's thesis."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints
from asr.lattice.confusion import confusion_network
from asr.lattice.graph import NO_WORD, Weights, WordGraph
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors

Rule = Literal["map", "posterior", "tfer", "consensus"]
RULES: tuple[Rule, ...] = get_args(Rule)
NORMALISATION = 0.05  # λ of (7.20)
_REPEAT_PENALTY = 1e-5  # frame errors cannot tell one word from the same word twice


class Word(NamedTuple):
    text: str
    start: int  # frames; words never overlap, and start < end
    end: int
    edge: int  # after consensus, the word's weightiest edge, whose times may differ a little
    confidence: float  # the highest posterior of the word in any of its frames: (5.7)


def decide(
    graph: WordGraph, weights: Weights, rule: Rule = "map", normalisation: float = NORMALISATION
) -> list[Word]:
    """The words that a decision rule chooses, with their frames and posteriors.

    `normalisation` is λ of the tfer rule, from 0 (count frames) to 1 (count words).
    """
    return decide_from(Posteriors(graph, weights), rule, normalisation)


def decide_from(
    posteriors: Posteriors, rule: Rule = "map", normalisation: float = NORMALISATION
) -> list[Word]:
    """`decide` with posteriors that are already computed."""
    graph = posteriors.graph
    edges = choose_edges(posteriors, rule, normalisation)
    spans = graph.spans(edges)
    start, end = _without_overlap(spans.start, spans.end, graph.frames)
    columns = (column.tolist() for column in (start, end, edges, posteriors.frame.peak(spans)))
    return list(map(Word, graph.spell(edges), *columns))


def choose_edges(posteriors: Posteriors, rule: Rule, normalisation: float = NORMALISATION) -> Ints:
    """The word edges that a rule picks, in order. Only those of consensus may be no path."""
    graph = posteriors.graph
    if not 0 <= normalisation < np.inf:
        raise InputError(f"the normalisation must be 0 or more, not {normalisation}")
    if rule == "consensus":
        network = confusion_network(posteriors)
        return network.edge[network.winners()]
    if rule == "map":
        costs = posteriors.costs
    elif rule == "posterior":
        costs = _posterior_costs(posteriors)[graph.hypothesis_of]
    elif rule == "tfer":
        costs = _frame_errors(posteriors, normalisation)[graph.hypothesis_of]
    else:
        raise InputError(f"no decision rule is called {rule}; choose from {', '.join(RULES)}")
    path = best_path(graph, costs)
    return path[graph.word[path] != NO_WORD]


def _posterior_costs(posteriors: Posteriors) -> Floats:
    """Each hypothesis's negated log posterior, (7.15). Null edges that take no time are free."""
    word, start, end = posteriors.graph.hypotheses
    return -np.log(posteriors.hypothesis + 1e-300) * ((word != NO_WORD) | (start < end))


def _frame_errors(posteriors: Posteriors, normalisation: float) -> Floats:
    """Each hypothesis's expected frame errors, normalised by its length, (7.20)."""
    word, start, end = spans = posteriors.graph.hypotheses
    errors = end - start - posteriors.frame.total(spans)
    divisor = 1.0 + normalisation * np.maximum(end - start - 1, 0)
    return errors / divisor + _REPEAT_PENALTY * (word != NO_WORD)


def _without_overlap(start: Ints, end: Ints, frames: int) -> tuple[Ints, Ints]:
    """Share contested frames evenly, and give each word at least one."""
    bounds = np.column_stack([start, end]).ravel()
    least = np.arange(1, len(bounds) + 1) // 2
    slack = bounds - least
    level = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) // 2
    bounds = level.clip(0, max(0, frames - len(start))) + least
    return bounds[::2], bounds[1::2]
