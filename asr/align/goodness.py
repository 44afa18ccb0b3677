"""Goodness of pronunciation (GOP): how well the audio fits its aligned phones, against others."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.mixtures import expanded
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import NOISE_PHONE, PhoneSet
from asr.acoustic.tying import Tying
from asr.base.types import Floats, Ints
from asr.recognize.forced import Forced
from asr.recognize.model.model import Constants
from asr.search.phone_graph import PAUSE, phone_spans
from asr.search.viterbi import align

_SAMPLED = 600  # tied states; more change the ratios little, and cost more than the alignment
_RIVALS = 4  # the phones that are scored in full
_WIDEST_MARGIN = 12.0  # a log likelihood ratio by frame, beyond which nothing is surer


class ScoredAudio(NamedTuple):
    """Features, with a rough log likelihood of each frame under every phone."""

    features: Floats
    model: Decodable
    by_phone: Floats  # [phones without stress, frames]: the best of a sample of the phone's states

    @classmethod
    def of(cls, features: Floats, model: Decodable) -> "ScoredAudio":
        states = _sample(model.tying)[1]
        scores: Floats
        if isinstance(model, AcousticModel):
            scores = model.mixtures.merged.densities.rows[states.ravel()] @ expanded(features).T
        else:
            scores = features.T[states.ravel()]
        return cls(features, model, scores.reshape(*states.shape, len(features)).max(axis=1))

    def part(self, frames: slice) -> "ScoredAudio":
        return ScoredAudio(self.features[frames], self.model, self.by_phone[:, frames])

    def gop_costs(self, states: Ints) -> Floats:
        """By frame, how much likelier the best phone is than the aligned state. Noise costs 0."""
        if isinstance(self.model, AcousticModel):
            rows = self.model.mixtures.merged.densities.rows[states]
            own = np.einsum("ij,ij->i", expanded(self.features), rows)
        else:
            own = self.features[np.arange(len(states)), states]
        is_noise = self.model.tying.state_phone[states] == NOISE_PHONE
        return np.where(is_noise, 0, np.maximum(self.by_phone.max(axis=0) - own, 0))


def phone_goodness(forced: Forced, audio: ScoredAudio, constants: Constants) -> tuple[Floats, Ints]:
    """For each row but the pauses: the probability that its phone was said, and the best other."""
    evidence, rival = phone_evidence(forced, audio)
    weights = [
        constants.goodness_best_weight,
        constants.goodness_rivals_weight,
        constants.goodness_rough_weight,
        constants.goodness_duration_weight,
    ]
    return (1 + np.tanh((evidence @ weights + constants.goodness_bias) / 2)) / 2, rival


def phone_evidence(forced: Forced, audio: ScoredAudio) -> tuple[Floats, Ints]:
    """The inputs of the logistic regression for each phone, and its likeliest rival.

    They are its margins over the best rival and over all close ones, each in its place between the
    same neighbours; its margin over all phones in any context; and its duration against the usual.
    Being ratios, they mean the same for a phone that is easy to fit as for one that is hard.
    """
    model, first, rows = audio.model, forced.first_frame, np.flatnonzero(forced.word != PAUSE)
    bases, contexts = _sample(model.tying)[0], forced.contexts.take(rows)
    frames = np.diff(first)[rows, None]
    rough = np.add.reduceat(audio.by_phone, first[:-1], axis=1).T[rows]
    is_own = bases == model.phones.base[contexts.phone, None]
    rough = np.where(is_own | (bases <= NOISE_PHONE), -np.inf, rough - rough[is_own][:, None])
    close = np.argsort(-rough, axis=1)[:, : min(_RIVALS, max(len(bases) - 3, 1))]
    rivals = _with_stress(model.phones)[contexts.phone[:, None], bases[close]]
    tried = np.column_stack(
        [contexts.phone, model.phones.placed(rivals, contexts.position[:, None])]
    )
    each = np.arange(len(rows)).repeat(tried.shape[1])
    graph = phone_spans(contexts.take(each)._replace(phone=tried.ravel().astype(np.int32)))
    costs = align(model, graph, audio.features, first[rows][each], first[rows + 1][each], 1e4).cost
    costs = np.minimum(costs, 1e9).reshape(tried.shape)  # a squeezed phone fits no HMM
    margins = np.where(costs[:, :1] < 1e9, costs[:, 1:] - costs[:, :1], -np.inf)
    margins = (margins / frames).clip(-_WIDEST_MARGIN, _WIDEST_MARGIN) * np.sqrt(frames)
    loose = -3 * np.logaddexp.reduce(rough / np.sqrt(frames) / 3, axis=1).clip(-9, 9)
    ratios = np.column_stack([margins.min(axis=1), margins.mean(axis=1), loose])
    stay = np.add.reduceat(-np.log1p(-model.loop[forced.states].clip(max=0.98)), first[:-1])[rows]
    duration = np.log(frames[:, 0]) - stay / frames[:, 0]
    evidence = np.column_stack([np.sign(ratios) * np.sqrt(np.abs(ratios)), duration])
    return evidence, rivals[np.arange(len(rows)), costs[:, 1:].argmin(axis=1)]


@lru_cache(maxsize=4)
def _sample(tying: Tying) -> tuple[Ints, Ints]:
    """The phones that have tied states, and as many states of each: [phones, states]."""
    bases, counts = np.unique(tying.state_phone, return_counts=True)
    steps = (np.arange(size := max(_SAMPLED // len(bases), 5)) + 0.5) / size
    places = (counts.cumsum() - counts)[:, None] + (counts[:, None] * steps).astype(int)
    return bases, np.argsort(tying.state_phone, kind="stable")[places]


@lru_cache(maxsize=4)
def _with_stress(phones: PhoneSet) -> Ints:
    """[phone, other]: the other phone with the first one's stress, or with any that it has."""
    stresses = [
        name.removeprefix(phones.names[n])
        for name, n in zip(phones.names, phones.base, strict=True)
    ]
    index = phones.index
    by_stress = {
        stress: [index.get(name + (stress or "0"), index[name]) for name in phones.names]
        for stress in set(stresses)
    }
    return np.array([by_stress[stress] for stress in stresses], np.int32)
