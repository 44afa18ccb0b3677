"""From normalised cepstra to features: splice neighbouring frames, then apply one matrix.

Derivatives, LDA and MLLT are all linear in the spliced frames, so they differ only in the matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.base.types import Float32s, Floats
from asr.frontend.mfcc import BLANK, Cepstra, MfccSettings
from asr.frontend.normalisation import Normalisation, estimate_normalisation


@dataclass(frozen=True, eq=False)
class FrontEnd:
    mfcc: MfccSettings
    silence_mean: Float32s  # [cepstra]: a typical pause, which stands in for digital silence
    matrix: Float32s  # [spliced cepstra, dimensions]
    cmn_prior: Float32s | None = None  # [cepstra]: the mean of speech before normalisation

    @property
    def context(self) -> int:
        """The frames spliced on each side."""
        return len(self.matrix) // self.mfcc.dimensions // 2

    def __call__(self, cepstra: Cepstra) -> Floats:
        return self.splice(cepstra, self.context) @ self.matrix

    def normalisation(self, speech: Sequence[Cepstra]) -> Normalisation:
        """The normalisation for one speaker's utterances."""
        return estimate_normalisation(self.mfcc, speech, self.cmn_prior)

    def splice(self, cepstra: Cepstra, context: int) -> Floats:
        """Each frame with `context` frames on each side, as one row. The ends are repeated."""
        frames, size = cepstra.values.shape
        if not frames:
            return np.empty((0, size * (2 * context + 1)), np.float32)
        padded = cepstra.values[np.clip(np.arange(-context, frames + context), 0, frames - 1)]
        padded[np.pad(cepstra.loudness <= BLANK, context, "edge")] = self.silence_mean
        return sliding_window_view(padded.ravel(), size * (2 * context + 1))[::size].copy()

    def with_matrix(self, matrix: Floats) -> "FrontEnd":
        return replace(self, matrix=np.ascontiguousarray(matrix, np.float32))


def derivative_matrix(cepstra: int, order: int, reach: int = 2) -> Floats:
    """Gives the cepstra and their first `order` derivatives, fitted to `reach` frames a side."""
    taps, offsets = [np.ones(1)], np.arange(-reach, reach + 1)
    for _ in range(order):
        taps.append(np.convolve(taps[-1], offsets / (offsets @ offsets)))
    columns = [np.pad(tap, (len(taps[-1]) - len(tap)) // 2) for tap in taps]
    return np.kron(np.stack(columns, axis=1), np.eye(cepstra)).astype(np.float32)
