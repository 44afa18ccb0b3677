import logging

import numpy as np
import pytest
import soundfile
import soxr

import asr
from asr.frontend.mfcc import MfccSettings


def through(samples, low, high):
    return soxr.resample(soxr.resample(samples, 16000, low), low, high)


def settings_for(rate):
    return MfccSettings(16000) if rate >= 14400 else MfccSettings(8000, cepstra=12)


@pytest.mark.parametrize(
    ("low", "saved", "hiss", "expected"),
    [
        (8000, 16000, 0, 8000),
        (8000, 44100, 0, 8000),
        (8000, 16000, 0.001, 8000),
        (14000, 16000, 0, 16000),
        (16000, 44100, 0.001, 44100),
    ],
)
def test_the_bandwidth_comes_from_the_signal(segment, readers, low, saved, hiss, expected):
    samples = through(readers[1][0], low, saved)
    samples += hiss * np.random.default_rng(0).standard_normal(len(samples))
    for whole in 1, 30:
        found = segment(samples, saved, settings_for, whole=whole)
        widths = {(each.rate, each.cepstra.values.shape[1]) for each in found}
        assert widths == {(expected, settings_for(expected).cepstra)}


def test_telephone_audio_saved_at_16_khz_gives_the_words_of_8_khz(readers):
    transcriber, samples = asr.Transcriber(), readers[1][0]
    narrow, wide = through(samples, 8000, 8000), through(samples, 8000, 16000)
    assert transcriber.transcribe(wide, 16000).text == transcriber.transcribe(narrow, 8000).text
    live = (transcriber.stream(rate).run([x]) for x, rate in ((wide, 16000), (narrow, 8000)))
    first, second = (next(s for part in each for s in part) for each in live)
    assert asr.align_words(first.text.split(), second.text.split()).counts.error_rate < 10
    assert first.words[0].start == pytest.approx(second.words[0].start, abs=0.03)


def test_a_model_without_a_narrowband_variant_takes_such_audio(transcriber, sentences):
    assert transcriber.transcribe(through(sentences[0][1], 8000, 16000), 16000).words


@pytest.mark.parametrize(("gain", "rate", "warned"), [(1, 16000, 0), (2, 16000, 0), (30, 44100, 3)])
def test_heavy_clipping_is_warned_of(transcriber, readers, tmp_path, caplog, gain, rate, warned):
    samples = soxr.resample(readers[1][0], 16000, rate)
    samples = 0.5 * (gain * samples / np.abs(samples).max()).clip(-1, 1)
    soundfile.write(tmp_path / "loud.wav", samples, rate)
    with caplog.at_level(logging.WARNING):
        transcriber.transcribe(samples, rate)
        list(transcriber.transcribe_corpus(tmp_path))
        list(transcriber.stream(rate).run([samples]))
    assert caplog.text.count("is clipped") == warned
