"""Acoustics that leave a part of the pool out, to recognise that part with.

A model that was trained on automatic transcripts repeats their errors on the same audio, and is
sure of them. Statistics are sums, so those of a part can be taken from those of all the data.
A neural network cannot forget a part in that way, so these acoustics have none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.sgmm import SgmmMoments
from asr.acoustic.sgmm_estimation import update_sgmm
from asr.acoustic.statistics import Moments
from asr.base.blas import one_blas_thread
from asr.base.workers import Workers
from asr.train import tasks
from asr.train.shards import Shard, total_frames
from asr.train.stages import Stage
from asr.train.steps.mixtures import updated
from asr.train.steps.state import TrainingState

_MOST_PARTS = 10  # each costs an update and a file as large as the model


def speaker_parts(shards: Sequence[Shard]) -> list[list[int]]:
    """The shards' numbers, in runs of similar length that keep each speaker together.

    A speaker with over half of the speech is split, or little would be left to learn from.
    """
    speakers = [{speaker[0].utterance.speaker for speaker in shard.speakers} for shard in shards]
    frames = np.array([total_frames([shard]) for shard in shards]) + 1
    group = np.cumsum([a.isdisjoint(b) for a, b in zip([set(), *speakers], speakers, strict=False)])
    is_large = np.bincount(group, frames)[group] > frames.sum() / 2
    group = np.cumsum((np.diff(group, prepend=0) > 0) | is_large)
    sizes = np.bincount(group, frames)
    part = ((sizes.cumsum() - sizes / 2) / frames.sum() * _MOST_PARTS).astype(int)[group]
    return [list(run) for _, run in groupby(range(len(shards)), part.__getitem__)]


def without_each(
    state: TrainingState, parts: Sequence[Sequence[Shard]], stage: Stage, workers: Workers
) -> Iterator[Acoustics]:
    """For each part, the state's acoustics estimated without it and without its altered copies."""
    gather = partial(_statistics, state.acoustics)
    total = workers.sum(gather, state.shards)
    for part in parts:
        listings = {shard.listing.name for shard in part}
        own = workers.sum(gather, [each for each in state.shards if each.listing.name in listings])
        with one_blas_thread():
            acoustics = _estimate(state.acoustics, total, own, stage)
        yield acoustics


@dataclass(eq=False)
class _Statistics:
    mixtures: Moments
    unadapted: Moments | None
    sgmm: SgmmMoments | None

    def __iadd__(self, other: "_Statistics") -> "_Statistics":
        self.mixtures += other.mixtures
        if self.unadapted and other.unadapted:
            self.unadapted += other.unadapted
        if self.sgmm and other.sgmm:
            self.sgmm += other.sgmm
        return self


def _statistics(acoustics: Acoustics, shard: Shard) -> _Statistics:
    unadapted, sgmm = acoustics.unadapted, acoustics.sgmm
    return _Statistics(
        tasks.gaussian_moments(acoustics.model.mixtures, shard),
        tasks.unadapted_moments(acoustics.front_end, unadapted, shard) if unadapted else None,
        tasks.sgmm_moments(sgmm, slice(None), shard) if sgmm else None,
    )


def _estimate(old: Acoustics, total: _Statistics, own: _Statistics, stage: Stage) -> Acoustics:
    mixtures = updated(old.model.mixtures, _less(total.mixtures, own.mixtures), stage)
    new = replace(old, model=old.model.with_mixtures(mixtures), tdnn=None)
    if old.unadapted and total.unadapted and own.unadapted:
        rest = _less(total.unadapted, own.unadapted)
        new = replace(new, unadapted=updated(old.unadapted, rest, stage))
    if old.sgmm and total.sgmm and own.sgmm:
        others = SgmmMoments(
            np.maximum(total.sgmm.count - own.sgmm.count, 0),
            total.sgmm.projections - own.sgmm.projections,
            total.sgmm.products - own.sgmm.products,
        )
        new = replace(new, sgmm=update_sgmm(old.sgmm, others, with_basis=True))
    return new


def _less(total: Moments, part: Moments) -> Moments:
    sums = total.sums - part.sums
    sums[sums[:, -1] < 1e-6] = 0  # what is left of these is rounding
    return Moments(sums)
