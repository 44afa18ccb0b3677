from dataclasses import replace

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

import asr
from asr.lm.grammar import phrase_lm
from asr.recognize.forced import force
from asr.recognize.rejection import match_losses, match_probability
from asr.speech.groups import SpeakerGroup
from asr.speech.sources import open_sources


def test_the_losses_are_those_of_the_plain_densities(demo_model):
    model = asr.load_model(demo_model)
    acoustic, words = model.acoustics.first_pass, [model.lm.words[-1]]
    mixtures, phone = acoustic.mixtures, acoustic.tying.state_phone
    features = np.random.default_rng(0).choice(mixtures.mean, 37)
    each = norm.logpdf(features[:, None], mixtures.mean, np.sqrt(mixtures.variance)).sum(axis=2)
    parts = np.split(each + np.log(mixtures.weight), mixtures.first[1:-1], axis=1)
    likelihood = np.column_stack([logsumexp(part, axis=1) for part in parts])
    loss = likelihood.max(axis=1, keepdims=True) - likelihood
    states = force(words, features, acoustic, model.vocabulary).states
    of_phone = np.where(phone == phone[states, None], loss, np.inf).min(axis=1)
    worst = np.convolve(np.sqrt(of_phone), np.full(10, 0.1), "valid").max()
    expected = loss[np.arange(37), states].mean(), worst
    speech = features, np.zeros(37), acoustic, model.vocabulary
    np.testing.assert_allclose(match_losses(words, *speech), expected, rtol=1e-2)
    assert match_probability(match_losses([], *speech), model.constants) == 0


def test_adapted_speech_is_matched_by_the_model_that_it_was_adapted_to(demo_model, sentences):
    model = asr.load_model(demo_model).with_language(phrase_lm([t.split() for t, _ in sentences]))
    text, samples = sentences[0]
    settings = asr.Settings().suited_to(model.lm)
    adapting = replace(settings, adaptation=asr.Adaptation(least_speech=0.5))
    group = SpeakerGroup(open_sources(samples, 16000) * 6)
    plain, adapted = (
        asr.Recognizer(model, s).recognize_group(group)[0] for s in (settings, adapting)
    )
    assert adapted.text == plain.text == text.strip()
    assert adapted.segments[0].match >= plain.segments[0].match > 0.9
