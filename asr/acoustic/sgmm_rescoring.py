"""Rescoring with a subspace mixture model (SGMM), on top of mixtures that may be adapted."""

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

    def cost_changes(self, model: Decodable, features: Floats, frame: Ints, state: Ints) -> Floats:
        """What to add to the costs under `model` of (frame, state) pairs, which may repeat.

        Each frame's best cost stays as it was, so that costs still compare with those of a search.
        """
        states = len(model.loop)
        keys, pair = np.unique(frame.astype(np.int64) * states + state, return_inverse=True)
        frame, state = (column.astype(np.int32) for column in np.divmod(keys, states))
        own = plain = model.score_pairs(features, frame, state)
        if model is not self.baseline:
            plain = self.baseline.score_pairs(features, frame, state)
        ratio = self.sgmm.log_likelihood(features, frame, state) - plain
        both = self.scale * own + np.logaddexp(ratio, self.floor)
        _, first, counts = np.unique(frame, return_index=True, return_counts=True)
        level = np.maximum.reduceat(own, first) - np.maximum.reduceat(both, first)
        return (own - both - level.repeat(counts))[pair]
