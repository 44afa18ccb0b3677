"""Estimating one speaker's warp, fMLLR and MLLR from frames that are aligned with states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.fmllr_basis import BASIS_FRAMES, estimate_transform
from asr.acoustic.mixtures import expanded
from asr.acoustic.mllr import adapt_means, scale_variances
from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import Frames, mixture_moments
from asr.acoustic.transforms import FULL_FRAMES, apply_transform, fmllr_statistics
from asr.base.types import Float32s, Floats, Int32s, Ints, Seconds
from asr.frontend.mfcc import Cepstra
from asr.frontend.warping import cepstral_warps, has_spectrum
from asr.recognize.settings import Adaptation

LEAST_WEIGHT = 0.03  # a posterior too low to be worth aligning or counting

_FMLLR_FRAMES = 20_000
_MLLR_SPEECH: Seconds = 15.0  # on top of fMLLR; with less it would cost more than the search
_WARP_WEIGHT = 0.2  # the least posterior that counts in choosing a warp
_IDENTIFYING_FRAMES = 2000


class StatePosteriors(NamedTuple):
    """What adaptation learns from: (frame, tied state, weight) triples. A frame may repeat."""

    cepstra: Cepstra
    frame: Ints
    state: Int32s
    weight: Floats


class AdaptationState(NamedTuple):
    model: AcousticModel  # after any MLLR
    transform: Floats | None  # fMLLR
    is_normalised: bool  # whether the features are like those of speaker-adaptive training

    @classmethod
    def initial(cls, acoustics: Acoustics) -> "AdaptationState":
        return cls(acoustics.first_pass, None, acoustics.unadapted is None)

    def apply(self, features: Floats) -> Floats:
        return features if self.transform is None else apply_transform(self.transform, features)


def estimate_adaptation(
    acoustics: Acoustics, settings: Adaptation, frames: Frames, earlier: AdaptationState
) -> AdaptationState:
    """`frames` hold unadapted features. With too little speech, `earlier` stays."""
    speech_weight = frames.weight * acoustics.model.is_speech[frames.state]
    seconds = speech_weight.sum() * acoustics.front_end.mfcc.step
    if settings.method == "none" or seconds < settings.least_for(acoustics) / 2:
        return earlier
    state, basis = AdaptationState.initial(acoustics), acoustics.fmllr_basis
    if settings.method != "mllr":
        chosen = np.flatnonzero(speech_weight > LEAST_WEIGHT)
        chosen = chosen[:: len(chosen) // _FMLLR_FRAMES + 1]
        speech = Frames(frames.features, frames.state, speech_weight)[chosen]
        # A diagonal transform leaves the features closer to the unadapted mixtures.
        if basis or speech.weight.sum() >= FULL_FRAMES:
            state = AdaptationState(acoustics.model, None, True)
        transform = earlier.transform
        for _ in range(3 if transform is None else 1):
            statistics = fmllr_statistics(state.model.mixtures, speech, transform)
            transform = estimate_transform(statistics, state.model.fmllr_prior, basis)
        state = state._replace(transform=transform)
    if settings.method == "mllr" or (settings.method == "both" and seconds >= _MLLR_SPEECH):
        adapted = Frames(state.apply(frames.features), frames.state, frames.weight)
        moments = mixture_moments(state.model.mixtures, adapted)
        mixtures = scale_variances(adapt_means(state.model, moments, settings.classes), moments)
        state = state._replace(model=state.model.with_mixtures(mixtures))
    return state


def choose_warp(
    acoustics: Acoustics, settings: Adaptation, speech: Sequence[StatePosteriors]
) -> Float32s | None:
    """VTLN: the likeliest matrix for normalised cepstra. It is for speech too short for more.

    The basis works after the projection, which has by then dropped part of what a warp needs.
    """
    front_end, model = acoustics.front_end, acoustics.first_pass
    weights = [each.weight * model.is_speech[each.state] for each in speech]
    count, least = sum(map(np.sum, weights)), settings.least_for(acoustics) / front_end.mfcc.step
    is_suited = acoustics.fmllr_basis and has_spectrum(front_end.mfcc)
    if not (is_suited and settings.method in ("fmllr", "both") and least <= count < BASIS_FRAMES):
        return None
    warps = cepstral_warps(front_end.mfcc)
    blocks = front_end.matrix.shape[1] / front_end.mfcc.dimensions  # of cepstra in the features
    fits = blocks * count * np.linalg.slogdet(warps)[1]
    for (cepstra, frame, state, _), weight in zip(speech, weights, strict=True):
        pairs, pair = np.unique(frame.astype(np.int64) << 32 | state, return_inverse=True)
        is_kept = (summed := np.bincount(pair, weight)) > _WARP_WEIGHT
        pairs = pairs[is_kept]
        versions = [front_end(cepstra._replace(values=cepstra.values @ warp)) for warp in warps]
        frames = (np.arange(len(warps))[:, None] * len(cepstra.values) + (pairs >> 32)).ravel()
        states = np.tile(pairs.astype(np.int32), len(warps))
        scores = model.score_pairs(np.concatenate(versions), frames, states)
        fits += scores.reshape(len(warps), -1) @ summed[is_kept]
    return warps[fits.argmax()]


def identify_group(acoustics: Acoustics, features: Floats) -> str:
    """The group, such as a gender, whose best states fit a sample of the frames best."""
    sample = expanded(features[:: len(features) // _IDENTIFYING_FRAMES + 1])

    def fit(name: str) -> float:
        rows = acoustics.groups[name].first_pass.mixtures.merged.densities.rows
        return (sample @ rows.T).max(axis=1).sum()

    return max(acoustics.groups, key=fit)
