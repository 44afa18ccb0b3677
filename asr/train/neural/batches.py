"""Shuffled stretches of aligned frames, in memory that does not grow with the corpus.

An epoch is split into rounds. A round reads a bounded sample of stretches from many shards, and
depends on nothing but the seed and its own place, so training can go on from any round.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.tdnn import STRIDE
from asr.base.types import Floats, Ints
from asr.frontend.mfcc import Cepstra
from asr.frontend.normalisation import Normalisation
from asr.frontend.projection import FrontEnd
from asr.train.shards import Shard, read, total_frames

STRETCH = 40 * STRIDE  # the frames with labels
BATCH = 48  # stretches

_ROUND_FRAMES = 1_000_000
_MIXED_SHARDS = 256  # the most that a round reads


class Stretches(NamedTuple):
    frames: Floats  # [stretches, margin + STRETCH + margin, cepstra]: normalised
    state: Ints  # [stretches, STRETCH]
    weight: Floats  # [stretches, STRETCH]

    def take(self, chosen: Ints) -> "Stretches":
        return Stretches(self.frames[chosen], self.state[chosen], self.weight[chosen])

    def batches(self, random: np.random.Generator) -> Iterator["Stretches"]:
        """Shuffled, and all of one size, since PyTorch prepares its kernels for each new shape."""
        order = random.permutation(len(self.state))
        return map(self.take, np.resize(order, (-(-len(order) // BATCH), BATCH)))


class EpochPart(NamedTuple):
    """One of `parts` disjoint samples, which together cover the shards once."""

    shards: Sequence[Shard]
    part: int
    parts: int
    seed: tuple[int, ...]  # which the other parts share

    def read(self, front_end: FrontEnd, margin: int) -> Stretches:
        """Those stretches that have an aligned frame."""
        random = np.random.default_rng(self.seed)
        samples = [self._sample(shard, front_end, margin, random) for shard in self.shards]
        return Stretches(*map(np.concatenate, zip(*samples, strict=True)))

    def _sample(
        self, shard: Shard, front_end: FrontEnd, margin: int, random: np.random.Generator
    ) -> Stretches:
        """A shard's utterances count as one signal, whose end joins its beginning."""
        labels = read(shard.alignment)
        total = len(labels["state"])
        starts = np.arange(0, total, STRETCH) + random.integers(STRETCH)
        starts = random.permutation(starts)[self.part :: self.parts, None]
        index = (starts + np.arange(-margin, STRETCH + margin)) % max(total, 1)
        index = index[labels["weight"][index[:, margin:-margin]].any(axis=1)]
        frames = front_end.splice(_normalised(shard, index.ravel()), 0)
        inner = index[:, margin:-margin]
        shaped = frames.reshape(*index.shape, frames.shape[1])
        return Stretches(shaped, labels["state"][inner], labels["weight"][inner])


def plan_rounds(shards: Sequence[Shard], epochs: int, seed: int) -> list[EpochPart]:
    rounds, sizes = list[EpochPart](), np.array([total_frames([shard]) for shard in shards])
    for epoch in range(epochs):
        order = np.random.default_rng([seed, epoch]).permutation(len(shards))
        for number, group in enumerate(np.array_split(order, -(-len(order) // _MIXED_SHARDS))):
            mixed, parts = [shards[each] for each in group], -(-sizes[group].sum() // _ROUND_FRAMES)
            rounds += (
                EpochPart(mixed, part, parts, (seed, epoch, number)) for part in range(parts)
            )
    return rounds


def _normalised(shard: Shard, frames: Ints) -> Cepstra:
    stored = read(shard.cepstra)
    utterance = np.searchsorted(stored["first_frame"], frames, "right") - 1
    normalise = Normalisation(*read(shard.normalisation)["rows"][utterance].swapaxes(0, 1))
    return normalise(Cepstra(stored["values"][frames], stored["loudness"][frames]))
