import numpy as np
import pytest

from asr.frontend.mfcc import MfccSettings
from asr.frontend.warping import cepstral_warps


@pytest.mark.parametrize("hertz", [1500, 3000])
def test_a_warp_moves_a_formant_as_another_signal_would(hertz):
    mfcc, noise = MfccSettings(), np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, 64_000))

    def formant(centre):
        gain = 1 + 20 * np.exp(-((np.log((np.arange(len(noise)) / 4 + 1) / centre) / 0.2) ** 2))
        return mfcc(np.fft.irfft(noise * gain)).values.mean(axis=0) - flat

    flat = mfcc(np.fft.irfft(noise)).values.mean(axis=0)
    warped = formant(hertz) @ cepstral_warps(mfcc)
    closest = [
        np.linalg.norm(warped - formant(hertz * factor), axis=1).argmin()
        for factor in (1.08, 1, 0.93)
    ]
    assert closest[0] < closest[1] == 3 < closest[2]
