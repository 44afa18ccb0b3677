"""Steps that change the features."""

from dataclasses import replace
from itertools import chain

import numpy as np

from asr.acoustic.fmllr_basis import BASIS_FRAMES, FEWEST_PIECES, MOST_DIMENSIONS, estimate_basis
from asr.acoustic.lda import estimate_lda
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.transforms import estimate_mllt
from asr.base.types import Floats
from asr.train import tasks
from asr.train.steps.mixtures import restart, updated
from asr.train.steps.state import StepSettings, TrainingState

_MLLT_FRAMES = 200_000
_BASIS_PIECES = 4000
_UNADAPTED_UPDATES = 2


def lda(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Estimate the projection of spliced frames, and start the mixtures again."""
    given = state.front_end, state.model, settings.stage.splice
    statistics = settings.sum(state.shards, tasks.lda_moments, *given)
    matrix = estimate_lda(statistics, settings.stage.dimensions)
    return restart(_projected(state, settings, matrix), settings)


def mllt(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Rotate features and mixtures so that diagonal covariances fit better."""
    stride, old = int(state.model.occupancy.sum() // _MLLT_FRAMES) + 1, state.model.mixtures
    rotation = estimate_mllt(settings.sum(state.shards, tasks.mllt_moments, state.model, stride))
    mean, variance = old.mean @ rotation.T, old.variance @ rotation.T**2
    state = state.with_mixtures(Mixtures.of(old.first, old.weight, mean, variance))
    return _projected(state, settings, state.front_end.matrix @ rotation.T)


def fmllr(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Estimate and apply a transform for each speaker, for speaker-adaptive training."""
    if not state.acoustics.fmllr_basis and _has_short_speakers(state):
        state = with_fmllr_basis(state, settings)
    model, basis = state.model, state.acoustics.fmllr_basis
    given = settings.prefix, state.front_end, model, model.fmllr_prior, basis
    return state.with_shards(settings.map(state.shards, tasks.adapt_speakers, *given))


def unadapted(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Derive what decoding needs for a new speaker: mixtures for a first pass, and the basis."""
    mixtures = state.model.mixtures
    for _ in range(_UNADAPTED_UPDATES):
        moments = settings.sum(state.shards, tasks.unadapted_moments, state.front_end, mixtures)
        mixtures = updated(mixtures, moments, settings.stage)
    return with_fmllr_basis(state.with_acoustics(unadapted=mixtures), settings)


def with_fmllr_basis(state: TrainingState, settings: StepSettings) -> TrainingState:
    if state.front_end.matrix.shape[1] > MOST_DIMENSIONS:
        return state
    utterances = sum(len(shard.first_frame()) - 1 for shard in state.shards)
    given = state.front_end, state.model, utterances // _BASIS_PIECES + 1
    pieces = list(chain.from_iterable(settings.map(state.shards, tasks.piece_gradients, *given)))
    if len(pieces) < FEWEST_PIECES:
        return state
    gradients, weights = map(np.array, zip(*pieces, strict=True))
    basis = estimate_basis(gradients, weights.mean(), state.model.fmllr_prior)
    return state.with_acoustics(fmllr_basis=basis)


def _has_short_speakers(state: TrainingState) -> bool:
    spans = chain.from_iterable(shard.speaker_frames() for shard in state.originals)
    return any(0 < span.stop - span.start < BASIS_FRAMES for span in spans)


def _projected(state: TrainingState, settings: StepSettings, matrix: Floats) -> TrainingState:
    """New features void the speakers' transforms, their basis and the unadapted mixtures."""
    front_end = state.front_end.with_matrix(matrix)
    plain = [replace(shard, transforms=None) for shard in state.shards]
    shards = settings.map(plain, tasks.project, settings.prefix, front_end)
    state = state.with_acoustics(front_end=front_end, unadapted=None, fmllr_basis=None)
    return state.with_shards(shards)
