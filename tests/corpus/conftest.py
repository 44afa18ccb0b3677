import numpy as np
import pytest
import soundfile


@pytest.fixture
def voice():
    """Makes a tone whose pitch and bursts depend on the seed."""

    def make(seconds=1.0, rate=16000, seed=0):
        chance, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
        knots = np.arange(0, seconds + 0.2, 0.1)
        loudness = np.interp(time, knots, chance.random(len(knots)) ** 2)
        return 0.5 * loudness * np.sin(2 * np.pi * (220 + 70 * seed) * time)

    return make


@pytest.fixture
def put(tmp_path, voice):
    """Writes text, bytes or samples (by default a second of them) below tmp_path."""

    def write(name, content=None, rate=16000, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            soundfile.write(path, voice() if content is None else content, rate, **options)
        return path

    return write
