"""Synthetic music and noises, to show the classifier more kinds than the recordings have."""

import io
import subprocess
from collections.abc import Iterator

import numpy as np
import soundfile
import soxr
from numpy.random import Generator

from asr.base.types import Floats
from tools.speech_models.material import RATE

_TABLE = 1024  # samples of one period
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_SYLLABLE = ["", "", *"bdfghklmnprstvwy"], [*"aeiou", "ai", "ou"], ["", "", *"kptnslf"]
_LANGUAGES, _VARIANTS = (
    ["en-us", "en", "de", "es", "fi"],
    ["m1", "m2", "m3", "f1", "f2", "f3", "klatt"],
)


def curve(random: Generator, size: int, points: int, spread: float) -> Floats:
    """A random broken line around zero."""
    knots = random.normal(0, spread, points + 1)
    return np.interp(np.arange(size), np.linspace(0, size, points + 1), knots).astype(np.float32)


def coloured_noise(random: Generator, size: int) -> Floats:
    length = 1 << (size - 1).bit_length()
    bins = length // 2 + 1
    gains = (0.02 + np.arange(bins, dtype="f4") / bins) ** -random.uniform(-0.3, 1.5)
    gains *= np.exp(curve(random, bins, random.integers(2, 14), random.uniform(0, 1.2)))
    spectrum = random.standard_normal(2 * bins, np.float32).view(np.complex64) * gains
    noise = np.fft.irfft(spectrum)[:size]
    return noise / noise.std()


def music(random: Generator, size: int) -> Floats:
    """One to four instruments in one key and tempo, often with drums."""
    beat, key, mix = random.uniform(0.09, 0.45), random.uniform(0, 12), np.zeros(size, np.float32)
    for _ in range(random.choice([1, 1, 2, 3, 4])):
        part = _instrument(random, size, beat * random.choice([1, 1, 2, 4]), key)
        mix += part * random.uniform(0.3, 1) / (part.std() + 1e-6)
    if random.random() < 0.4:
        mix += _knocks(random, size, np.arange(0, size, int(beat * RATE))) * random.uniform(0.3, 3)
    return mix


def noise(random: Generator, size: int) -> Floats:
    """Knocks, gusts, hum, beeps, a siren, or an engine that revs."""
    kind, time = random.integers(7), np.arange(size, dtype=np.float32) / RATE
    if kind == 0:
        return _knocks(random, size, random.integers(0, size, random.integers(2, 40)))
    if kind == 1:
        gusts = curve(random, size, random.integers(2, 60), random.uniform(0, 2))
        return coloured_noise(random, size) * np.exp(gusts)
    if kind == 2:
        pitch = random.uniform(40, 200) * np.exp(curve(random, size, 4, random.uniform(0, 0.1)))
        return _tone(_timbre(random), pitch) + coloured_noise(random, size) * random.uniform(0, 0.5)
    if kind == 3:
        tones = np.sin(2 * np.pi * np.outer(random.uniform(300, 1700, 2).astype("f4"), time))
        is_on = time * random.uniform(0.3, 6) % 1 < random.uniform(0.2, 0.8)
        return (tones[0] + tones[1] * random.integers(2)) * is_on
    if kind == 4:
        sweeps = curve(random, size, random.integers(2, 40), 0.25)
        return _tone(_timbre(random), random.uniform(550, 1500) * np.exp(sweeps))
    revs = curve(random, size, random.integers(3, 25), random.uniform(0.1, 0.4))
    engine = _tone(_timbre(random, 1.0), random.uniform(70, 220) * np.exp(revs))
    engine += coloured_noise(random, size) * random.uniform(0.1, 1)
    return engine * np.exp(revs * random.uniform(0, 3))


def words(random: Generator, count: int) -> Iterator[Floats]:
    """Single words by espeak-ng. In sentences, words are rarely as slow or as clear."""
    for _ in range(count):
        syllables = range(random.choice([1, 1, 2]))
        word = "".join(random.choice(part) for _ in syllables for part in _SYLLABLE)
        voice = f"{random.choice(_LANGUAGES)}+{random.choice(_VARIANTS)}"
        manner = f"-s{random.integers(100, 200)}", f"-p{random.integers(20, 80)}"
        command = ["espeak-ng", "--stdout", "-v", voice, *manner, word + random.choice([*".!?"])]
        sound = subprocess.run(command, capture_output=True, check=True).stdout
        samples, rate = soundfile.read(io.BytesIO(sound), dtype="float32")
        yield np.pad(soxr.resample(samples, rate, RATE), RATE // 10)


def _instrument(random: Generator, size: int, beat: float, key: float) -> Floats:
    timbres, part = (_timbre(random), _timbre(random)), np.zeros(size, np.float32)
    attack, decay = np.exp(random.uniform([-6, -2.5], [-2.5, 1]))
    ring, vibrato = random.uniform(0.7, 2), random.choice([0, 0, 0.005, 0.02])
    degree, start, chord = random.integers(0, 28), 0, random.choice([1, 1, 1, 2, 3])
    while start < size:
        length = int(beat * RATE * random.choice([1, 1, 1, 2, 3]))
        time = np.arange(min(int(length * ring), size - start), dtype=np.float32) / RATE
        degree = np.clip(degree + random.integers(-3, 4), 0, 30)
        envelope = np.minimum(np.minimum(time / attack, time[::-1] / 0.02), 1) / np.exp(
            time / decay
        )
        fading, waver = np.exp(-4 * time), 1 + vibrato * np.sin(35 * time)
        for note in degree + 2 * np.arange(chord * (random.random() < 0.9)):
            pitch = 55 * 2 ** (note // 7 + (key + _SCALE[note % 7]) / 12) * waver
            tone = _tone(timbres[0], pitch) + _tone(timbres[1], pitch) * fading
            part[start : start + len(time)] += tone * envelope * random.uniform(0.5, 1)
        start += length
    return part


def _timbre(random: Generator, steepest: float = 2.5) -> Floats:
    """The strength and phase of each harmonic."""
    strength = np.arange(1, 65) ** -random.uniform(0, steepest) * np.exp(random.normal(0, 0.7, 64))
    return strength * np.exp(2j * np.pi * random.random(64))


def _tone(timbre: Floats, pitch: Floats) -> Floats:
    harmonics = timbre[: max(int(RATE / 2 / pitch.max()), 1)]
    period = np.fft.irfft(np.r_[0, harmonics], _TABLE).astype(np.float32)
    return (period / period.std())[np.cumsum(pitch * (_TABLE / RATE)).astype(int) % _TABLE]


def _knocks(random: Generator, size: int, starts: Floats) -> Floats:
    time, result = np.arange(4096, dtype=np.float32) / RATE, np.zeros(size + 4096, np.float32)
    drums = [coloured_noise(random, 4096) / np.exp(time * random.uniform(8, 150)) for _ in range(3)]
    drums.append(2 * np.sin(random.uniform(300, 2000) * time * np.exp(-time)) / np.exp(15 * time))
    for start in starts:
        result[start : start + 4096] += drums[random.integers(4)] * random.uniform(0.3, 1)
    return result[:size]
