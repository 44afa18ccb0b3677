"""Telling channels that repeat one signal from channels that each carry their own."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from asr.base.types import Floats
from asr.corpus.sound import open_sound
from asr.corpus.utterance import Recording

_SAME_CORRELATION = 0.9
_UNUSED_POWER = 1e-4  # of the loudest channel's
_ENVELOPE_SECONDS = 0.05


def distinct_channels(blocks: Iterable[Floats], channels: int, rate: int) -> tuple[int, ...]:
    """The loudest channel of each signal in blocks of [frames, channels].

    Channels are one signal if their waveforms agree or, as with two microphones in a room, their
    loudness over time does. Taking one of them, not their mean, cannot cancel or colour it.
    """
    window = round(_ENVELOPE_SECONDS * rate)
    products, envelopes = np.zeros((channels, channels)), [np.zeros((0, channels))]
    for block in blocks:
        rows = np.array(block.T, np.float64, order="C")
        rows -= rows.mean(axis=1, keepdims=True)
        products += rows @ rows.T
        windows = rows[:, : len(block) // window * window].reshape(channels, -1, window)
        envelopes.append(np.sqrt(np.square(windows).mean(axis=2)).T)
    same = np.abs(_normalised(products)) > _SAME_CORRELATION
    envelope = np.concatenate(envelopes)
    if len(envelope) >= 10:
        envelope -= envelope.mean(axis=0)
        same |= _normalised(envelope.T @ envelope) > _SAME_CORRELATION
    power = products.diagonal()
    loudest, *others = np.argsort(-power, kind="stable").tolist()
    kept = [loudest]
    for channel in others:
        if power[channel] > _UNUSED_POWER * power[loudest] and not same[channel, kept].any():
            kept.append(channel)
    return tuple(sorted(kept))


def signals(recording: Recording) -> tuple[int, ...]:
    """The distinct channels of a recording. Only one with several channels is read, and once."""
    source = recording.source
    stamp = source.stat().st_mtime_ns if isinstance(source, Path) and source.is_file() else 0
    return _signals(recording, stamp)


@lru_cache(maxsize=1 << 16)
def _signals(recording: Recording, _stamp: int) -> tuple[int, ...]:
    with open_sound(recording) as sound:
        if sound.channels == 1:
            return (0,)
        return distinct_channels(sound.stretches(), sound.channels, sound.samplerate)


def _normalised(products: Floats) -> Floats:
    scale = np.sqrt(products.diagonal()) + 1e-30
    return products / np.outer(scale, scale)
