"""Where a forced alignment fits so badly that its text may be wrong."""

from collections.abc import Iterator

import numpy as np

from asr.base.types import Bools, Floats
from asr.recognize.forced import Forced
from asr.search.phone_graph import PAUSE

_SUSPECT = 11.0  # a mean misfit over _WINDOW frames
_WINDOW = 20
_REACH = 20  # frames on each side, as a fault pushes its neighbours about


def is_suspect(loss: Floats) -> Bools:
    """By frame, from each frame's misfit."""
    return _nearby_sum(loss, _WINDOW) >= _SUSPECT * min(_WINDOW, len(loss))


def suspect_stretches(forced: Forced, loss: Floats) -> Iterator[tuple[slice, slice]]:
    """The words and the frames of each. No word is cut."""
    token = np.repeat(forced.token, np.diff(forced.first_frame))
    near = _nearby_sum(is_suspect(loss), 2 * _REACH) > 0
    near |= np.isin(token, token[near]) & (token != PAUSE)
    for start, end in np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2):
        first, last = (token[:frame].max(initial=PAUSE) + 1 for frame in (start, end))
        yield slice(first, last), slice(start, end)


def _nearby_sum(values: Floats | Bools, width: int) -> Floats:
    return np.convolve(values, np.ones(width))[width // 2 :][: len(values)]
