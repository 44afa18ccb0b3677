import numpy as np
import pytest

from asr.train.long.bootstrap import guess_vowels
from asr.train.long.trellis import Chain, forward_backward


def dense(chain, likelihoods, low, width, jump):
    """The same model as full matrices."""
    states = np.arange(len(chain.phone))
    moves = np.diag(chain.stay) + np.diag(chain.step[1:], 1) + np.diag(chain.skip[2:], 2) + jump
    in_band = (states >= low[:, None]) & (states < low[:, None] + width)
    emitted = likelihoods[:, chain.phone].astype(float) * in_band
    alpha, beta = [jump * emitted[0]], [np.ones(len(states))]
    for row in emitted[1:]:
        alpha.append(alpha[-1] @ moves * row)
    for row in emitted[:0:-1]:
        beta.insert(0, moves @ (row * beta[0]))
    return np.array(alpha) * beta / alpha[-1].sum(), np.log(alpha[-1].sum())


@pytest.mark.parametrize("seed", range(10))
def test_posteriors_agree_with_full_matrices(seed):
    random = np.random.default_rng(seed)
    phone, width = random.integers(0, 4, 25).astype("i4"), int(random.integers(1, 26))
    chain = Chain(phone, *random.uniform(0, 0.5, (3, 25)).astype("f4"))
    likelihoods = random.uniform(0.01, 1, (30, 4)).astype("f4")
    low = np.sort(random.integers(0, 26 - width, 30))
    expected, total = dense(chain, likelihoods, low, width, 1e-3)
    found = forward_backward(chain, likelihoods, low, width, 1e-3)
    assert found.log_likelihood == pytest.approx(total, abs=1e-3)
    np.testing.assert_allclose(found.phones, expected @ np.eye(4)[phone], atol=1e-3)
    np.testing.assert_allclose(expected[np.arange(30), found.state], expected.max(1), atol=1e-4)


def test_a_band_outside_the_chain_is_refused():
    chain = Chain(np.zeros(3, "i4"), *np.ones((3, 3), "f4"))
    with pytest.raises(ValueError, match="band"):
        forward_backward(chain, np.ones((2, 1), "f4"), np.array([0, 2]), 2, 1e-3)


@pytest.mark.parametrize(
    ("text", "vowels"),
    [
        ("la casa de mi madre tiene una ventana pequena y un patio con muchas flores rojas", "aeo"),
        ("мама долго читала сыну книгу про море и далекие города а потом они пили молоко", "аои"),
    ],
)
def test_vowels_are_found_in_any_alphabet(text, vowels):
    letters = sorted(set(text))  # the space comes first, as the pause does
    is_vowel = guess_vowels([np.array([letters.index(each) for each in text])], len(letters))
    found = {letter for letter, chosen in zip(letters, is_vowel, strict=True) if chosen}
    assert found >= set(vowels)
    assert not found & set("mtdмтл")
