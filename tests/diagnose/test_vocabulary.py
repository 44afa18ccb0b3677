from contextlib import suppress
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from asr.base.errors import InputError
from asr.diagnose.distances import Distances, read_distances
from asr.diagnose.mixture import BinomialMixture, ErrorCurve, fit_continuous, fit_mixture
from asr.diagnose.vocabulary import model_sizes, subset_errors

SIZES = [10, 20, 50, 100, 200, 400, 800, 1109]
PAPER = BinomialMixture(np.array([0.085, 0.915]), np.array([4.32e-2, 1.37e-4]))  # table II


@pytest.mark.parametrize("threshold", [None, 0.4])
@pytest.mark.parametrize("top", [1, 2])
def test_averages_equal_those_over_every_subset(threshold, top):
    def rivals(of):
        return of.rank_numbers() if threshold is None else of.confusion_numbers(threshold)

    whole = Distances(np.random.default_rng(0).random((14, 7)), tuple("abcdefg"), np.arange(14) % 7)
    measured = subset_errors(rivals(whole), 7, np.arange(2, 8), top)
    for size, *averages in zip(*measured, strict=True):
        each = np.concatenate([rivals(whole.subset(s)) for s in combinations(whole.words, size)])
        expected = each.mean(), 100 * (1 - 1 / (1 + each)).mean(), 100 * (each >= top).mean()
        assert averages == pytest.approx(expected, abs=1e-9)


def test_the_model_gives_the_papers_figures_and_the_binomials():
    assert PAPER.error([10, 100, 1109]) == pytest.approx([2.9, 9.6, 21.4], abs=0.06)
    rivals = np.arange(50)
    chance = binom.pmf(rivals[:, None], 49, PAPER.probabilities) @ PAPER.weights
    assert PAPER.error(50, top=3) == pytest.approx(100 * chance[3:].sum())
    assert PAPER.error(50, "efficiency") == pytest.approx(100 * chance @ (1 - 1 / (1 + rivals)))


@pytest.mark.parametrize("measure", ["standard", "efficiency"])
@pytest.mark.parametrize(
    "planted",
    [([1], [2.61e-4]), PAPER, ([0.046, 0.093, 0.861], [0.171, 4.72e-3, 7.26e-5])],
    ids=["one", "two", "three"],
)
def test_planted_parameters_are_recovered(planted, measure):
    h, p = map(np.array, planted)
    fit = fit_mixture(
        ErrorCurve(SIZES, BinomialMixture(h, p).error(SIZES, measure), measure), len(h)
    )
    assert np.r_[fit.mixture] == pytest.approx(np.r_[h, p], rel=0.01)


def test_the_continuous_fit_recovers_normal_distances():
    rng = np.random.default_rng(0)
    values, spoken = rng.normal(size=(6000, 600)), np.arange(6000) % 600
    values[np.arange(6000), spoken] = rng.normal(-4, 1.5, 6000)
    ranks = Distances(values, tuple(map(str, range(600))), spoken).rank_numbers()
    measured = subset_errors(ranks, 600, np.array(SIZES[:5]))
    fit = fit_continuous(ErrorCurve(measured.sizes, measured.standard))
    assert fit.parameters["mean"] + fit.parameters["spread"] == pytest.approx([-4, 1.5], rel=0.1)
    assert fit.mixture.error(600) == pytest.approx(100 * (ranks > 0).mean(), rel=0.05)


def test_a_planted_matrix_is_recovered_and_predicted_from_small_subsets():
    rng = np.random.default_rng(0)
    values, spoken = rng.random((6000, 600)), np.arange(6000) % 600
    values[np.arange(6000), spoken] = rng.choice(PAPER.probabilities, 6000, p=PAPER.weights)
    model = model_sizes(Distances(values, tuple(map(str, range(600))), spoken), fit_up_to=200)
    assert np.r_[model.fits[1].mixture] == pytest.approx(np.r_[PAPER], rel=0.15)
    assert model.predict([5000])[1] == pytest.approx(PAPER.error([5000]), rel=0.15)
    assert model.fits[0].r < 0.99 < model.fits[1].r


@pytest.mark.parametrize(
    "text",
    [
        "1,0.5\n3,2\n",
        "1  0.5\n3  2",
        "Word,Go,Cafe\u0301,\ngo,1,0.5,\ncafé,3,2,\n",
        "go,no\n1,0.5\n3,2\n",
        "\ufeffword;go;no\r\ngo;1;0,5\r\n;;\r\nno;3;2\r\n",
        "\t0\t1\n0\t1\t.5\n1\t3\t2\n",
    ],
)
def test_ways_to_save_a_matrix(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    distances = read_distances([tmp_path / "m.csv"])
    assert distances.values.tolist() == [[1, 0.5], [3, 2]]
    assert distances.rank_numbers().tolist() == [1, 0]
    assert distances.most_confusable(1) == [(*distances.words, 100, -0.5)]


def test_a_token_that_fits_no_word_is_an_error():
    values = np.array([[np.inf, np.inf], [np.inf, 1]])
    assert Distances(values, ("a", "b"), np.arange(2)).rank_numbers().tolist() == [1, 0]


@pytest.mark.parametrize(
    "array", [np.array([[{}]]), np.ones(4), np.ones((3, 2)), np.full((2, 2), np.nan)]
)
def test_unusable_arrays(tmp_path, array):
    np.save(tmp_path / "m.npy", array)
    with pytest.raises(InputError):
        read_distances([tmp_path / "m.npy"])


@given(st.integers(0, 150), st.binary(max_size=3))
def test_a_damaged_array_gives_distances_or_a_message(tmp_path_factory, place, damage):
    path = tmp_path_factory.mktemp("npy") / "m.npy"
    np.save(path, np.ones((2, 2)))
    content = path.read_bytes()
    path.write_bytes(content[:place] + damage + content[place + 1 :])
    with suppress(InputError):
        assert len(read_distances([path]).rank_numbers())


@given(st.lists(st.sampled_from([*'a1,;"\n ', "1,2\n", ",a,b\n", "a,1,inf\n"])).map("".join))
def test_any_text_gives_a_model_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "matrix.csv"
    path.write_text(text)
    with suppress(InputError):
        assert model_sizes(read_distances([path])).fits
