import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.signal

from asr.base.errors import InputError
from asr.frontend.augmentation import EFFECTS, augment
from asr.frontend.mfcc import PRESETS, Cepstra, MfccSettings, outside_features
from asr.frontend.normalisation import estimate_normalisation
from asr.frontend.online import OnlineMfcc, join_cepstra
from asr.frontend.projection import FrontEnd, derivative_matrix


def sound(samples, seed=0):
    noise = np.random.default_rng(seed).standard_normal(samples)
    return (0.02 * scipy.signal.lfilter([1], [1, -0.9], noise) + 0.01).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("energy", [False, True])
@pytest.mark.parametrize("samples", [1000, 47999])
def test_kaldi_preset_matches_kaldi(rate, energy, samples):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.frame_opts.samp_freq, options.use_energy = rate, energy
    options.mel_opts.num_bins = 23
    oracle, signal = knf.OnlineMfcc(options), sound(samples)
    oracle.accept_waveform(rate, (signal * 32768).tolist())
    oracle.input_finished()
    expected = [oracle.get_frame(frame) for frame in range(oracle.num_frames_ready)]
    assert PRESETS["kaldi"] == MfccSettings()
    np.testing.assert_allclose(
        MfccSettings(rate, energy=energy)(signal).values, expected, atol=5e-3
    )


@pytest.mark.parametrize("mfcc", PRESETS.values())
def test_normalised_cepstra_ignore_gain_and_digital_silence(mfcc):
    def normalised(signal):
        cepstra = mfcc(signal)
        return estimate_normalisation(mfcc, [cepstra])(cepstra).values

    signal, zeros = (
        sound(160_000) * np.float32(1.2 + np.sin(np.arange(160_000) / 999)),
        np.zeros(16_000, np.float32),
    )
    np.testing.assert_allclose(normalised(signal / 32), normalised(signal), atol=1e-2)
    padded = normalised(np.concatenate([zeros, signal, zeros]))
    assert np.isfinite(padded).all()
    np.testing.assert_allclose(padded[103:-103], normalised(signal)[3:-3], atol=0.1)


def test_derivatives_match_a_regression_filter():
    values = np.random.default_rng(0).standard_normal((40, 13)).astype(np.float32)
    front_end = FrontEnd(MfccSettings(), np.zeros(13, np.float32), derivative_matrix(13, 2))
    first = scipy.signal.savgol_filter(values, 5, 1, deriv=1, axis=0)
    second = scipy.signal.savgol_filter(first, 5, 1, deriv=1, axis=0)
    features = front_end(Cepstra(values, np.full(40, 50.0)))
    np.testing.assert_allclose(features[4:-4], np.hstack([values, first, second])[4:-4], atol=1e-5)


def test_digital_silence_becomes_the_typical_pause():
    silence_mean = np.arange(13, dtype=np.float32)
    front_end = FrontEnd(MfccSettings(), silence_mean, derivative_matrix(13, 0))
    np.testing.assert_array_equal(
        front_end(MfccSettings()(np.zeros(800))), np.tile(silence_mean, (5, 1))
    )


@pytest.mark.parametrize("settings", [{"rate": 22050}, {"cepstra": 40}, {"high": 9000}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError):
        MfccSettings(**settings)


@pytest.mark.parametrize("effect", EFFECTS)
def test_effects_are_repeatable_and_change_the_sound(effect):
    signal = sound(16_000)
    changed = augment(signal, 16_000, effect, "a")
    np.testing.assert_array_equal(changed, augment(signal, 16_000, effect, "a"))
    speed = {"slow": 0.9, "fast": 1.1}.get(effect, 1)
    assert len(changed) == pytest.approx(16_000 / speed, abs=1)
    assert not np.allclose(changed[:1000], signal[:1000], atol=1e-4)


def test_the_telephone_band_ends_near_3400_hz():
    hertz, power = scipy.signal.welch(augment(sound(64_000), 16_000, "telephone", "a"), 16_000)
    assert power[hertz > 3800].mean() < 1e-3 * power[(hertz > 400) & (hertz < 3000)].mean()


@pytest.mark.parametrize("shape", ["hamming", "hanning", "blackman", "sine", "rectangular"])
def test_snipped_edges_windows_and_the_energy_floor_match_kaldi(shape):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, shape
    options.mel_opts.num_bins, options.energy_floor = 23, 8e8
    oracle, signal = knf.OnlineMfcc(options), sound(8000)
    oracle.accept_waveform(16000, (signal * 32768).tolist())
    expected = [oracle.get_frame(frame) for frame in range(oracle.num_frames_ready)]
    mfcc = MfccSettings(window_shape=shape, snip_edges=True, energy=True, energy_floor=8e8)
    np.testing.assert_allclose(mfcc(signal).values, expected, atol=5e-3)
    assert not len(mfcc(signal[:399]).values)


def test_dither_gives_the_mean_of_what_real_noise_gives():
    noise = np.random.default_rng(0).normal(0, 4 / 32768, 160_000)
    steady = MfccSettings(dither=4, energy=True)(np.zeros(800)).values[0]
    real = MfccSettings(energy=True)(noise).values.mean(axis=0)
    np.testing.assert_allclose(steady, real, atol=1.5)


@pytest.mark.parametrize(
    "mfcc", [MfccSettings(), MfccSettings(snip_edges=True), MfccSettings(window=0.06, kind="plp")]
)
@pytest.mark.parametrize("size", [7, 160, 1000])
def test_pieces_give_the_frames_of_the_whole(mfcc, size):
    signal, online = sound(3333), OnlineMfcc(mfcc)
    parts = [online.feed(signal[at : at + size], at + size >= 3333) for at in range(0, 3333, size)]
    np.testing.assert_allclose(join_cepstra(parts).values, mfcc(signal).values, atol=1e-3)


def glide(seconds=2.0):
    """A buzz that rises from 120 Hz by half an octave a second."""
    time = np.arange(int(16000 * seconds)) / 16000
    return 0.2 * scipy.signal.sawtooth(2 * np.pi * np.cumsum(120 * 2 ** (time / 2)) / 16000)


@pytest.mark.parametrize("tracker", ["kaldi", "pyin"])
def test_pitch_follows_a_glide(tracker):
    mfcc = MfccSettings(pitch=tracker)
    values = mfcc(glide()).values
    assert values.shape == (200, mfcc.dimensions) == (200, 16)
    per_frame = np.log(2) / 200
    assert values[20:-20, 15].mean() == pytest.approx(10 * per_frame, rel=0.1)
    assert values[180, 14] - values[20, 14] == pytest.approx(2 * 55.5 * per_frame, abs=0.08)
    assert abs(values[20:-20, 13].mean() - mfcc(sound(16000)).values[:, 13].mean()) > 0.3
    assert np.isfinite(mfcc(np.zeros(200)).values).all()


@pytest.mark.parametrize("live", [False, True])
def test_pitch_in_pieces_is_near_that_of_the_whole(live):
    mfcc, signal = MfccSettings(pitch="kaldi"), np.tile(glide(1), 13)
    online = OnlineMfcc(mfcc, live)
    parts = [online.feed(piece) for piece in np.split(signal, 130)]
    found = join_cepstra([*parts, online.feed(signal[:0], last=True)]).values
    assert np.median(abs(found - mfcc(signal).values), axis=0).max() < (0.06 if live else 0.01)


def test_slaney_filters_have_equal_areas():
    bank = MfccSettings(filter_shape="slaney").filter_bank
    np.testing.assert_allclose(bank.sum(axis=0) * 16000 / 512, 1, atol=0.02)


def test_outside_features_are_checked_and_audio_is_refused():
    mfcc = outside_features(300)
    assert mfcc.given(np.ones((5, 300))).values.dtype == np.float32
    for features in np.ones((5, 13)), np.full((5, 300), np.nan), np.ones((0, 0)):
        with pytest.raises(InputError, match="the features"):
            mfcc.given(features)
    with pytest.raises(InputError, match=r"feats\.scp"):
        mfcc(sound(800))
