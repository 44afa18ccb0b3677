import numpy as np
import pytest

from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.frontend.mfcc import MfccSettings
from asr.speech.segments import find_segments
from asr.speech.sources import open_sources


@pytest.fixture(scope="session")
def segment():
    """Find the segments in an array."""

    def find(samples, rate=16000, mfcc=None, **options):
        (source,) = open_sources(np.asarray(samples, np.float32), rate)
        return find_segments(source, mfcc or MfccSettings(8000), **options)

    return find


@pytest.fixture(scope="session")
def readers(shared):
    """Five sentences, at 16 kHz, by each of a man and two women."""
    folders = (shared / "corpora/libri/dev" / name for name in ("2428", "2277", "6313"))
    return [[read_audio(u, 16000).samples for u in read_corpus(f).utterances[:5]] for f in folders]


@pytest.fixture(scope="session")
def tune():
    """Eight seconds of plucked notes."""
    time, pitches = np.arange(6400) / 16000, 220 * 2 ** (np.array([0, 4, 7, 12, 9] * 4) / 12)
    harmonics = np.arange(1, 8)[:, None]
    notes = ((np.sin(2 * np.pi * p * harmonics * time) / harmonics).sum(axis=0) for p in pitches)
    return np.concatenate([0.1 * note * np.exp(-5 * time) for note in notes])
