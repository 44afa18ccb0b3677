"""Getting an outside LM's costs for N-best lists, from a function or from a file."""

from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from os import PathLike
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Cost, Floats, StrPath
from asr.lattice.foreign import Lattice
from asr.results.graphs import GraphSet
from asr.results.nbest import Candidate, ScoredLists, as_cost, nbest_lists

SentenceScorer = Callable[[list[str]], Iterable[float]]  # gives natural log probabilities


class ScoredCandidates(NamedTuple):
    """An N-best list with an outside cost for each sentence."""

    candidates: list[Candidate]
    outside: Floats

    def language(self, share: float | Floats) -> Floats:
        """The LM costs when the outside LM has this share."""
        own = np.array([each.language for each in self.candidates])
        return (1 - share) * own + share * self.outside


Scored = tuple[Lattice, list[ScoredCandidates]]


def scored_lists(
    graphs: GraphSet, scorer: SentenceScorer | StrPath, n: int, batch_size: int, encoding: str
) -> Iterator[Scored]:
    """Each graph with its lists. `scorer` is a function, or a file of scored lists."""
    if isinstance(scorer, ScoredLists):
        return _from_file(graphs, scorer)
    if isinstance(scorer, str | PathLike):
        return _from_file(graphs, ScoredLists(scorer, encoding))
    if not callable(scorer):
        raise InputError("the scorer is a function from sentences to log probabilities, or a file")
    if not isinstance(batch_size, Integral) or batch_size < 1:
        raise InputError(f"the batch size must be a whole number from 1, not {batch_size!r}")
    return _from_function(graphs, scorer, n, batch_size)


def _from_function(
    graphs: GraphSet, scorer: SentenceScorer, n: int, batch_size: int
) -> Iterator[Scored]:
    """A batch holds whole utterances as far as they fit, so that it has shared beginnings."""
    waiting: list[tuple[Lattice, list[list[Candidate]]]] = []
    texts: dict[str, None] = {}

    def flush() -> Iterator[Scored]:
        listed, costs = list(texts), dict[str, Cost]()
        for first in range(0, len(listed), batch_size):
            costs |= _call(scorer, listed[first : first + batch_size])
        for lattice, lists in waiting:
            yield lattice, [_with_costs(each, costs) for each in lists]
        waiting.clear()
        texts.clear()

    for lattice in graphs.accepted():
        lists = [each.candidates for each in nbest_lists(lattice, n)]
        new = dict.fromkeys(x.text for each in lists if len(each) > 1 for x in each)
        if len(texts) + len(new) > batch_size or len(waiting) >= batch_size:
            yield from flush()
        waiting.append((lattice, lists))
        texts |= new
    yield from flush()


def _call(scorer: SentenceScorer, texts: list[str]) -> dict[str, Cost]:
    answer = scorer(list(texts))
    try:
        values = [float(each) for each in answer]
    except (TypeError, ValueError):
        raise InputError("the scorer must return one number for each sentence") from None
    if len(values) != len(texts):
        raise InputError(f"the scorer gave {len(values)} numbers for {len(texts)} sentences")
    return dict(zip(texts, map(as_cost, values), strict=True))


def _from_file(graphs: GraphSet, file: ScoredLists) -> Iterator[Scored]:
    path, problems, has_scores = file.path, [], False
    for lattice in graphs.accepted():
        costs, n, weights = file.by_id.get(lattice.utterance) or ({}, 1, None)
        lattice = lattice._replace(weights=weights or lattice.weights)
        lists = [each.candidates for each in nbest_lists(lattice, n)]
        listed = {each.text for candidates in lists for each in candidates}
        if strange := next((f"`{text}`" for text in costs if text not in listed), None):
            problem = f"{strange} is not among the {n} best of its graph"
            problems.append((lattice.utterance, f"{problem}; leave `text` as it was listed"))
            costs = {}
        elif not costs:
            problems.append((lattice.utterance, f"{path} has no scores for it"))
        has_scores |= bool(costs)
        lattice = lattice._replace(weights=lattice.weights._replace(**graphs.new_weights))
        yield lattice, [_with_costs(each, costs) for each in lists]
    if problems and not has_scores:
        cause = "{}: {}".format(*problems[0])
        raise InputError(f"fits none of the graphs of {graphs.path}; {cause}", path)
    graphs.skipped += [(name, f"not rescored: {cause}") for name, cause in problems]


def _with_costs(candidates: list[Candidate], costs: dict[str, Cost]) -> ScoredCandidates:
    """Sentences without a cost drop out. If none has one, the graph's LM stands in."""
    if scored := [each for each in candidates if each.text in costs]:
        return ScoredCandidates(scored, np.array([costs[each.text] for each in scored]))
    return ScoredCandidates(candidates, np.array([each.language for each in candidates]))
