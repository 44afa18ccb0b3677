"""Estimating one speaker's fMLLR and MLLR transforms from frames that are aligned with states."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.fmllr_basis import estimate_transform
from asr.acoustic.mixtures import expanded
from asr.acoustic.mllr import adapt_means, scale_variances
from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import Frames, mixture_moments
from asr.acoustic.transforms import FULL_FRAMES, apply_transform, fmllr_statistics
from asr.base.types import Floats, Seconds
from asr.recognize.settings import Adaptation

LEAST_WEIGHT = 0.03  # a posterior too low to be worth aligning or counting

_FMLLR_FRAMES = 20_000
_MLLR_SPEECH: Seconds = 15.0  # on top of fMLLR; with less it would cost more than the search
_IDENTIFYING_FRAMES = 2000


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


def identify_group(acoustics: Acoustics, features: Floats) -> str:
    """The group, such as a gender, whose best states fit a sample of the frames best."""
    sample = expanded(features[:: len(features) // _IDENTIFYING_FRAMES + 1])

    def fit(name: str) -> float:
        rows = acoustics.groups[name].first_pass.mixtures.merged.densities.rows
        return (sample @ rows.T).max(axis=1).sum()

    return max(acoustics.groups, key=fit)
