import kaldi_native_fbank as knf
import numpy as np
import pytest
import scipy.signal

from asr.base.errors import InputError
from asr.frontend.augmentation import EFFECTS, augment
from asr.frontend.mfcc import PRESETS, Cepstra, MfccSettings
from asr.frontend.normalisation import estimate_normalisation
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
