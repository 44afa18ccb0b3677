from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from asr.base.files import data_path
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Recording, Utterance
from asr.frontend.mfcc import MfccSettings
from asr.speech.classifier import speech_odds
from asr.speech.detection import cut_span, judge, runs
from asr.speech.segments import find_segments
from asr.speech.sources import AudioSource
from asr.speech.spectra import BANDS, LEVEL, PITCH, SpectrumAnalyser

RATE = 16000


def noise(seconds, level):
    return level * np.random.default_rng(0).standard_normal(int(seconds * RATE))


def frames_of(samples, rate=RATE):
    return SpectrumAnalyser(rate).feed(soxr.resample(samples, RATE, rate)).astype(np.float32)


def covered(segments, samples):
    kept = np.zeros(len(samples), bool)
    for each in segments:
        kept[round(each.start * RATE) : round((each.start + each.duration) * RATE)] = True
    return kept


@pytest.fixture(scope="module")
def said(sentences):
    return [samples for _, samples in sentences]


@pytest.mark.parametrize(("rate", "hiss"), [(16000, 0), (11025, 0.002), (8000, 0.01)])
def test_segments_hold_the_speech_and_not_the_pauses(segment, said, rate, hiss):
    clean = np.concatenate([part for sentence in said for part in (np.zeros(6 * RATE), sentence)])
    samples = soxr.resample(clean + noise(len(clean) / RATE + 1, hiss)[: len(clean)], RATE, rate)
    kept = covered(segment(samples, rate), clean)
    assert kept[np.abs(clean) > 0.02].all()
    assert kept.sum() < sum(map(len, said)) + 0.9 * RATE * len(said)


def test_speech_without_pauses_is_cut(said):
    frames = frames_of(np.concatenate(said))
    spans = cut_span(frames, judge(frames) > 0, (0, len(frames)), longest=5)
    assert all(40 < end - start <= 250 for start, end in spans)
    assert all(one[1] == two[0] for one, two in pairwise(spans))


def test_segments_stay_on_the_recordings_clock(said, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.concatenate(said), RATE)
    talk = Utterance("talk", Recording("talk", path), "someone", start=2.0, end=20.0)
    first, *_, last = find_segments(AudioSource.of(talk), MfccSettings(8000), whole=5) * 2
    assert 2 <= first.start < 3 and 19 < last.start + last.duration <= 20


def test_silence_noise_and_music_give_nothing(segment, tune):
    hum = 0.2 * np.sin(np.arange(20 * RATE) * 2 * np.pi * 150 / RATE) + noise(20, 0.001)
    assert segment(np.concatenate([np.zeros(20 * RATE), noise(20, 0.05), tune, hum])) == []
    assert segment(tune) == segment(np.zeros(RATE // 2)) == []


def test_everyday_sounds_rarely_pass_for_speech(shared):
    sounds = read_corpus(shared / "corpora/noise/train").utterances
    assert np.mean([bool(find_segments(AudioSource.of(u), MfccSettings())) for u in sounds]) < 0.05


def test_a_short_recording_stays_whole(segment, said):
    (whole,) = segment(noise(3, 0.1), surely_speech=True)
    assert (whole.start, whole.duration) == (0, 3) and segment(noise(3, 0.1)) == []
    samples = np.concatenate([said[0], np.zeros(3 * RATE), said[1]])
    assert [each.duration for each in segment(samples)] == [len(samples) / RATE]


def test_music_is_cut_from_a_short_recording_unless_it_is_one_sentence(segment, said, tune):
    samples = np.concatenate([tune, said[0]])
    assert [each.start for each in segment(samples)] == [pytest.approx(7.8, abs=0.5)]
    assert [each.start for each in segment(samples, one_sentence=True)] == [0]


def test_speech_over_music_is_kept(segment, readers, tune):
    speech = np.concatenate([each[0] for each in readers])
    music = np.resize(tune, len(speech)) * speech.std() / tune.std() / 2
    assert covered(segment(speech + music, whole=1), speech)[np.abs(speech) > 0.05].mean() > 0.995


def test_single_words_in_silence_are_kept(segment, shared):
    clips = read_corpus(shared / "corpora/commands/dev").utterances[::3]
    padded = [np.pad(read_audio(each, RATE).samples, RATE) for each in clips]
    assert np.mean([not segment(each) for each in padded]) < 0.03


def test_a_quiet_stretch_is_brought_to_the_usual_level(segment, said):
    def cepstra(gain):
        parts = said[0], said[1], np.zeros(RATE), gain * said[2], np.zeros(RATE), said[3]
        samples = np.concatenate(parts)
        found = segment(samples, whole=1 if gain == 1 else 30)[-2].cepstra
        return found.values[found.loudness > found.loudness.max() - 20].mean(axis=0)

    np.testing.assert_allclose(cepstra(0.03)[1:], cepstra(1)[1:], atol=1)
    assert cepstra(0.03)[0] == pytest.approx(cepstra(1)[0], abs=6)  # where 30 dB would make 33


def test_quiet_speech_is_cut_from_loud_speech_without_a_pause(segment, said):
    quiet = said[1][3000:-3000] / 30
    first, second, third = segment(np.concatenate([said[0], quiet, said[2]]))
    assert second.start == pytest.approx(len(said[0]) / RATE, abs=0.4)
    assert third.start == pytest.approx((len(said[0]) + len(quiet)) / RATE, abs=0.4)
    assert second.cepstra.loudness.max() == pytest.approx(first.cepstra.loudness.max(), abs=6)


@pytest.mark.parametrize(("rate", "gain"), [(8000, 1), (44100, 1), (16000, 0.01)])
def test_the_judgement_is_the_same_at_any_rate_and_level(said, rate, gain):
    samples = said[0] + noise(len(said[0]) / RATE + 1, 0.003)[: len(said[0])]
    usual, other = judge(frames_of(samples)), judge(frames_of(gain * samples, rate))
    assert np.median(np.abs(usual[:100] - other[:100])) < 0.3


def test_a_frame_is_judged_alike_in_any_batch(said):
    frames = frames_of(np.concatenate(said))
    chosen = np.arange(len(frames))
    np.testing.assert_allclose(
        speech_odds(frames, chosen[700:900]), speech_odds(frames, chosen)[700:900], atol=1e-3
    )


def test_block_sizes_do_not_matter(said):
    samples, analyser = soxr.resample(said[0], RATE, 11025), SpectrumAnalyser(11025)
    parts = np.concatenate([analyser.feed(part) for part in np.array_split(samples, 301)])
    np.testing.assert_allclose(parts[:, BANDS], frames_of(said[0], 11025)[:, BANDS], atol=0.13)


@pytest.mark.parametrize("pitch", [100, 160, 250])
def test_the_pitch_and_level_of_a_buzz(pitch):
    phase = 2 * np.pi * pitch * np.arange(RATE) / RATE
    buzz = sum(0.01 * np.sin(n * phase) for n in range(1, 3000 // pitch))
    frame, louder = frames_of(buzz)[20], frames_of(10 * buzz)[20]
    assert 200 * 2 ** frame[PITCH] == pytest.approx(pitch, rel=0.03)
    assert louder[LEVEL] - frame[LEVEL] == pytest.approx(20, abs=0.1)


@given(st.lists(st.booleans()), st.integers(0, 3))
def test_runs_cover_the_marks_and_bridge_only_short_gaps(marks, gap):
    found = runs(np.array(marks, bool), gap * 0.02)
    assert sum(sum(marks[start:end]) for start, end in found) == sum(marks)
    assert all(marks[start] and marks[end - 1] for start, end in found)
    assert all(after[0] - before[1] > gap for before, after in pairwise(found))


@pytest.mark.parametrize("name", ["speech", "voices"])
def test_the_models_are_small(name):
    assert data_path(f"models/{name}.npz").stat().st_size < 300_000
