import numpy as np
import pytest

import asr
from asr.corpus.audio import read_audio


@pytest.fixture(scope="session")
def sentences(demo):
    """(text, samples at 16 kHz) of one synthetic voice."""
    utterances = asr.read_corpus(demo / "test" / "m7").utterances
    return [(each.text, read_audio(each, 16000).samples) for each in utterances]


@pytest.fixture(scope="session")
def talk(sentences):
    """The sentences with two seconds between them, and the time at which each starts."""
    parts = [part for _, samples in sentences for part in (np.zeros(32000, "f4"), samples)]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])[::2] / 16000


@pytest.fixture(scope="session")
def transcriber(demo_model):
    return asr.Transcriber(demo_model)


@pytest.fixture(scope="session")
def aligner(demo_model):
    return asr.Aligner(demo_model)


@pytest.fixture(scope="session")
def error_rate():
    from asr.evaluate.plain import plain_words

    return lambda said, heard: asr.align_words(*map(plain_words, (said, heard))).counts.error_rate
