"""What a recording's channels hold: copies of one signal, microphones in one room, or a call."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Seconds
from asr.corpus.crosstalk import STEP, WINDOW_STEPS, ChannelMeasures, measure_channels, normalised
from asr.corpus.sound import open_sound
from asr.corpus.source import ByteSource
from asr.corpus.utterance import Recording

# Ratios of power.
_INAUDIBLE = 1e-4
_ABOVE_NOISE = 4.0
_SPEAKING = 0.01  # of a channel's speech level
_CLEARLY_LOUDER = 8.0
_MOST_BOOST = 100.0

_LEAST_SPEECH: Seconds = 0.15
_TURN_STEPS = 8  # long enough to even out a room's echoes
_SAME_CORRELATION = 0.9
_LEAKING_SHARE = 0.4  # of a channel's speech
_SURROUND_WEIGHT = 0.3  # against the centre's 1


class ChannelPlan(NamedTuple):
    voices: tuple[int, ...]  # the channels that hold speech which no other holds as well
    is_call: bool  # there are several of those, and none is heard in another
    weights: Floats  # [channels]; they sum the channels into one signal
    speech: Floats  # [turns, voices]: power against each voice's speech level, every 0.4 s

    @property
    def sides(self) -> tuple[int, ...]:
        """The channels to recognise apart. Empty if the recording is best taken as one signal."""
        return self.voices if self.is_call else ()

    def voice_in(self, spans: Iterable[tuple[Seconds, Seconds]]) -> int | None:
        """The channel that is clearly the loudest in these stretches, if one is."""
        if len(self.voices) < 2:
            return None
        turn = _TURN_STEPS * STEP
        turns = ((round(start / turn), round(end / turn)) for start, end in spans)
        parts = [self.speech[first : max(last, first + 1)] for first, last in turns]
        power = np.concatenate([self.speech[:0], *parts]).sum(axis=0)
        *others, loudest = np.argsort(power)
        is_clear = power[loudest] > _CLEARLY_LOUDER * power[others[-1]]
        return self.voices[loudest] if is_clear else None

    def mix(self, block: Floats) -> Floats:
        """One signal from [frames, channels]."""
        used = np.flatnonzero(self.weights)
        return block[:, used[0]] if len(used) == 1 else block[:, used] @ self.weights[used]


def plan_of(recording: Recording) -> ChannelPlan:
    """A recording with several channels is read whole for this, once in a process."""
    return _plan_of(ByteSource.of(recording))


@lru_cache(maxsize=1 << 14)
def _plan_of(source: ByteSource) -> ChannelPlan:
    with open_sound(Recording("", source.place, source.offset)) as sound:
        if sound.channels == 1:
            return _one_signal(0, np.ones(1))
        if sound.centre is not None:
            weights = np.where(np.arange(sound.channels) == sound.centre, 1, _SURROUND_WEIGHT)
            return _one_signal(sound.centre, weights / weights.sum())
        return plan_channels(sound.blocks(0, sound.frames), sound.channels, sound.rate)


def plan_channels(blocks: Iterable[Floats], channels: int, rate: int) -> ChannelPlan:
    """Decide from blocks of [frames, channels].

    Where one channel holds all the speech it is used alone, as a sum could cancel or colour it.
    """
    measures = measure_channels(blocks, channels, rate)
    level, noise = _levels(measures.power)
    total = measures.products.diagonal()
    loudest_first = np.argsort(-np.where(level > 0, total, 1e-9 * total), kind="stable").tolist()
    used = [c for c in loudest_first if level[c] > _INAUDIBLE * level.max()] or loudest_first[:1]
    level = np.maximum(level, 1e-30)
    turns = _grouped(measures.power, _TURN_STEPS).mean(axis=1)
    speech = np.where(turns > _ABOVE_NOISE * noise, turns / level, 0)
    heard = np.zeros((channels, channels), bool)
    for one, other in permutations(used, 2):
        if _leaks(measures, one, other, level, noise):
            heard[one, other] = heard[other, one] = True
    voices: list[int] = []
    for channel in used:
        kept = [voice for voice in voices if heard[channel, voice]]
        held = (turns[:, kept] / level[kept]).max(axis=1, initial=0)
        if not kept or (speech[:, channel] > np.maximum(_CLEARLY_LOUDER * held, _SPEAKING)).any():
            voices.append(channel)
    first, voices = voices[0], sorted(voices)
    is_call = len(voices) > 1 and not heard[np.ix_(voices, voices)].any()
    weights = np.zeros(channels)
    weights[voices] = np.sqrt(np.minimum(level[voices].max() / level[voices], _MOST_BOOST))
    weights[measures.correlation[first] < -0.1] *= -1  # a microphone wired the other way round
    weights = (weights / np.abs(weights).sum()).astype(np.float32)
    speech = speech[:, voices if len(voices) > 1 else []].astype(np.float32)
    return ChannelPlan(tuple(voices), is_call, weights, speech)


def _one_signal(voice: int, weights: Floats) -> ChannelPlan:
    return ChannelPlan((voice,), False, weights.astype(np.float32), np.zeros((0, 0)))


def _levels(power: Floats) -> tuple[Floats, Floats]:
    """The power of each channel's speech and of its noise. Steady hiss or hum is no speech."""
    level, noise = np.zeros((2, power.shape[1]))
    for channel, steps in enumerate(np.sort(power, axis=0).T if len(power) else ()):
        noise[channel] = steps[len(steps) // 10]
        loud = steps[steps > _ABOVE_NOISE * noise[channel]]
        if len(loud) * STEP >= _LEAST_SPEECH:  # the median by amplitude heeds neither end much
            amplitude = np.cumsum(np.sqrt(loud))
            level[channel] = loud[np.searchsorted(amplitude, amplitude[-1] / 2)]
    return level, noise


def _leaks(measures: ChannelMeasures, one: int, other: int, level: Floats, noise: Floats) -> bool:
    """Whether the speech in channel `one` can be heard in `other`."""
    if abs(measures.correlation[one, other]) > _SAME_CORRELATION:
        return True
    loudness = np.sqrt(measures.power[:, [one, other]])
    if len(loudness) >= 10 and normalised(np.cov(loudness.T))[0, 1] > _SAME_CORRELATION:
        return True
    # Both powers, in each window, at the moments when `one` is loudest.
    windows = _grouped(measures.power[:, [one, other]], WINDOW_STEPS)
    loudest = np.argsort(windows[..., :1], axis=1)[:, -WINDOW_STEPS // 4 :]
    here, there = np.median(np.take_along_axis(windows, loudest, axis=1), axis=1).T
    there = np.maximum(there, np.median(windows[..., 1], axis=1))  # an echo comes later
    speaks = here > max(_SPEAKING * level[one], _ABOVE_NOISE * noise[one])
    speaks &= here / level[one] >= there / level[other]
    is_audible = there > max(_INAUDIBLE * level[other], _ABOVE_NOISE / 2 * noise[other])
    leaking = speaks & is_audible & measures.is_shared[: len(windows), one, other]
    return bool(leaking.sum() > _LEAKING_SHARE * speaks.sum())


def _grouped(power: Floats, count: int) -> Floats:
    """[steps, channels] as [groups, count, channels], with silence to fill the last."""
    return np.pad(power, ((0, -len(power) % count), (0, 0))).reshape(-1, count, power.shape[1])
