"""Training examples for the classifier: speech, music and noise, mixed, distorted and labelled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import soxr
from numpy.random import Generator
from scipy import fft, ndimage

from asr.base.types import Floats, Ints
from asr.speech.classifier import network_inputs
from asr.speech.spectra import LEVEL, PERIODICITY, STEP, SpectrumAnalyser
from tools.speech_models import synthesis
from tools.speech_models.material import RATE

SPEECH, MUSIC, NOISE, UNSURE = 0, 1, 2, -1
SIZE = 6 * RATE  # of a scene
_HOP = round(STEP * RATE)
_PADDED = 1 << 16  # a scene with its echo


class Labelled(NamedTuple):
    samples: Floats  # at a level of 1 where it is speech
    labels: Ints  # for each frame: SPEECH, NOISE or UNSURE


class Material(NamedTuple):
    speech: Sequence[Sequence[Labelled]]  # by corpus
    words: Sequence[Labelled]
    music: Sequence[Floats]
    noises: Sequence[Floats]
    rooms: Sequence[Floats]


def label_speech(samples: Floats) -> Labelled:
    """In a clean recording, speech is what is loud and near a loud periodic sound."""
    frames = SpectrumAnalyser(RATE).feed(samples).astype(np.float32)
    floor, top = np.percentile(frames[:, LEVEL], [5, 97])
    is_loud = frames[:, LEVEL] > max(top - 28, min(floor + 10, top - 6))
    is_voiced = is_loud & (frames[:, PERIODICITY] > 0.2) & (frames[:, LEVEL] > top - 20)
    is_speech = is_loud & ndimage.binary_dilation(
        ndimage.binary_opening(is_voiced, [1] * 3), [1] * 13
    )
    is_speech |= ndimage.binary_closing(is_speech, [1] * 7)
    is_near = ndimage.binary_dilation(is_speech, [1] * 13) | ndimage.binary_dilation(
        is_loud, [1] * 5
    )
    labels = np.where(is_speech, SPEECH, np.where(is_near, UNSURE, NOISE))
    return Labelled(samples * np.float32(10 ** (-top / 20) / 2), labels)


def examples(random: Generator, material: Material, count: int) -> tuple[Floats, Ints]:
    """The network's inputs for up to `count` frames of a new scene, and their classes."""
    sound, kind = _background(random, material)
    labels = np.full(SIZE // _HOP, kind)
    if has_speech := random.random() < 0.5:
        speech, said = _speech(random, material)
        ratio = random.uniform(2, 20) if random.random() < 0.55 else random.uniform(20, 60)
        sound = speech + sound * np.float32(10 ** (-ratio / 20))
        labels = np.where(said == NOISE, kind if ratio < 30 else NOISE, said)
    # Another step makes the scene slower or faster, at the same pitch.
    tempo = random.uniform(0.55 if random.random() < 0.3 else 0.85, 1.25)
    frames = SpectrumAnalyser(RATE, STEP * tempo).feed(_channel(random, sound, material.rooms))
    labels = labels[(np.arange(len(frames)) * tempo).astype(int)]
    # Most of what is learnt from a sound without speech is in its loud parts.
    is_loud = frames[:, LEVEL] > frames[:, LEVEL].max() - 25
    worth = (labels != UNSURE) * np.where(labels == SPEECH if has_speech else is_loud, 1, 0.3)
    chosen = np.flatnonzero(random.random(len(frames)) < worth * count / len(frames))
    return network_inputs(frames, np.r_[0, chosen])[1:], labels[chosen]


def _speech(random: Generator, material: Material) -> Labelled:
    """Sentences, or snippets as short as a word, with gaps and at times with jumps of level."""
    samples, labels = np.zeros(2 * SIZE, np.float32), np.full(2 * SIZE // _HOP, NOISE)
    is_words, at = random.random() < 0.35, random.integers(40) * random.integers(2)
    while at < 1.3 * SIZE // _HOP:
        corpus = material.speech[random.integers(len(material.speech))]
        corpus = material.words if is_words and random.random() < 0.15 else corpus
        clip = corpus[random.integers(len(corpus))]
        length = random.integers(12, 35) if is_words else random.integers(50, 200)
        onsets = np.flatnonzero(np.diff(clip.labels == SPEECH, prepend=False))
        if not len(onsets):
            continue
        edge = random.integers(len(onsets))  # a snippet begins or ends as speech does
        first = max(onsets[edge] + (4 - length if edge % 2 else -4), 0)
        said = clip.labels[first : first + length]
        part = clip.samples[first * _HOP :][: len(said) * _HOP]
        ramp = np.arange(len(part), dtype=np.float32) / (2 * _HOP)
        gain = 10 ** (-random.uniform(0, 32) / 20) if random.random() < 0.1 else 1
        samples[at * _HOP :][: len(part)] = (
            part * np.minimum(np.minimum(ramp, ramp[::-1]), 1) * gain
        )
        labels[max(at - 4, 0) : at + len(said) + 6] = UNSURE
        labels[at : at + len(said)] = said if gain > 0.3 or random.random() < 0.3 else UNSURE
        at += len(said) + random.integers(20 if is_words else 0, 60)
    speed = np.exp(random.uniform(-0.15, 0.3)) if random.random() < 0.6 else 1.0
    samples = soxr.resample(samples[: int(SIZE * speed) + _HOP], RATE * speed, RATE, "QQ")
    return Labelled(samples[:SIZE], labels[(np.arange(SIZE // _HOP) * speed).astype(int)])


def _background(random: Generator, material: Material) -> tuple[Floats, int]:
    draw = random.random()
    if draw < 0.18:
        sound, kind = _excerpt(random, material.music, 0.4), MUSIC
    elif draw < 0.32:
        sound, kind = synthesis.music(random, SIZE), MUSIC
    elif draw < 0.47:
        sound, kind = synthesis.noise(random, SIZE), NOISE
    elif draw < 0.54:
        sound, kind = _crowd(random, material), NOISE
    else:
        sound, kind = _excerpt(random, material.noises, 0.45), NOISE
    sound = _at_unit_level(sound)
    if random.random() < 0.2:
        sound += _at_unit_level(_excerpt(random, material.noises, 0.45)) * random.uniform(0, 0.7)
    if random.random() < 0.6:
        sound += synthesis.coloured_noise(random, SIZE) * 10 ** random.uniform(-3, -0.7)
    return sound, kind


def _crowd(random: Generator, material: Material) -> Floats:
    """Several people at once, at a distance and among other sounds. No words can be made out."""
    voices = np.zeros(SIZE, np.float32)
    for _ in range(random.integers(4, 11)):
        corpus = material.speech[random.integers(len(material.speech))]
        clip = corpus[random.integers(len(corpus))].samples
        voices += _excerpt(random, [clip], 0.35) * random.uniform(0.5, 1)
    voices = fft.irfft(fft.rfft(voices, _PADDED) * (1 + _echo(random, material.rooms) * 2))[:SIZE]
    other = _at_unit_level(_excerpt(random, material.noises, 0.45))
    return _at_unit_level(voices) + other * random.uniform(0.1, 0.9)


def _echo(random: Generator, rooms: Sequence[Floats]) -> Floats:
    """The spectrum of a room's response, which is often made to die away sooner."""
    room = rooms[random.integers(len(rooms))]
    room = room[np.abs(room).argmax() :]
    room = room * np.exp(np.arange(len(room), dtype="f4") * -25 * random.random() ** 3 / RATE)
    return fft.rfft(room / np.linalg.norm(room), _PADDED)


def _excerpt(random: Generator, sounds: Sequence[Floats], change: float) -> Floats:
    """From a random place, played at a random speed, and repeated if it is short."""
    sound = sounds[random.integers(len(sounds))]
    speed = np.exp(random.uniform(-change, change))
    part = sound.take(
        random.integers(len(sound)) + np.arange(int(SIZE * speed) + _HOP), mode="wrap"
    )
    return soxr.resample(part, RATE * speed, RATE, "QQ")[:SIZE]


def _at_unit_level(sound: Floats) -> Floats:
    loud = np.percentile(np.square(sound).reshape(-1, 2 * _HOP).mean(axis=1), 97)
    return (sound / np.sqrt(loud + 1e-4 * sound.var() + 1e-12)).astype(np.float32)


def _channel(random: Generator, sound: Floats, rooms: Sequence[Floats]) -> Floats:
    """A room, a microphone, a telephone's band and clipping, each at random."""
    if random.random() < 0.75:
        bins = _PADDED // 2 + 1
        gains = np.exp(synthesis.curve(random, bins, random.integers(2, 10), 0.6))
        if random.random() < 0.25:
            hertz = np.linspace(1, RATE / 2, bins, dtype=np.float32)
            low, high = random.uniform([150, 3000], [400, 3800]).tolist()
            gains /= (1 + (low / hertz) ** 6) * (1 + (hertz / high) ** 40)
        spectrum = fft.rfft(sound, _PADDED) * gains
        if random.random() < 0.4:
            spectrum *= 1 + _echo(random, rooms) * 10 ** random.uniform(-0.7, 1)
        sound = fft.irfft(spectrum)[:SIZE]
    if random.random() < 0.08:
        limit = np.abs(sound).max() * random.uniform(0.05, 0.5)
        sound = sound.clip(-limit, limit)
    return sound * np.float32(0.03)
