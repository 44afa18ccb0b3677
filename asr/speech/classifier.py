"""Speech, music or noise: a small neural network that judges each frame from its surroundings.

tools/build_speech_models.py trains it.
"""

from functools import cache

import numpy as np

from asr.base.files import data_path
from asr.base.types import Floats, Ints
from asr.speech.spectra import BANDS, LEVEL, PITCH, SILENCE, VOICING, nearby_maximum

CLASSES = "speech", "music", "noise"
FILE = "models/speech.npz"
PAST, FUTURE = 40, 15  # the frames on either side that a judgement depends on

_BANDS = 16
_SPLICED = np.array([-6, -4, -2, -1, 0, 1, 2, 4, 6])
_AVERAGED = (-22, -14), (-14, -7), (8, FUTURE + 1), (-PAST, FUTURE + 1)
_NEARBY = 10  # frames on either side, whose loudest sets the level
_RANGE = 60.0  # decibels below it, beyond which all is alike
_BATCH = 1024

Layers = list[tuple[Floats, Floats]]


def speech_odds(frames: Floats, chosen: Ints) -> Floats:
    """The log odds that each of these frames, which are in order, holds speech."""
    odds = np.empty(len(chosen), np.float32)
    for first in range(0, len(chosen), _BATCH):
        batch = chosen[first : first + _BATCH]
        start = max(batch[0] - PAST, 0)
        values = network_inputs(frames[start : batch[-1] + FUTURE + 1], batch - start)
        for number, (weights, bias) in enumerate(_layers()):
            values = (np.maximum(values, 0) if number else values) @ weights + bias
        odds[first : first + _BATCH] = values[:, 0] - np.logaddexp(values[:, 1], values[:, 2])
    return np.where(frames[chosen, LEVEL] > SILENCE + 10, odds, np.minimum(odds, -5))


def network_inputs(frames: Floats, chosen: Ints) -> Floats:
    """A row for each chosen frame. It does not depend on the level of the recording."""
    frames, at = np.pad(frames.astype(np.float32), ((PAST, FUTURE), (0, 0)), "edge"), chosen + PAST
    bands = frames[:, BANDS]
    bands = np.maximum(bands[:, ::2], bands[:, 1::2])
    bands = np.maximum(bands, frames[:, LEVEL, None] - _RANGE)
    values = np.hstack([bands / 20, 2 * frames[:, VOICING]])
    values[:, _BANDS + PITCH - VOICING.start] /= 3
    level = nearby_maximum(frames[:, LEVEL], _NEARBY)[at]
    changes = np.minimum(np.abs(np.diff(values, axis=0, prepend=values[:1])), 1)
    sums, squares, changes = (
        np.cumsum(each, axis=0, dtype=np.float64) for each in (values, values * values, changes)
    )

    def mean(totals: Floats, low: int, high: int) -> Floats:
        return (totals[at + high - 1] - totals[at + low]) / (high - low - 1)

    means = [mean(sums, *span) for span in _AVERAGED]
    parts = np.concatenate([values[at[:, None] + _SPLICED], np.stack(means, 1)], 1, dtype="f4")
    relative = parts[:, :, :_BANDS] - level[:, None, None] / 20
    parts[:, :, :_BANDS] = np.clip(relative, -_RANGE / 20, 1) + 1.5
    spread = np.sqrt(np.maximum(mean(squares, *_AVERAGED[-1]) - means[-1] ** 2, 0))
    motion = [4 * mean(changes, *span) for span in ((-8, 8), _AVERAGED[-1])]
    rest = [2 * np.minimum(spread, 1), *motion]
    return np.concatenate([parts.reshape(len(at), -1), *rest], axis=1, dtype=np.float32)


@cache
def _layers() -> Layers:
    with np.load(data_path(FILE), allow_pickle=False) as stored:
        return [
            (stored[f"weights{n}"].astype(np.float32), stored[f"bias{n}"].astype(np.float32))
            for n in range(len(stored.files) // 2)
        ]
