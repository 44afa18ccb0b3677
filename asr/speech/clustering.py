"""Agglomerative clustering of speaker embeddings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Ints

# Two clusters are one voice if what `Voices.evidence` gives, weighted thus, has a positive sum.
_WEIGHTS = np.array([6, -3, 4, 6, -1.3])
_USUAL_SCATTER = 3.0  # the weight of the prior on a cluster's scatter, in stretches


class Voices(NamedTuple):
    """Clusters of stretches of speech. Each stretch is an embedding of length 1."""

    size: Floats  # [clusters]
    total: Floats  # [clusters, dimensions]
    squares: Floats  # [clusters, dimensions, dimensions]

    @classmethod
    def of(cls, stretches: Floats, labels: Ints) -> "Voices":
        members = (stretches[labels == label] for label in np.unique(labels))
        sums = zip(*((len(each), each.sum(axis=0), each.T @ each) for each in members), strict=True)
        return cls(*(np.array(each, float) for each in sums))

    def __add__(self, other: "Voices") -> "Voices":  # type: ignore[override]
        return Voices(*map(np.concatenate, zip(self, other, strict=True)))

    def evidence(self, one: int, others: Ints) -> Floats:
        """A row for each of the others, on whether it is the same voice as `one`.

        It holds their cosine; how far apart they are against their own scatter; how little is known
        of the smaller; how alike all the recording's speech is; and 1.
        """
        pair = np.r_[one, others]
        size, squares = self.size[pair], self.squares[pair]
        means = self.total[pair] / size[:, None]
        lengths, apart = np.linalg.norm(means, axis=1) + 1e-9, means[1:] - means[0]
        cosine = means[1:] @ means[0] / (lengths[1:] * lengths[0])
        distance = np.linalg.norm(apart, axis=1) + 1e-9
        axis = apart / distance[:, None]
        scatter = np.vecdot(axis, ((squares[1:] + squares[0]) @ axis[:, :, None])[:, :, 0])
        scatter -= size[0] * (axis @ means[0]) ** 2 + size[1:] * np.vecdot(axis, means[1:]) ** 2
        scatter += _USUAL_SCATTER / means.shape[1]
        variance = scatter / (size[1:] + size[0] - 2 + _USUAL_SCATTER)
        separation = np.log1p(distance / np.sqrt(variance))
        doubt = np.minimum(size[1:], size[0]) ** -0.5
        likeness = np.linalg.norm(self.total.sum(axis=0)) / self.size.sum()
        return np.stack(np.broadcast_arrays(cosine, separation, doubt, likeness, 1), axis=1)


def group_stretches(stretches: Floats, count: int) -> Ints:
    """Label the stretches with this many clusters, by their average cosine."""
    means, sizes = stretches.copy(), np.ones(len(stretches))

    def join(kept: int, gone: int) -> None:
        sizes[kept] += sizes[gone]
        means[kept] += (means[gone] - means[kept]) * sizes[gone] / sizes[kept]

    return _agglomerate(len(means), lambda one, rest: means[rest] @ means[one], join, count, count)


def join_voices(voices: Voices, least: int = 1, most: float = np.inf) -> Voices:
    """Join the clusters that are one voice, the most alike first, but leave `least` to `most`."""
    voices = Voices(*(each.copy() for each in voices))

    def join(kept: int, gone: int) -> None:
        for sums in voices:
            sums[kept] += sums[gone]
            sums[gone] = 0

    def score(one: int, others: Ints) -> Floats:
        evidence = voices.evidence(one, others)
        return evidence[:, 0] + np.where(evidence @ _WEIGHTS > 0, 2, -2)

    _agglomerate(len(voices.size), score, join, least, most)
    return Voices(*(each[voices.size > 0] for each in voices))


def _agglomerate(
    size: int,
    score: Callable[[int, Ints], Floats],
    join: Callable[[int, int], None],
    least: int,
    most: float,
) -> Ints:
    """Join the best pair while its score is positive, or too many are left. Returns labels."""
    labels, alive, scores = np.arange(size), np.arange(size), np.full((size, size), -np.inf, "f4")
    for row in range(1, size):
        scores[row, :row] = score(row, alive[:row])
    while len(alive) > least:
        gone, kept = divmod(int(scores.argmax()), size)
        if scores[gone, kept] < 0 and len(alive) <= most:
            break
        join(kept, gone)
        labels[labels == gone], alive = kept, alive[alive != gone]
        scores[gone] = scores[:, gone] = -np.inf
        others = alive[alive != kept]
        scores[np.maximum(others, kept), np.minimum(others, kept)] = score(kept, others)
    return labels
