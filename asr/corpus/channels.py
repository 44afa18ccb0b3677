"""What a recording's channels hold: copies of one signal, microphones in one room, or a call."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from asr.base.types import Bools, Floats, Seconds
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
_LEAST_GAIN = 0.1
_SURROUND_WEIGHT = 0.3  # against the centre's 1


class ChannelPlan(NamedTuple):
    voices: tuple[int, ...]  # the channels that hold speech which no other holds as well
    is_call: bool  # there are several of those, and none is heard in another
    weights: Floats  # [channels]; they sum the channels into one signal
    speech: Floats  # [turns, voices]: power against each voice's speech level, every 0.4 s
    gains: Floats | None = None  # [steps, voices]: they vary the weights, where there is crosstalk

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

    def mix(self, block: Floats, rate: int, first: int = 0) -> Floats:
        """One signal from [frames, channels], which start at frame `first` of the recording."""
        used = np.flatnonzero(self.weights)
        if len(used) == 1:
            return block[:, used[0]]
        if self.gains is None:
            return block[:, used] @ self.weights[used]
        steps, places = (
            np.arange(first, first + len(block)) / (STEP * rate),
            np.arange(len(self.gains)),
        )
        signal = np.zeros(len(block), np.float32)
        for channel, gains in zip(self.voices, self.gains.T, strict=True):
            signal += block[:, channel] * np.interp(
                steps, places + 0.5, gains * self.weights[channel]
            )
        return signal


def plan_of(recording: Recording) -> ChannelPlan:
    """A recording with several channels is read whole for this, once in a process."""
    return _plan_of(ByteSource.of(recording))


@lru_cache(maxsize=4096)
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
    used = _used_channels(measures, level)
    level = np.maximum(level, 1e-30)
    heard = np.zeros((channels, channels), bool)
    for one, other in permutations(used, 2):
        if _leaks(measures, one, other, level, noise):
            heard[one, other] = heard[other, one] = True
    turns = _grouped(measures.power, _TURN_STEPS).mean(axis=1)
    speech = np.where(turns > _ABOVE_NOISE * noise, turns / level, 0)
    voices = _voices(used, heard, speech)
    if len(voices) == 1:
        return _one_signal(voices[0], np.arange(channels) == voices[0])
    is_call = not heard[np.ix_(voices, voices)].any()
    weights = np.zeros(channels, np.float32)
    weights[voices] = np.sqrt(np.minimum(level[voices].max() / level[voices], _MOST_BOOST))
    weights[measures.correlation[used[0]] < -0.1] *= -1  # a microphone wired the other way round
    weights /= np.abs(weights).sum()
    gains = None if is_call else _shared_gains(measures.power[:, voices] / level[voices])
    return ChannelPlan(tuple(voices), is_call, weights, speech[:, voices].astype(np.float32), gains)


def _used_channels(measures: ChannelMeasures, level: Floats) -> list[int]:
    """Those that hold speech, the loudest first; if none does, the loudest alone."""
    loudest_first = np.argsort(-measures.products.diagonal(), kind="stable").tolist()
    return [c for c in loudest_first if level[c] > _INAUDIBLE * level.max()] or loudest_first[:1]


def _voices(used: list[int], heard: Bools, speech: Floats) -> list[int]:
    """Leave out each channel whose every turn is about as loud in a channel that hears it."""
    voices: list[int] = []
    for channel in used:
        hearing = [voice for voice in voices if heard[channel, voice]]
        enough = np.maximum(_CLEARLY_LOUDER * speech[:, hearing].max(axis=1, initial=0), _SPEAKING)
        if not hearing or (speech[:, channel] > enough).any():
            voices.append(channel)
    return sorted(voices)


def _shared_gains(power: Floats) -> Floats:
    """Turn down the channels that only hear the one who speaks, as an automatic mixer does."""
    window = np.hanning(2 * _TURN_STEPS + 3)[1:-1]
    near = (
        np.array([np.convolve(each, window)[_TURN_STEPS:-_TURN_STEPS] for each in power.T]) + 1e-9
    )
    return np.maximum(near / near.max(axis=0), _LEAST_GAIN).T.astype(np.float32)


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
