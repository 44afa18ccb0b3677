from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

from asr.corpus.audio import Audio, read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Recording, Utterance
from asr.frontend.mfcc import MfccSettings
from asr.speech.detection import SpeechDetector, speech_spans
from asr.speech.segments import find_segments
from asr.speech.sources import AudioSource

RATE = 16000


def saved(path, samples, rate=RATE, **fields):
    soundfile.write(path, samples, rate)
    return Utterance("talk", Recording("talk", path), "someone", **fields)


def segment(utterance, **options):
    return find_segments(AudioSource.of(utterance), MfccSettings(8000), **options)


def detect_speech(blocks):
    detector = SpeechDetector()
    for block in blocks:
        detector.feed(block)
    return detector.activity()


def noise(seconds, level):
    return level * np.random.default_rng(0).standard_normal(int(seconds * RATE))


@pytest.fixture(scope="module")
def sentences(demo):
    return [read_audio(each, RATE).samples for each in read_corpus(demo / "test").utterances[:12]]


@pytest.mark.parametrize(("rate", "hiss"), [(16000, 0), (11025, 0.002)])
def test_pieces_hold_the_speech_and_not_the_pauses(sentences, tmp_path, rate, hiss):
    pause = np.zeros(6 * RATE)
    clean = np.concatenate([part for sentence in sentences for part in (pause, sentence)])
    samples = soxr.resample(clean + noise(len(clean) / RATE + 1, hiss)[: len(clean)], RATE, rate)
    pieces = segment(saved(tmp_path / "a.wav", samples, rate))
    kept = np.zeros(len(clean), bool)
    for piece in pieces:
        kept[round(piece.start * RATE) : round((piece.start + piece.duration) * RATE)] = True
    assert kept[np.abs(clean) > 0.02].all()
    assert kept.sum() < sum(map(len, sentences)) + 0.8 * RATE * len(sentences)


def test_speech_without_pauses_is_cut(sentences):
    activity = detect_speech([Audio(np.concatenate(sentences), RATE, RATE)])
    spans = speech_spans(activity, longest=5, pause=10)
    assert all(0.5 < end - start <= 5.001 for start, end in spans)
    assert all(one[1] == two[0] for one, two in pairwise(spans))


def test_segments_stay_on_the_recordings_clock(sentences, tmp_path):
    talk = saved(tmp_path / "a.wav", np.concatenate(sentences), start=2.0, end=20.0)
    first, *_, last = segment(talk, whole=5) * 2
    assert 2 <= first.start < 3 and 19 < last.start + last.duration <= 20


def test_silence_and_steady_noise_give_nothing(tmp_path):
    hum = 0.2 * np.sin(np.arange(20 * RATE) * 2 * np.pi * 150 / RATE) + noise(20, 0.001)
    samples = np.concatenate([np.zeros(20 * RATE), noise(40, 0.05), np.zeros(5 * RATE), hum])
    assert segment(saved(tmp_path / "a.wav", samples)) == []


def test_a_short_recording_stays_whole(tmp_path):
    talk = saved(tmp_path / "a.wav", noise(3, 0.1), text="hello")
    (whole,) = segment(talk, surely_speech=True)
    assert whole[:3] == (talk, 0, 3) and segment(talk) == []


def test_block_sizes_do_not_matter(sentences):
    samples = soxr.resample(sentences[0], RATE, 11025)
    whole = detect_speech([Audio(samples, 11025, 11025)])
    parts = detect_speech(Audio(part, 11025, 11025) for part in np.array_split(samples, 301))
    np.testing.assert_allclose(parts.level, whole.level, atol=1e-3)
