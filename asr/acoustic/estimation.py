"""Updates of mixtures from their moments: maximum likelihood, splitting and MAP."""

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.scoring import GROUP
from asr.acoustic.statistics import Moments
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints

_VARIANCE_FLOOR = 0.01  # of the average variance within states
_FEWEST_FRAMES = 3.0  # a Gaussian with fewer is dropped
_BATCH = 4096  # Gaussians
_SPLIT_DISTANCE = 0.2  # in standard deviations


def single_gaussians(moments: Moments) -> Mixtures:
    """One Gaussian for each row of the moments. A row with no frames gets that of all the data."""
    everything = moments.sums.sum(axis=0)
    mean, variance = Moments(moments.sums + everything / everything[-1]).mean_and_variance()
    states = len(mean)
    return Mixtures.of(np.arange(states + 1), np.ones(states), mean, np.maximum(variance, 1e-6))


def update_mixtures(
    mixtures: Mixtures, moments: Moments, smoothing: float = 0.0, pooled: bool = False
) -> Mixtures:
    """The M step: new mixtures from the moments that were gathered with the old ones.

    Each variance is drawn towards its state's average, which counts as `smoothing` frames. With
    `pooled`, all Gaussians share one variance. Gaussians with too few frames are dropped, but a
    state in which all have too few keeps its old ones.
    """
    state, count = mixtures.state, moments.count.astype(np.float32)
    occupancy = mixtures.sum_by_state(count)
    mean, variance = np.empty((2, *mixtures.mean.shape), np.float32)
    for start in range(0, len(count), _BATCH):  # only this step needs double precision
        rows = slice(start, start + _BATCH)
        mean[rows], variance[rows] = Moments(moments.sums[rows]).mean_and_variance()
    scatter = mixtures.sum_by_state(variance * count[:, None])
    average = np.maximum(scatter.sum(axis=0) / count.sum(), 1e-6)
    if pooled:
        variance[:] = average
    elif smoothing:
        prior = (scatter + smoothing * average) / (occupancy[:, None] + smoothing)
        variance += (prior[state] - variance) * (smoothing / (count[:, None] + smoothing))
    np.maximum(variance, _VARIANCE_FLOOR * average, out=variance)

    enough = count >= _FEWEST_FRAMES
    starved = (mixtures.sum_by_state(enough.astype(int)) == 0)[state]  # these stay as they were
    mean[starved] = mixtures.mean[starved]
    if not pooled:
        variance[starved] = mixtures.variance[starved]
    kept, weight = enough | starved, np.where(starved, mixtures.weight, count * enough)
    weight /= mixtures.sum_by_state(weight)[state]
    first = offsets_of(mixtures.sum_by_state(kept.astype(int)))
    return Mixtures.of(first, weight[kept], mean[kept], variance[kept])


def share_gaussians(occupancy: Floats, total: int, frames_each: float, power: float) -> Ints:
    """The number of Gaussians for each state, in proportion to a power of its occupancy.

    They add up to about `total`, or to less where a Gaussian would get under `frames_each` frames.
    """
    share = occupancy**power
    sizes = np.minimum(share * total / share.sum(), occupancy / frames_each)
    whole_groups = np.rint(sizes / GROUP) * GROUP
    return np.maximum(np.where(sizes > GROUP - 1, whole_groups, np.rint(sizes)), 1).astype(np.int32)


def split_mixtures(mixtures: Mixtures, sizes: Ints) -> Mixtures:
    """Split each state's heaviest Gaussians until it has at least its given size."""
    random = np.random.default_rng(len(mixtures.weight))
    while (missing := sizes - np.diff(mixtures.first)).max() > 0:
        state = mixtures.state
        by_weight = np.lexsort((-mixtures.weight, state))
        copies = np.ones(len(state), np.int32)
        copies[by_weight] += np.arange(len(state)) - mixtures.first[state] < missing[state]
        parent = np.repeat(np.arange(len(state)), copies)
        mean, variance = mixtures.mean[parent], mixtures.variance[parent]
        twin = np.flatnonzero(parent[1:] == parent[:-1])
        shift = random.standard_normal((len(twin), mean.shape[1]), np.float32)
        shift *= _SPLIT_DISTANCE * np.sqrt(variance[twin])
        mean[twin] += shift
        mean[twin + 1] -= shift
        first = offsets_of(mixtures.sum_by_state(copies))
        mixtures = Mixtures.of(first, (mixtures.weight / copies)[parent], mean, variance)
    return mixtures


def map_update(mixtures: Mixtures, moments: Moments, prior_frames: float) -> Mixtures:
    """MAP (Gauvain and Lee, 1994): the old model counts as `prior_frames` for each Gaussian."""
    prior = mixtures.unit_moments()
    mean, variance = Moments(moments.sums + prior_frames * prior).mean_and_variance()
    sizes = np.diff(mixtures.first)[mixtures.state]
    weight = moments.count + prior_frames * sizes * mixtures.weight
    weight /= mixtures.sum_by_state(weight)[mixtures.state]
    return Mixtures.of(mixtures.first, weight, mean, np.maximum(variance, mixtures.variance / 4))
