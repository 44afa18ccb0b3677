"""Keeping confidence true at any beam.

A narrow beam hides a word's rivals, so the word looks surer although it is more often wrong.
A calibration therefore stands for the default beams, and its logit is shifted at any others.
The shifts were fitted on dev speech by `tools/benchmark_confidence_beams.py`.
"""

from dataclasses import replace

import numpy as np

from asr.base.types import Floats
from asr.confidence.calibration import UNTUNED, Calibration, Features
from asr.search.decoder import Pruning

GRAPH_BEAM = 10.0  # the narrowest from which words and their confidence are taken

_BY_BEAM = {
    4.0: -4.0,
    6.0: -2.5,
    8.0: -1.2,
    9.5: -0.65,
    11.0: -0.25,
    12.5: 0,
    15.0: 0.25,
    20.0: 0.45,
}
_BY_GRAPH_BEAM = {1.0: -1.8, 3.0: -1.0, 6.0: -0.35, GRAPH_BEAM: 0, 14.0: 0.11, 20.0: 0.16}
_POSTERIOR_SHARES = 0.65, 0.2  # of the two shifts: posteriors move less than the number of rivals


def confidence_pruning(asked: Pruning) -> Pruning:
    """What to recognise with. A narrower graph beam is only for the graphs that are handed out."""
    return replace(asked, graph_beam=max(asked.graph_beam, GRAPH_BEAM))


def calibrated_confidence(
    calibration: Calibration | None, features: Features, pruning: Pruning
) -> Floats:
    """The probability that each word is right, from the features of a graph that `pruning` made."""
    calibration = calibration or UNTUNED
    return calibration.shifted(_shift(calibration, pruning)).apply(features)


def as_if_default(calibration: Calibration, pruning: Pruning) -> Calibration:
    """Turn a calibration that was fitted on graphs made with `pruning` into one to store."""
    return calibration.shifted(-_shift(calibration, pruning))


def _shift(calibration: Calibration, pruning: Pruning) -> float:
    shifts = [
        np.interp(beam, list(table), list(table.values()))
        for beam, table in ((pruning.beam, _BY_BEAM), (pruning.graph_beam, _BY_GRAPH_BEAM))
    ]
    return float(np.dot(shifts, (1, 1) if "rivals" in calibration.names else _POSTERIOR_SHARES))
