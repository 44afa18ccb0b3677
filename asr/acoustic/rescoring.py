"""Scores that combine several models, for the (frame, tied state) pairs that a word graph holds."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.sgmm import Sgmm
from asr.base.types import Floats, Ints


class SgmmRescorer(NamedTuple):
    """Adds the log ratio of the SGMM to its baseline, so that what MLLR has gained is kept."""

    sgmm: Sgmm
    baseline: Decodable  # the diagonal mixtures that were trained on the same frames
    scale: float  # on the adapted mixtures' log likelihood
    floor: float  # of the log ratio

    def scores(
        self, model: Decodable, features: Floats, frame: Ints, state: Ints, own: Floats
    ) -> Floats:
        """The combined log likelihood of each pair, given its `own` under the mixtures `model`.

        `frame` must be sorted.
        """
        is_baseline = model is self.baseline
        plain = own if is_baseline else self.baseline.score_pairs(features, frame, state)
        ratio = self.sgmm.log_likelihood(features, frame, state) - plain
        return self.scale * own + np.logaddexp(ratio, self.floor)


class MixtureRescorer(NamedTuple):
    """Interpolates a neural network's scores with those of the mixtures, and of their SGMM."""

    mixtures: Decodable
    features: Floats  # the mixtures'
    sgmm: SgmmRescorer | None
    network_weight: float
    mixture_weight: float

    def scores(
        self, model: Decodable, features: Floats, frame: Ints, state: Ints, own: Floats
    ) -> Floats:
        """The combined log likelihood of each pair, given the network's `own`.

        `frame` must be sorted.
        """
        other = self.mixtures.score_pairs(self.features, frame, state)
        if self.sgmm:
            other = self.sgmm.scores(self.mixtures, self.features, frame, state, other)
        return self.network_weight * own + self.mixture_weight * other


Rescorer = SgmmRescorer | MixtureRescorer


def cost_changes(
    rescorer: Rescorer, model: Decodable, features: Floats, frame: Ints, state: Ints
) -> Floats:
    """What to add to the costs under `model` of (frame, state) pairs, which may repeat.

    Each frame's best cost stays as it was, so that costs still compare with those of a search.
    """
    states = len(model.loop)
    keys, pair = np.unique(frame.astype(np.int64) * states + state, return_inverse=True)
    frame, state = (column.astype(np.int32) for column in np.divmod(keys, states))
    own = model.score_pairs(features, frame, state)
    new = rescorer.scores(model, features, frame, state, own)
    _, first, counts = np.unique(frame, return_index=True, return_counts=True)
    level = np.maximum.reduceat(own, first) - np.maximum.reduceat(new, first)
    return (own - new - level.repeat(counts))[pair]
