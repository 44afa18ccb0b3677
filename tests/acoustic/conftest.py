import numpy as np
import pytest

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import Frames
from asr.base.ragged import offsets_of


@pytest.fixture(scope="session")
def random_mixtures():
    def make(sizes, dimensions=6, seed=0, spread=3.0):
        random, first = np.random.default_rng(seed), offsets_of(list(sizes))
        weight = np.concatenate([random.dirichlet(np.full(size, 5)) for size in sizes])
        shape = len(weight), dimensions
        return Mixtures.of(
            first, weight, random.normal(0, spread, shape), random.uniform(0.5, 2, shape)
        )

    return make


@pytest.fixture(scope="session")
def draw():
    """Frames drawn from mixtures, every state equally often."""

    def frames(mixtures, count, seed=0):
        random, share = np.random.default_rng(seed), mixtures.weight.astype(float)
        gaussian = random.choice(len(share), count, p=share / share.sum())
        features = random.normal(mixtures.mean[gaussian], np.sqrt(mixtures.variance[gaussian]))
        return Frames(
            features.astype(np.float32), mixtures.state[gaussian], np.ones(count, np.float32)
        )

    return frames
