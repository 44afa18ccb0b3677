"""Cepstra of a signal that arrives in pieces."""

from collections.abc import Iterable

import numpy as np

from asr.base.types import Floats
from asr.frontend.mfcc import Cepstra, MfccSettings


class OnlineMfcc:
    def __init__(self, mfcc: MfccSettings) -> None:
        self._mfcc, self._pending = mfcc, np.zeros(mfcc.margin, np.float32)

    def feed(self, samples: Floats) -> Cepstra:
        """The frames whose windows these samples complete."""
        mfcc, samples = self._mfcc, np.concatenate([self._pending, samples])
        frames = max((len(samples) - round(mfcc.window * mfcc.rate)) // mfcc.hop + 1, 0)
        self._pending = samples[frames * mfcc.hop :]
        return mfcc.windows(samples, frames)


def join_cepstra(parts: Iterable[Cepstra]) -> Cepstra:
    return Cepstra(*map(np.concatenate, zip(*parts, strict=True)))


def slice_cepstra(cepstra: Cepstra, start: int, end: int | None = None) -> Cepstra:
    return Cepstra(cepstra.values[start:end], cepstra.loudness[start:end])
