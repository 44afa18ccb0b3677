"""Cepstra of a signal that arrives in pieces."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.base.types import Floats
from asr.frontend.mfcc import Cepstra, MfccSettings


class _Blocks(NamedTuple):
    """In frames."""

    before: int  # the context on each side
    after: int
    size: int | None = None  # None takes all that is ready


_PITCH_BLOCKS, _LIVE_PITCH_BLOCKS = _Blocks(100, 100, 1000), _Blocks(80, 20, 10)


class OnlineMfcc:
    """Gives the frames that `mfcc` gives for the whole signal, however it is cut into pieces.

    Pitch is tracked in overlapping blocks, so it differs a little. For `live` audio they are short.
    """

    def __init__(self, mfcc: MfccSettings, live: bool = False) -> None:
        reach = math.ceil((mfcc.window * mfcc.rate - mfcc.margin) / mfcc.hop) - 1
        self._mfcc, self._blocks = mfcc, _Blocks(reach, reach)
        if mfcc.pitch != "none":
            self._blocks = _LIVE_PITCH_BLOCKS if live else _PITCH_BLOCKS
        self._samples = np.empty(0, np.float32)
        self._given = 0  # frames at the start of `_samples`, which stay as context
        self._nothing = mfcc(self._samples)

    def feed(self, samples: Floats, last: bool = False) -> Cepstra:
        """The frames that these samples complete. `last` says that the signal ends with them."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        (before, after, size), hop, parts = self._blocks, self._mfcc.hop, [self._nothing]
        while (ready := len(self._samples) // hop - after - self._given) >= (size or 1):
            end = self._given + (size or ready)
            cepstra = self._mfcc(self._samples[: (end + after) * hop])
            parts.append(slice_cepstra(cepstra, self._given, end))
            self._given = min(end, before)
            self._samples = self._samples[(end - self._given) * hop :]
        if last:
            parts.append(slice_cepstra(self._mfcc(self._samples), self._given))
        return join_cepstra(parts)


def join_cepstra(parts: Iterable[Cepstra]) -> Cepstra:
    return Cepstra(*map(np.concatenate, zip(*parts, strict=True)))


def slice_cepstra(cepstra: Cepstra, start: int, end: int | None = None) -> Cepstra:
    return Cepstra(cepstra.values[start:end], cepstra.loudness[start:end])
