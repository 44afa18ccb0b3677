from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from asr.base.errors import InputError
from asr.corpus.audio import as_audio, read_audio
from asr.corpus.channels import plan_channels
from asr.corpus.inputs import gather
from asr.corpus.layouts import read_corpus


def leak(sound, decibels, seconds=0.005, direct=None):
    """As another microphone hears it. `direct` is the direct sound against a room's, in dB."""
    response = np.r_[np.zeros(round(16000 * seconds)), 1.0]
    if direct is not None:
        tail = np.random.default_rng(len(response)).normal(size=8000) * np.logspace(0, -3, 8000)
        response = np.r_[response, tail / np.linalg.norm(tail) * 10 ** (-direct / 20)]
    response *= 10 ** (-decibels / 20) / np.linalg.norm(response)
    return fftconvolve(sound, response)[: len(sound)]


def plan(*channels):
    hiss = np.random.default_rng(0).normal(0, 3e-5, (len(channels[0]), len(channels)))
    return plan_channels([(np.transpose(channels) + hiss).astype("f4")], len(channels), 16000)


@pytest.fixture
def turns(talk):
    """Two people, who overlap for a second."""
    return np.r_[talk(4), np.zeros(48000)], np.r_[np.zeros(48000), talk(4, seed=1)]


@pytest.fixture
def people(shared):
    paths = sorted((shared / "corpora/libri/train").rglob("*-0001.opus"))
    a, b = (soundfile.read(path, 80000)[0] for path in (paths[0], paths[-1]))
    a, b = 0.05 * a / a.std(), 0.05 * b / b.std()
    return np.pad(a, (0, 140000 - len(a))), np.pad(b, (140000 - len(b), 0))


def test_channels_that_repeat_a_signal_give_the_best_of_them(put, talk):
    speech, hiss = talk(3), np.random.default_rng(5).normal(0, 1e-3, 48000)
    for other in (0.9 * speech + hiss, -0.9 * speech, 0 * speech, hiss, leak(speech, 3, direct=0)):
        (utterance,) = read_corpus(put("a.wav", np.c_[other, speech])).utterances
        np.testing.assert_allclose(read_audio(utterance).samples, speech, atol=1e-4)


@pytest.mark.parametrize("decibels", [6, 12, 20, 30])
@pytest.mark.parametrize("direct", [None, -10])
def test_microphones_that_hear_each_other_are_one_signal(people, decibels, direct):
    a, b = people
    found = plan(a + leak(b, decibels, direct=direct), b + leak(a, decibels, 0.008, direct))
    assert not found.sides and (found.voices == (0, 1) or decibels == 6)


def test_far_microphones_and_an_echo_on_the_line_are_one_signal(people):
    a, b = people
    assert not plan(leak(a + b, 0, 0.001, -12), leak(a + b, 0, 0.003, -12)).sides
    assert not plan(a, b + leak(a, 20, 0.3)).sides


def test_a_call_has_sides_even_if_both_talk_at_once(people):
    a, b = people
    assert plan(a, b).sides == plan(a[:80000], b[-80000:]).sides == plan(a, b / 30).sides == (0, 1)
    assert plan(a + leak(b, 55), b + leak(a, 55)).sides == (0, 1)
    assert plan(a, 0 * a, b, a / 2).sides == (0, 2)


def test_one_signal_holds_both_sides_equally_loud(put, turns):
    a, b = turns
    (utterance,) = read_corpus(put("a.wav", np.c_[a, b / 8]), channel="mix").utterances
    for samples in (read_audio(utterance).samples, as_audio(np.c_[a, b / 8], 16000).samples):
        assert all(0.5 < np.corrcoef(samples, side)[0, 1] < 0.85 for side in turns)


def test_an_echo_is_turned_down_alike_in_the_whole_and_in_a_segment(put, turns):
    a, b = turns
    (utterance,) = read_corpus(put("a.wav", np.c_[a, b + leak(a, 12, 0.2)])).utterances
    samples = read_audio(utterance).samples
    assert np.corrcoef(samples[:40000], a[:40000])[0, 1] > 0.998  # a plain sum gives 0.97
    assert np.corrcoef(samples[-40000:], b[-40000:])[0, 1] > 0.998
    part = read_audio(replace(utterance, start=2.5, end=5)).samples
    np.testing.assert_allclose(part, samples[40000:80000], atol=1e-6)


def test_any_array_gives_one_finite_signal():
    chance = np.random.default_rng(0)
    for length in (3, 7, 400, 801, 9000, 32001, 32800):
        for loud in ([0, 0], [0, 1], [1, 1, 1]):
            array = chance.normal(size=(length, len(loud))) * loud * np.hanning(length)[:, None]
            samples = as_audio(array, 16000).samples
            assert samples.shape == (length,) and np.isfinite(samples).all()


def test_a_microphone_wired_the_other_way_cancels_nothing(turns):
    a, b = turns
    weights = plan(a + b / 4, -b - a / 4).weights
    assert weights[0] * weights[1] < 0


def test_surround_sound_is_one_signal_led_by_its_centre(encode, talk):
    channels = np.transpose([talk(2, seed) for seed in range(6)])
    (utterance,) = read_corpus(encode("a.mkv", channels, "flac")).utterances
    assert np.corrcoef(read_audio(utterance).samples, channels[:, 2])[0, 1] > 0.7


def test_policies(put, turns, tmp_path):
    call, _ = put("call.wav", np.c_[turns]), put("same.wav", np.c_[turns[0], turns[0]])

    def found(**options):
        return [(u.id, u.channel) for u in read_corpus(tmp_path, **options).utterances]

    assert found() == [("call-A", 0), ("call-B", 1), ("same", None)]
    assert found(channel="mix") == [("call", None), ("same", None)]
    assert found(channel="split")[2:] == [("same-A", 0), ("same-B", 1)]
    assert found(channel=1) == [("call", 1), ("same", 1)]
    put("call.txt", "one text for both")
    assert found() == [("call", None), ("same", None)]
    assert [u.speaker for u in gather([call], one_speaker=True).utterances] == ["call-A", "call-B"]
    with pytest.raises(InputError, match="2 channels, so no channel 3"):
        read_audio(gather([call], channel=2).utterances[0])
    with pytest.raises(InputError, match="not 'left'"):
        found(channel="left")
