"""Random changes of voice, room, noise and channel, made afresh for each stretch in training.

They work on the smooth log spectrum that the cepstra stand for, so they cost little and need no
audio. `asr.frontend.augmentation` changes the audio itself, once for each copy.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from asr.base.errors import InputError
from asr.base.types import Bools, Floats
from asr.corpus.audio import read_audio
from asr.corpus.utterance import Utterance
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import BLANK, MfccSettings
from asr.frontend.normalisation import estimate_normalisation
from asr.frontend.warping import LARGEST_WARP, has_spectrum, spectral_warps

log = logging.getLogger(__name__)

_DECIBEL = np.log(10) / 10  # in the log of a power
_ROOM_SHARE, _DECAY_SECONDS, _DIRECT_DB = 0.25, (0.15, 0.8), (0.0, 15.0)
_NOISE_SHARE, _SNR_DB = 0.4, (5.0, 30.0)
_HISS = 0.3  # the deviation of a steady noise's log spectrum from frame to frame
_COLOUR = 1.0  # and from band to band
_SPEECH_DB = -12.0  # against the speaker's mean; quieter frames hardly count in that mean
_MASKED_BANDS = 0.2  # the largest share
_MASKED_FRAMES = 10  # the most in a run; a stretch has two runs
_MOST_NOISE_FRAMES = 1_000_000
_OFFSET = 0.15  # in each cepstrum's deviations
_ONE_WORD_SHARE, _ONE_WORD_OFFSET = 0.15, 0.45  # a word or two say little about their channel
_GATE_SHARE, _GATE_DB = 0.1, (-30.0, -15.0)
_ECHO_FRAMES = 200


@dataclass(frozen=True, eq=False)
class Distortion:
    mfcc: MfccSettings
    silence_mean: Floats  # what the front end puts in the place of digital silence
    noises: Floats  # [frames, cepstra] of recorded noise, each clip less its mean; may be empty
    rooms: Floats  # [rooms, frames]: how their echoes' power decays; may be empty

    def __call__(self, frames: Floats, random: Generator) -> Floats:
        """Distort normalised frames, [stretches, frames, cepstra]."""
        changed, size = frames.copy(), self.mfcc.cepstra
        if has_spectrum(self.mfcc):
            spectra = frames[..., :size] @ self._to_spectrum
            changed[..., :size] = self._spectra(spectra, random) @ self.mfcc.cosines
        is_gated = self._gated(changed, random)
        is_word = random.random((len(frames), 1, 1)) < _ONE_WORD_SHARE
        deviation = np.where(is_word, _ONE_WORD_OFFSET, _OFFSET) * frames.std(axis=(0, 1))
        changed += random.normal(0, deviation).astype(np.float32)
        changed[is_gated] = self.silence_mean[: frames.shape[2]]
        for _ in range(2):
            changed[_runs(len(frames), frames.shape[1], _MASKED_FRAMES, random)] = 0
        return changed

    def _gated(self, frames: Floats, random: Generator) -> Bools:
        """[stretches, frames]: those that a noise gate, or trimming, turns into digital silence."""
        if not has_spectrum(self.mfcc):
            return np.zeros(frames.shape[:2], bool)
        level = frames[..., : self.mfcc.cepstra] @ self._to_spectrum.mean(axis=1)
        has_gate = random.random((len(frames), 1)) < _GATE_SHARE
        return has_gate & (level < _DECIBEL * random.uniform(*_GATE_DB, has_gate.shape))

    @cached_property
    def _to_spectrum(self) -> Floats:
        return np.linalg.pinv(self.mfcc.cosines)

    def _spectra(self, clean: Floats, random: Generator) -> Floats:
        count, length, bands = clean.shape
        clean = _warped(clean, random)
        power = np.exp(np.minimum(clean, 30))
        chosen = np.flatnonzero(random.random(count) < _ROOM_SHARE)
        power[chosen] += self._echoes(len(chosen), length, random) @ power[chosen]
        chosen = np.flatnonzero(random.random(count) < _NOISE_SHARE)
        power[chosen] += np.exp(self._noise(len(chosen), length, random))
        changed = np.log(np.maximum(power, 1e-20))
        # Decoding would take the cepstral mean from the changed speech.
        is_loud = clean.mean(axis=2, keepdims=True) > _SPEECH_DB * _DECIBEL
        moved = ((changed - clean) * is_loud).sum(axis=1, keepdims=True)
        changed -= moved / (is_loud.sum(axis=1, keepdims=True, dtype=np.float32) + 5)
        return changed * ~_runs(count, bands, round(_MASKED_BANDS * bands), random)[:, None]

    def _echoes(self, count: int, length: int, random: Generator) -> Floats:
        """[count, frames, frames]: the share of each frame's power that a room adds to later ones.

        Half the rooms are recorded ones, if there are any.
        """
        decay = 60 * _DECIBEL * self.mfcc.step / random.uniform(*_DECAY_SECONDS, (count, 1))
        tail = np.expm1(decay) * np.exp(-np.minimum(decay * np.arange(length), 40))
        if len(self.rooms):
            chosen = random.random(count) < 0.5
            recorded = self.rooms[random.integers(len(self.rooms), size=chosen.sum())]
            tail[chosen] = np.pad(recorded, ((0, 0), (0, length)))[:, :length]
        tail *= np.exp(-_DECIBEL * random.uniform(*_DIRECT_DB, (count, 1)))
        tail[:, 0] = 0
        delay = np.subtract.outer(np.arange(length), np.arange(length))
        return tail.astype(np.float32)[:, np.maximum(delay, 0)]

    def _noise(self, count: int, length: int, random: Generator) -> Floats:
        """Log spectra against the mean of speech. Half are of recorded noise, if there is any."""
        bands = self.mfcc.filters
        noise = _HISS * random.standard_normal((count, length, bands), np.float32)
        if len(self.noises):
            chosen = random.random(count) < 0.5
            index = random.integers(len(self.noises), size=(chosen.sum(), 1)) + np.arange(length)
            noise[chosen] = self.noises[index % len(self.noises)] @ self._to_spectrum
        waves = np.cos(np.outer(np.arange(1, 5), np.linspace(0, np.pi, bands)))
        colour = random.normal(0, _COLOUR, (count, 1, 4)) / np.arange(1, 5) @ waves
        return noise + colour - _DECIBEL * random.uniform(*_SNR_DB, (count, 1, 1))


def read_noises(recordings: Sequence[Utterance], mfcc: MfccSettings) -> Floats:
    """For a `Distortion`. Digital silence is left out, and long recordings are cut short."""
    parts = [np.zeros((0, mfcc.cepstra), np.float32)]
    if recordings and not has_spectrum(mfcc):
        log.warning("`network_noises` has no effect: it needs plain MFCCs less their mean")
        return parts[0]
    for recording in recordings:
        try:
            cepstra = read_cepstra(recording, mfcc)[0]
        except InputError as error:
            log.warning("the noise %s is left out: %s", recording.id, error)
            continue
        values = estimate_normalisation(mfcc, [cepstra])(cepstra).values[cepstra.loudness > BLANK]
        parts.append(values[: _MOST_NOISE_FRAMES // len(recordings) + 1, : mfcc.cepstra].copy())
    return np.concatenate(parts)


def read_rooms(responses: Sequence[Utterance], mfcc: MfccSettings) -> Floats:
    """For a `Distortion`: each impulse response's power by frame, after its direct sound."""
    decays = []
    for response in responses:
        try:
            power = read_audio(response, mfcc.rate).samples.astype(float) ** 2
        except InputError as error:
            log.warning("the room %s is left out: %s", response.id, error)
            continue
        power = np.pad(power, (0, _ECHO_FRAMES * mfcc.hop))
        decay = power[power.argmax() :][: _ECHO_FRAMES * mfcc.hop].reshape(-1, mfcc.hop).sum(axis=1)
        decay[0] = 0
        decays.append(decay / (decay.sum() or 1))
    return np.reshape(decays, (-1, _ECHO_FRAMES))


def _warped(spectra: Floats, random: Generator) -> Floats:
    shifts = random.uniform(-LARGEST_WARP, LARGEST_WARP, len(spectra))
    return spectra @ spectral_warps(shifts, spectra.shape[2])


def _runs(count: int, length: int, longest: int, random: Generator) -> Bools:
    """[count, length]: one run of random size in each row."""
    place = np.arange(length) - random.integers(length, size=(count, 1))
    return (place >= 0) & (place < random.integers(longest + 1, size=(count, 1)))
