"""Steps that estimate mixtures on the current alignment."""

from dataclasses import replace

import numpy as np

from asr.acoustic.estimation import (
    share_gaussians,
    single_gaussians,
    split_mixtures,
    update_mixtures,
)
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.sgmm_estimation import (
    MAX_UBM_GAUSSIANS,
    initial_sgmm,
    split_substates,
    update_sgmm,
    update_vectors,
)
from asr.acoustic.statistics import Moments
from asr.lm.estimate import estimate_lm
from asr.search.decoder import Decoder
from asr.search.network import build_network
from asr.search.vocabulary import speakable
from asr.train import tasks
from asr.train.mmi import extended_baum_welch, make_denominator_lattices, shard_statistics
from asr.train.stages import Stage
from asr.train.steps.data import learned_pronunciations, share_of_audio
from asr.train.steps.state import StepSettings, TrainingState

_SUBSTATE_GROWTH = 0, 0, 0, 0, 0, 0, 0.35, 0.35, 0.7, 0.7, 1, 1, 1, 1  # the power of the final size
_SUBSTATE_FRAMES = 100  # for each substate in a pass; more gained nothing
_COPRIME = 37  # moves each pass's sample far from the last one's


def flat(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Start from nothing but the transcripts."""
    given = state.model.tying, share_of_audio(state, settings)
    return _with_single_gaussians(state, settings.sum(state.shards, tasks.flat_moments, *given))


def restart(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Give each tied state one Gaussian."""
    moments = settings.sum(state.shards, tasks.state_moments, state.model.tying.states)
    return _with_single_gaussians(state, moments)


def update(state: TrainingState, settings: StepSettings) -> TrainingState:
    """One iteration of EM."""
    moments = settings.sum(state.shards, tasks.gaussian_moments, state.model.mixtures)
    state = state.with_mixtures(updated(state.model.mixtures, moments, settings.stage))
    return replace(state, log_likelihood=moments.log_likelihood / moments.count.sum())


def grow(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Update, then split, so as to reach the stage's size at its last `grow`."""
    state, stage = update(state, settings), settings.stage
    now, goal = len(state.model.mixtures.weight), stage.gaussians(state.aligned_hours)
    total = now * (goal / now) ** (1 / (settings.steps_left.count(grow) + 1))
    sizes = share_gaussians(
        state.model.occupancy, int(total), stage.gaussian_frames, stage.occupancy_power
    )
    return state.with_mixtures(split_mixtures(state.model.mixtures, sizes))


def mmi(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Discriminative training, with denominator lattices from a unigram LM."""
    shards, model, stage = state.originals, state.model, settings.stage
    lm = estimate_lm((each.words for shard in shards for each in shard.examples), order=1)
    learned, pause_probability = learned_pronunciations(state, settings.workers)
    vocabulary = speakable(lm, learned, model.phones, pause_probability)
    network, step = build_network(vocabulary, model), state.front_end.mfcc.step
    decoder = Decoder(network, vocabulary, lm.automaton, model, step)
    list(settings.map(shards, make_denominator_lattices, settings.prefix, decoder, lm, model))
    for _ in range(stage.mmi_iterations):
        statistics = settings.sum(shards, shard_statistics, settings.prefix, vocabulary, model)
        mixtures = extended_baum_welch(model.mixtures, statistics, stage.mmi_smoothing)
        model = model.with_mixtures(mixtures)
    return state.with_acoustics(model=model)


def subspace(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Train the SGMM that rescores word graphs."""
    occupancy, stage, hours = state.model.occupancy, settings.stage, state.aligned_hours
    sgmm = initial_sgmm(state.model, min(stage.regions(hours), MAX_UBM_GAUSSIANS))
    share = occupancy**stage.occupancy_power
    sizes = np.maximum(share * stage.substates(hours) / share.sum(), 1)
    for turn, growth in enumerate(_SUBSTATE_GROWTH):
        sgmm = split_substates(sgmm, np.rint(sizes**growth).astype(int))
        stride = int(occupancy.sum() / _SUBSTATE_FRAMES / len(sgmm.weight)) + 1
        sample = slice(turn * _COPRIME % stride, None, stride)
        moments = settings.sum(state.shards, tasks.sgmm_moments, sgmm, sample)
        if turn:
            sgmm = update_sgmm(sgmm, moments, with_basis=turn % 2 == 0)
        else:
            sgmm = update_vectors(sgmm, moments)
    log_likelihood = moments.log_likelihood / moments.count.sum(dtype=float)
    return replace(state.with_acoustics(sgmm=sgmm), log_likelihood=log_likelihood)


def updated(mixtures: Mixtures, moments: Moments, stage: Stage) -> Mixtures:
    """The M step, with the stage's treatment of variances."""
    return update_mixtures(mixtures, moments, stage.variance_smoothing, stage.variances == "pooled")


def _with_single_gaussians(state: TrainingState, moments: Moments) -> TrainingState:
    mixtures, occupancy = single_gaussians(moments), moments.count.astype(np.float32)
    return state.with_acoustics(model=replace(state.model, mixtures=mixtures, occupancy=occupancy))
