"""Warps of the frequency axis, as by a longer or shorter vocal tract, with no need for audio."""

from functools import lru_cache

import numpy as np

from asr.base.types import Floats
from asr.frontend.mfcc import MfccSettings

LARGEST_WARP = 0.035  # the shift of the middle of the band, as a share of the mel scale
_CANDIDATES = 7


def has_spectrum(mfcc: MfccSettings) -> bool:
    """Whether normalised cepstra are a cosine transform of a log spectrum less its mean."""
    return mfcc.kind == "mfcc" and mfcc.normalise == "mean" and not mfcc.energy


def spectral_warps(shifts: Floats, bands: int) -> Floats:
    """A matrix for log spectra for each shift. The ends of the band stay where they are."""
    place = np.linspace(0, 1, bands)
    source = place + shifts[:, None] * np.sin(np.pi * place)
    # Interpolating along cosines, unlike along straight lines, does not blur the spectrum.
    order = np.pi / bands * np.arange(bands)[:, None]
    plain = np.cos(order * (np.arange(bands) + 0.5))
    warped = np.cos(order * (source[:, None] * (bands - 1) + 0.5))
    return (np.linalg.inv(plain) @ warped).astype(np.float32)


@lru_cache(maxsize=8)
def cepstral_warps(mfcc: MfccSettings) -> Floats:
    """The candidates of vocal tract length normalisation (VTLN), as matrices for whole frames."""
    shifts, size = np.linspace(-LARGEST_WARP, LARGEST_WARP, _CANDIDATES), mfcc.cepstra
    warps = np.tile(np.eye(mfcc.dimensions, dtype=np.float32), (_CANDIDATES, 1, 1))
    to_spectrum = np.linalg.pinv(mfcc.cosines)
    warps[:, :size, :size] = to_spectrum @ spectral_warps(shifts, mfcc.filters) @ mfcc.cosines
    return warps
