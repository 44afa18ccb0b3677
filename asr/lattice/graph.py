"""The one word graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asr.base.types import Floats, Ints, Seconds

NO_WORD = -1  # on silence, noise and null edges, which the LM does not see


class Weights(NamedTuple):
    """How costs combine, in LM units: acoustic / lm_weight + LM + pronunciation + penalty."""

    lm_weight: float = 15.0  # the thesis's β
    word_penalty: float = 0.0  # added for each word
    posterior_scale: float = 1.0  # the thesis's αβ: multiplies the sum when posteriors are taken


@dataclass(frozen=True, eq=False)
class WordGraph:
    """An acyclic graph whose every edge lies on a path from node 0 to the last node.

    Nodes are numbered so that each edge leads to a higher one, and edges are sorted by source.
    An edge covers the frames from its source's time up to, but not including, its target's.
    Costs are unscaled negated natural logarithms.
    """

    words: Sequence[str]  # this graph's own word list
    time: Ints  # int32[nodes], in frames
    source: Ints  # int32[edges]
    target: Ints  # int32[edges]
    word: Ints  # int32[edges]: an index into `words`, or NO_WORD
    variant: Ints  # int32[edges]: which of the word's pronunciations, from 0
    acoustic: Floats  # float32[edges]: emissions and HMM transitions
    pronunciation: Floats  # float32[edges]: the variant, and pausing or not around it
    language: Floats  # float32[edges]; edges into the last node include the sentence end
    frame_step: Seconds = 0.01
