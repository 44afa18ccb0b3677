"""Combining subspace mixtures with diagonal ones that may have been adapted to a speaker."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.sgmm import Sgmm
from asr.acoustic.statistics import Frames, score_frames
from asr.base.types import Floats, Ints

_SHARPENING = 1.33  # subspace mixtures are flatter, and the same LM weight should serve
_FLOOR = -2.5  # full covariances are too sure of themselves on speech unlike their training


class SgmmRescorer(NamedTuple):
    """Its evidence is the ratio of its two models, so that what MLLR gains is kept."""

    sgmm: Sgmm
    mixtures: Mixtures  # trained on the same frames

    def cost_changes(self, adapted: Mixtures, features: Floats, frame: Ints, state: Ints) -> Floats:
        """What to add to the costs under `adapted` of (frame, state) pairs, which may repeat.

        Each frame's best cost stays as it was, so that costs still compare with those of a search.
        """
        keys, pair = np.unique(frame.astype(np.int64) * adapted.states + state, return_inverse=True)
        frame, state = (column.astype(np.int32) for column in np.divmod(keys, adapted.states))
        pairs = Frames(features[frame], state, np.ones(len(state), np.float32))
        own, plain = (score_frames(each, pairs)[0] for each in (adapted, self.mixtures))
        ratio = self.sgmm.log_likelihood(features, frame, state) - plain
        both = _SHARPENING * own + np.logaddexp(ratio, _FLOOR)
        _, first, counts = np.unique(frame, return_index=True, return_counts=True)
        level = np.maximum.reduceat(own, first) - np.maximum.reduceat(both, first)
        return (own - both - level.repeat(counts))[pair]
