"""What each step of aligning works with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import NOISE_PHONE
from asr.acoustic.statistics import Moments
from asr.align.biased import BiasedDecoder
from asr.base.ragged import offsets_of, spread
from asr.recognize.given import Given, GivenScoresSpeaker
from asr.recognize.model import Model
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.speaker import Speaker
from asr.search.vocabulary import Vocabulary, transcript_vocabulary
from asr.speech.segments import SpeechSegment

Check = Literal["all", "suspect", "none"]
Adapt = Literal["none", "fmllr"]

_WIDENINGS = 1, 3, 9  # of the variance of all sound, for sounds that are unlike any speech


class Options(NamedTuple):
    check: Check
    adapt: Adapt
    refine: bool  # whether boundaries are moved to where the sound changes
    given: Given  # any outside scores


class Tools(NamedTuple):
    model: Model  # for the audio's bandwidth
    decoder: Callable[[], BiasedDecoder]  # built on first use
    options: Options

    def new_speaker(self, segments: Sequence[SpeechSegment]) -> Speaker:
        """Normalised for these segments, and not yet adapted."""
        kind = GivenScoresSpeaker if self.options.given.scores else Speaker
        speaker = kind(self.model, Settings(adaptation=Adaptation(method=self.options.adapt)))
        speaker.normalise(speech := [segment.cepstra for segment in segments])
        speaker.choose_group(speech)
        return speaker

    def vocabulary(self, words: Iterable[str]) -> Vocabulary:
        return transcript_vocabulary(words, self.model.lexicon(), self.model.acoustics.model.phones)


def with_garbage_model(acoustics: Acoustics) -> Acoustics:
    """Let the noise phone match any sound. Training seldom meets enough noise to teach it that."""
    model, unadapted = acoustics.model, acoustics.unadapted
    return replace(
        acoustics,
        model=model.with_mixtures(_with_garbage(model.mixtures, model)),
        unadapted=unadapted and _with_garbage(unadapted, model),
        groups={name: with_garbage_model(group) for name, group in acoustics.groups.items()},
    )


def _with_garbage(mixtures: Mixtures, model: AcousticModel) -> Mixtures:
    """Each noise state keeps its Gaussians, and gains one for each phone and some wide ones."""
    phone, count = model.tying.state_phone, len(mixtures.weight)
    members = np.vstack(
        [np.unique(phone)[:, None] == phone, np.ones((len(_WIDENINGS), len(phone)))]
    )
    sums = (members * (model.occupancy + 1)) @ mixtures.merged.unit_moments()
    mean, variance = Moments(sums).mean_and_variance()
    variance[-len(_WIDENINGS) :] *= np.array(_WIDENINGS)[:, None]
    own, is_noise = np.diff(mixtures.first), phone == NOISE_PHONE
    sizes = own + is_noise * len(mean)
    state, place = spread(np.zeros_like(sizes), sizes)
    source = np.where(place < own[state], mixtures.first[state] + place, count + place - own[state])
    weight = np.append(mixtures.weight, np.full(len(mean), 1 / len(mean)))[source]
    arrays = np.vstack([mixtures.mean, mean]), np.vstack([mixtures.variance, variance])
    return Mixtures.of(
        offsets_of(sizes), weight / (1 + is_noise[state]), *(a[source] for a in arrays)
    )
