import os

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.corpus.pipe import read_pipe


@pytest.fixture
def piped(put):
    def read(content, raw_rate=None, channel="auto"):
        with (
            put("pipe", content).open("rb") as file,
            read_pipe(file.fileno(), raw_rate, channel) as (rate, chunks),
        ):
            return rate, np.concatenate(list(chunks))

    return read


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW"])
def test_a_header_counts_for_more_than_the_rate_given(piped, put, voice, subtype):
    content = put("a.wav", voice(1, 44100), 44100, subtype=subtype).read_bytes()
    rate, samples = piped(content + b"LIST\4\0\0\0INFO", 16000)
    assert rate == 44100
    np.testing.assert_allclose(samples, voice(1, 44100), atol=0.02)


@pytest.mark.parametrize("length", [0, 3200, 0x7FFFF000, 0xFFFFFFFF])
def test_samples_past_the_stated_length_are_read(piped, put, voice, length):
    content = put("a.wav").read_bytes()
    samples = piped(content[:40] + length.to_bytes(4, "little") + content[44:])[1]
    np.testing.assert_allclose(samples, voice(), atol=1e-4)
    np.testing.assert_array_equal(piped(content[44:], 16000)[1], samples)


def test_stereo_loses_no_speaker(piped, put, talk):
    a, b = talk(1), talk(1, seed=1)
    content = put("a.wav", np.c_[a, b]).read_bytes()
    np.testing.assert_allclose(piped(content)[1], (a + b) / 2, atol=1e-4)
    np.testing.assert_allclose(piped(content, channel=1)[1], b, atol=1e-4)
    np.testing.assert_allclose(piped(put("a.wav", np.c_[a, -a]).read_bytes())[1], a, atol=1e-4)


def test_other_formats_are_never_taken_for_samples(piped, put):
    for name in ("a.flac", "a.ogg", "a.aiff", "a.mp3"):
        with pytest.raises(InputError, match="holds no WAV"):
            piped(put(name).read_bytes(), 16000)


def test_samples_are_given_as_soon_as_they_arrive(put):
    reading, writing = os.pipe()
    os.write(writing, put("a.wav").read_bytes()[: 44 + 321])
    with read_pipe(reading, None) as (_, chunks):
        assert len(next(chunks)) == 160
    os.close(reading), os.close(writing)
