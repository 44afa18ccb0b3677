"""Adapting to one speaker, from what a pass recognised or from transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import expanded
from asr.acoustic.mllr import Classes, adapt_means, scale_variances
from asr.acoustic.model import AcousticModel
from asr.acoustic.sgmm_rescoring import SgmmRescorer
from asr.acoustic.statistics import Frames, mixture_moments
from asr.acoustic.transforms import (
    FULL_FRAMES,
    RowStatistics,
    apply_transform,
    estimate_fmllr,
    fmllr_prior,
    fmllr_statistics,
)
from asr.base.types import Floats, Ints, Seconds
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.lattice.graph import NO_WORD
from asr.lattice.paths import best_path
from asr.lattice.posteriors import Posteriors

Method = Literal["none", "fmllr", "mllr", "both"]
Selection = Literal["all", "threshold", "soft", "graph", "tree", "oracle", "supervised"]

_FAINT_EDGE = 0.03  # a posterior too low to be worth aligning
_FMLLR_FRAMES = 20_000
_MLLR_SECONDS = 15.0  # on top of fMLLR; with less speech it would cost more than the search
_IDENTIFYING_FRAMES = 2000


@dataclass(frozen=True)
class Adaptation:
    method: Method = "both"
    selection: Selection = "graph"  # of frames; the last two read the transcripts, for studies
    threshold: float = 0.7
    classes: Classes = "tree"
    searches: int = 2  # of all the speech, at most
    least_speech: Seconds = 3.0  # a speaker with less is not adapted to
    first_pass_speech: Seconds = 40.0  # how much the unadapted pass listens to
    most_speech: Seconds | None = None  # a limit on all adaptation data, for studies


class Speaker(NamedTuple):
    """The model and the feature transform for one voice."""

    model: AcousticModel
    transform: Floats | None = None
    second: SgmmRescorer | None = None  # for rescoring

    def hear(self, features: Floats) -> Floats:
        return features if self.transform is None else apply_transform(self.transform, features)


def trusted_edges(
    posteriors: Posteriors, adaptation: Adaptation, text: str | None
) -> tuple[Ints, Floats]:
    """The edges to adapt on, and their weights."""
    graph = posteriors.graph
    if adaptation.selection == "graph":
        edges = np.flatnonzero(posteriors.hypothesis[graph.hypothesis_of] > _FAINT_EDGE)
        return edges, posteriors.edge[edges]
    edges = best_path(graph, posteriors.costs)
    weights = posteriors.frame.peak(graph.spans(edges))
    if adaptation.selection == "threshold":
        weights = (weights >= adaptation.threshold) * 1.0
    elif adaptation.selection != "soft":
        weights = np.ones(len(edges))
    if adaptation.selection == "oracle":
        right = recognized_correctly(plain_words(text or ""), graph.spell(edges))
        weights[graph.word[edges] != NO_WORD] = right
    return edges, weights


def identify_group(acoustics: Acoustics, features: Floats) -> str:
    """The group, such as a gender, whose best states fit a sample of the frames best."""
    sample = expanded(features[:: len(features) // _IDENTIFYING_FRAMES + 1])

    def fit(name: str) -> float:
        rows = acoustics.groups[name].first_pass.mixtures.merged.densities.rows
        return (sample @ rows.T).max(axis=1).sum()

    return max(acoustics.groups, key=fit)


class Adapter:
    def __init__(self, acoustics: Acoustics, adaptation: Adaptation) -> None:
        self.acoustics, self.adaptation = acoustics, adaptation
        sgmm = acoustics.sgmm
        second = SgmmRescorer(sgmm, acoustics.model.mixtures) if sgmm else None
        self._normalised = Speaker(acoustics.model, None, second)  # expects any fMLLR of training
        self.unadapted = Speaker(acoustics.first_pass) if acoustics.unadapted else self._normalised
        self._priors: dict[AcousticModel, RowStatistics] = {}

    def adapt(self, speech: Sequence[Frames], earlier: Speaker) -> Speaker:
        """From unadapted features."""
        method, step = self.adaptation.method, self.acoustics.front_end.mfcc.step
        if not speech:
            return earlier
        frames = Frames.join(speech)
        if most := self.adaptation.most_speech:  # an edge's frames come once for each rival
            frames = frames[: np.searchsorted(np.cumsum(frames.weight) * step, most)]
        speech_weight = frames.weight * self.acoustics.model.is_speech[frames.state]
        seconds = speech_weight.sum() * step
        if seconds < self.adaptation.least_speech / 2:
            return earlier
        speaker = self.unadapted
        if method != "mllr":
            chosen = np.flatnonzero(speech_weight > _FAINT_EDGE)
            chosen = chosen[:: len(chosen) // _FMLLR_FRAMES + 1]
            spoken = Frames(frames.features, frames.state, speech_weight)[chosen]
            if spoken.weight.sum() >= FULL_FRAMES:  # with less, the unadapted twin fits better
                speaker = self._normalised
            transform = self._transform(speaker.model, spoken, earlier.transform)
            speaker = speaker._replace(transform=transform)
        if method == "mllr" or (method == "both" and seconds >= _MLLR_SECONDS):
            speaker = speaker._replace(model=self._mllr(speaker, frames))
        return speaker

    def _transform(self, model: AcousticModel, frames: Frames, transform: Floats | None) -> Floats:
        def estimate(earlier: Floats | None) -> Floats:
            statistics = fmllr_statistics(model.mixtures, frames, earlier)
            return estimate_fmllr(statistics, self._prior(model))

        return estimate(estimate(estimate(None)) if transform is None else transform)

    def _mllr(self, speaker: Speaker, frames: Frames) -> AcousticModel:
        heard = Frames(speaker.hear(frames.features), frames.state, frames.weight)
        moments = mixture_moments(speaker.model.mixtures, heard)
        mixtures = adapt_means(speaker.model, moments, self.adaptation.classes)
        return speaker.model.with_mixtures(scale_variances(mixtures, moments))

    def _prior(self, model: AcousticModel) -> RowStatistics:
        if model not in self._priors:
            self._priors[model] = fmllr_prior(model.mixtures, model.occupancy * model.is_speech)
        return self._priors[model]
