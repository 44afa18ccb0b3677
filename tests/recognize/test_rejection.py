import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

import asr
from asr.confidence.acoustic import Evidence
from asr.recognize.forced import force
from asr.recognize.rejection import match_features, match_probability


def test_the_losses_are_those_of_the_plain_densities(demo_model):
    model = asr.load_model(demo_model)
    acoustic, words = model.acoustics.first_pass, [model.lm.words[-1]]
    mixtures, phone = acoustic.mixtures, acoustic.tying.state_phone
    features = np.random.default_rng(0).choice(mixtures.mean, 37)
    evidence = Evidence(features, acoustic.coarse, np.zeros(37), np.zeros(37))
    each = norm.logpdf(features[:, None], mixtures.mean, np.sqrt(mixtures.variance)).sum(axis=2)
    parts = np.split(each + np.log(mixtures.weight), mixtures.first[1:-1], axis=1)
    likelihood = np.column_stack([logsumexp(part, axis=1) for part in parts])
    loss = likelihood.max(axis=1, keepdims=True) - likelihood
    states = force(words, features, acoustic, model.vocabulary).states
    of_phone = np.where(phone == phone[states, None], loss, np.inf).min(axis=1)
    worst = np.convolve(np.sqrt(of_phone), np.full(10, 0.1), "valid").max()
    expected = loss[np.arange(37), states].mean(), worst
    np.testing.assert_allclose(match_features(words, evidence, model), expected, rtol=1e-2)
    assert match_probability([], evidence, model) == 0
