"""Perceptual linear prediction, as Kaldi computes it."""

import numpy as np

from asr.base.types import Floats

_COMPRESSION = 0.33333  # from intensity to loudness


def plp_cepstra(energies: Floats, centres: Floats, count: int) -> Floats:
    """From mel energies [frames, filters] to the cepstra of an all-pole fit, [frames, count].

    `centres` are the filters' in hertz. The zeroth cepstrum is the log of the prediction error.
    """
    square = centres**2
    hearing = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    loudness = np.pad((energies * hearing) ** _COMPRESSION, ((0, 0), (1, 1)), "edge")
    correlation = np.fft.irfft(loudness)[:, :count].T
    error, predictor = correlation[0], np.zeros_like(correlation)
    predictor[0] = 1
    for order in range(1, count):  # Levinson and Durbin's recursion
        reflection = -(predictor[:order] * correlation[order:0:-1]).sum(axis=0) / error
        predictor[: order + 1] += reflection * predictor[order::-1]
        error = error * np.maximum(1 - reflection**2, 1e-5)
    cepstra = -predictor
    for n in range(2, count):
        cepstra[n] -= np.arange(1, n) @ (cepstra[1:n] * predictor[n - 1 : 0 : -1]) / n
    cepstra[0] = np.log(error)
    return cepstra.T
