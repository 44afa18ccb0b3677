"""Steps that change the features."""

from dataclasses import replace

from asr.acoustic.lda import estimate_lda
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.transforms import estimate_mllt
from asr.base.types import Floats
from asr.train import tasks
from asr.train.steps.mixtures import restart
from asr.train.steps.state import StepSettings, TrainingState

_MLLT_FRAMES = 200_000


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
    given = settings.prefix, state.front_end, state.model, state.model.fmllr_prior
    return state.with_shards(settings.map(state.shards, tasks.adapt_speakers, *given))


def _projected(state: TrainingState, settings: StepSettings, matrix: Floats) -> TrainingState:
    """New features void the speakers' transforms and the unadapted mixtures."""
    front_end = state.front_end.with_matrix(matrix)
    plain = [replace(shard, transforms=None) for shard in state.shards]
    shards = settings.map(plain, tasks.project, settings.prefix, front_end)
    return state.with_acoustics(front_end=front_end, unadapted=None).with_shards(shards)
