"""How much an outside LM counts, and choosing that on dev speech."""

from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Self

import msgspec
import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints, StrPath
from asr.confidence.tuning import lowest_place, smooth_errors
from asr.evaluate.alignment import align_words
from asr.evaluate.origin import read_record
from asr.evaluate.plain import plain_words
from asr.evaluate.transcripts import read_transcripts
from asr.lattice.graph import Weights
from asr.results.graphs import as_graph_set
from asr.results.outside import ScoredCandidates, SentenceScorer, scored_lists

_SHARES = np.linspace(0, 1, 11).round(1)
_LM_FACTORS = 1.1 ** np.arange(-3, 4)
_PENALTY_STEPS = 0.5 * np.arange(-4, 5)


@dataclass(frozen=True)
class Interpolation:
    """The LM cost becomes (1 - `share`) × the graph's + `share` × the outside LM's.

    An LM weight or a word penalty of None is the graph's own.
    """

    share: float = 0.5
    lm_weight: float | None = None
    word_penalty: float | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.share, Real) and 0 <= float(self.share) <= 1):
            raise InputError(f"the outside LM's share is from 0 to 1, not {self.share!r}")
        self.weights(Weights())

    def weights(self, own: Weights) -> Weights:
        """A graph's weights with those of this interpolation in their place."""
        new = {"lm_weight": self.lm_weight, "word_penalty": self.word_penalty}
        return own._replace(**{name: value for name, value in new.items() if value is not None})

    @classmethod
    def of_folder(cls, folder: StrPath) -> Self:
        """The interpolation with which a folder was rescored."""
        record = read_record(folder)
        try:
            return msgspec.convert(record and record.settings.get("interpolation"), cls)
        except msgspec.ValidationError:
            raise InputError("is not a result of `asr lattice rescore-nbest`", folder) from None


def tune_interpolation(
    graphs: StrPath,
    scorer: SentenceScorer | StrPath,
    reference: StrPath,
    *,
    n: int = 20,
    batch_size: int = 64,
    encoding: str = "utf-8",
) -> Interpolation:
    """The share, LM weight and word penalty that give dev speech the fewest word errors.

    The other arguments are as in `rescore_nbest`. Error counts are smoothed over the grid, since
    its lowest point is mostly luck.
    """
    references, stored = read_transcripts(reference, encoding), as_graph_set(graphs)
    grid: list[tuple[float, float, float]] = []
    errors = np.zeros((len(_SHARES), len(_LM_FACTORS), len(_PENALTY_STEPS)))
    for (name, _, weights), lists in scored_lists(stored, scorer, n, batch_size, encoding):
        if name in references:
            lm_weights = (weights.lm_weight * _LM_FACTORS).round(2).tolist()
            penalties = (weights.word_penalty + _PENALTY_STEPS).round(3).tolist()
            grid = grid or list(product(_SHARES.tolist(), lm_weights, penalties))
            for each, wrong in zip(lists, _errors(lists, references[name]), strict=True):
                errors += wrong[_costs(each, np.array(grid)).argmin(axis=1)].reshape(errors.shape)
    if not grid:
        raise InputError(f"has no utterance id of the graphs of {stored.path}", reference)
    return Interpolation(*grid[lowest_place(smooth_errors(errors))])


def _costs(scored: ScoredCandidates, grid: Floats) -> Floats:
    """[points of the grid, sentences]."""
    share, lm_weight, penalty = grid.T[:, :, None]
    acoustic, pronunciation, words = np.array(
        [(each.acoustic, each.pronunciation, each.words) for each in scored.candidates]
    ).T
    return acoustic / lm_weight + scored.language(share) + pronunciation + penalty * words


def _errors(lists: list[ScoredCandidates], reference: list[str]) -> list[Ints]:
    """Each sentence's word errors. The best sentences of several lists divide the reference."""
    sentences = [[plain_words(x.text) for x in each.candidates] for each in lists]
    alignment = align_words(reference, [word for each in sentences for word in each[0]])
    steps = np.array(list(alignment.steps), "U1")
    said = np.append(0, (steps != "I").cumsum()[steps != "D"])  # after each hypothesis word
    bounds = [0, *said[np.cumsum([len(each[0]) for each in sentences])[:-1]], len(reference)]
    return [
        np.array([align_words(reference[first:last], words).counts.errors for words in each])
        for each, first, last in zip(sentences, bounds, bounds[1:], strict=False)
    ]
