"""Cepstra of a signal that arrives in blocks."""

import math

import numpy as np

from asr.base.types import Floats
from asr.frontend.mfcc import Cepstra, MfccSettings

_PITCH_CONTEXT, _PITCH_BLOCK = 100, 200  # frames


class CepstraStream:
    """Gives the frames that `mfcc` gives for the whole signal, however it is cut into blocks.

    Pitch is tracked through a few seconds at a time, so it comes later and differs a little.
    """

    def __init__(self, mfcc: MfccSettings) -> None:
        self.mfcc, self._has_pitch = mfcc, mfcc.pitch != "none"
        self._context = _PITCH_CONTEXT if self._has_pitch else math.ceil(mfcc.window / mfcc.step)
        self._samples = np.empty(0, np.float32)
        self._given = 0  # frames at the start of `_samples`, which stay as context
        self._nothing = mfcc(self._samples)

    def feed(self, samples: Floats) -> Cepstra:
        """The frames that these samples complete."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        hop, parts = self.mfcc.hop, [self._nothing]
        least = _PITCH_BLOCK if self._has_pitch else 1
        while (ready := len(self._samples) // hop - self._context - self._given) >= least:
            end = self._given + (least if self._has_pitch else ready)
            cepstra = self.mfcc(self._samples[: (end + self._context) * hop])
            parts.append(Cepstra(*(column[self._given : end] for column in cepstra)))
            self._given = min(end, self._context)
            self._samples = self._samples[(end - self._given) * hop :]
        return Cepstra(*map(np.concatenate, zip(*parts, strict=True)))

    def finish(self) -> Cepstra:
        """The last frames, once the signal has ended."""
        rest = Cepstra(*(column[self._given :] for column in self.mfcc(self._samples)))
        self._samples, self._given = self._samples[:0], 0
        return rest
