"""Kaldi's pitch tracker, for the models that were trained with it.

It correlates each frame with itself at every period (the normalised cross-correlation function,
NCCF), and follows the best smooth path through all frames, voiced or not.
"""

from typing import NamedTuple

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints, Seconds

_RATE, _CUTOFF = 4000, 1000  # Hz
_BALLAST = 7000.0  # shrinks the correlation of quiet frames, so that the path glides over them
_SOFT_LOWEST = 10.0  # Hz; favours short periods over their multiples
_INTERPOLATION_ZEROS = 5


class PitchSearch(NamedTuple):
    """Where the frames lie, and which pitches are looked for."""

    rate: int
    step: Seconds
    window: Seconds
    snip_edges: bool
    lowest: float  # Hz
    highest: float
    penalty: float  # these two are for Kaldi's tracker
    resolution: float


def track_by_nccf(samples: Floats, frames: int, search: PitchSearch) -> tuple[Floats, Floats]:
    """Each frame's pitch in hertz, and its correlation at that period."""
    signal = np.empty(-(-len(samples) * _RATE // search.rate))
    _downsample(samples, search.rate, _downsampling_filters(search.rate), signal)
    count = int(np.log(search.highest / search.lowest) / np.log1p(search.resolution)) + 1
    periods = (1 + search.resolution) ** np.arange(count) / search.highest
    reach = _INTERPOLATION_ZEROS / 2
    lags = np.arange(
        np.ceil(_RATE / search.highest - reach), int(_RATE / search.lowest + reach) + 1
    )
    size = int(_RATE * search.window + 1e-6)
    starts = np.arange(frames) * (hop := _RATE * search.step)
    starts += 0 if search.snip_edges else int(hop / 2) - int(size + lags[-1]) // 2
    products, norms = np.empty((2, frames, len(lags)))
    margin = size + int(lags[-1] + hop)
    padded = np.pad(signal, margin)
    _correlate(padded, np.rint(starts).astype(int) + margin, size, int(lags[0]), products, norms)

    ballast = _BALLAST * (signal.var() * size) ** 2
    weights = _windowed_sinc(periods[:, None] * _RATE - lags, 0.5, _INTERPOLATION_ZEROS)
    gains = weights * (1 - _SOFT_LOWEST * periods[:, None])
    penalty = search.penalty * np.log1p(search.resolution) ** 2
    path = _best_path(products / np.sqrt(norms + ballast + 1e-30), gains, penalty)
    correlation = np.einsum("ij,ij->i", products / np.sqrt(norms + 1e-30), weights[path])
    return 1 / periods[path], correlation.clip(-1, 1)


def _windowed_sinc(offsets: Floats, cutoff: float, zeros: int) -> Floats:
    """A low-pass filter's weights. Offsets are in samples, and the cutoff in cycles a sample."""
    x = 2 * cutoff * offsets
    return 2 * cutoff * np.sinc(x) * np.where(abs(x) < zeros, np.cos(np.pi / 2 * x / zeros) ** 2, 0)


def _downsampling_filters(rate: int) -> Floats:
    """A row for each fraction of a sample by which an output may lie after an input."""
    phases, reach = _RATE // np.gcd(rate, _RATE), rate // (2 * _CUTOFF) + 1
    offsets = np.arange(-reach, reach + 1) - (np.arange(phases) * rate % _RATE / _RATE)[:, None]
    return 32768 * _windowed_sinc(offsets, _CUTOFF / rate, 1)


def _best_path(correlation: Floats, gains: Floats, penalty: float) -> Ints:
    earlier, cost = np.empty((len(correlation), len(gains)), np.int16), np.zeros(len(gains))
    scratch = np.empty((2, len(gains) + 1)), np.empty(len(gains), np.int64)
    for start in range(0, len(correlation), 1024):
        batch = slice(start, start + 1024)
        _advance(correlation[batch] @ gains.T, penalty, cost, earlier[batch], *scratch)
    path = [cost.argmin()]
    for row in earlier[:0:-1]:
        path.append(row[path[-1]])
    return np.array(path[::-1])


@leaf_kernel
def _downsample(samples: Floats, rate: int, filters: Floats, out: Floats) -> None:
    for i in range(len(out)):
        weights, total = filters[i % len(filters)], 0.0
        first = i * rate // _RATE - len(weights) // 2
        for tap in range(max(-first, 0), min(len(weights), len(samples) - first)):
            total += weights[tap] * samples[first + tap]
        out[i] = total


@leaf_kernel
def _correlate(
    signal: Floats, starts: Ints, size: int, first_lag: int, products: Floats, norms: Floats
) -> None:
    """For each frame and lag: the inner product, and the product of the two energies."""
    for frame in range(len(starts)):
        window, mean = signal[starts[frame] :], 0.0
        for i in range(size):
            mean += window[i] / size
        for column in range(products.shape[1]):
            later, product, own, other = window[first_lag + column :], 0.0, 0.0, 0.0
            for i in range(size):
                a, b = window[i] - mean, later[i] - mean
                product, own, other = product + a * b, own + a * a, other + b * b
            products[frame, column], norms[frame, column] = product, own * other


@leaf_kernel
def _advance(
    gains: Floats, penalty: float, cost: Floats, earlier: Ints, scratch: Floats, hull: Ints
) -> None:
    """Viterbi steps. A jump costs its square, so the best origins form an envelope of parabolas."""
    old, begins = scratch[0], scratch[1]
    for frame in range(len(gains)):
        top = -1
        for j in range(len(cost)):
            old[j], crossing = cost[j], -1.0
            while top >= 0:
                k = hull[top]
                crossing = ((old[j] - old[k]) / penalty / (j - k) + j + k) / 2
                if top == 0 or crossing > begins[top]:
                    break
                top -= 1
            top += 1
            hull[top], begins[top] = j, crossing
        piece = 0
        for i in range(len(cost)):
            while piece < top and begins[piece + 1] < i:
                piece += 1
            earlier[frame, i] = k = hull[piece]
            cost[i] = old[k] + penalty * (i - k) ** 2 - gains[frame, i]
