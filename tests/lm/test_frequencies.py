from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from asr.lm.estimate import estimate_lm
from asr.lm.frequencies import local_coverage, ngram_counts
from asr.lm.scoring import word_numbers


@pytest.fixture(scope="module")
def sentences(shared):
    lines = (shared / "corpora/libri/pool-reference.txt").read_text().splitlines()
    return [["<s>", *line.split()[1:], "</s>"] for line in lines]


@pytest.mark.parametrize("order", [2, 3, 4])
def test_estimates_follow_the_true_counts(sentences, order):
    text, held_out = sentences[:-200], [word for words in sentences[-200:] for word in words]
    lm = estimate_lm((words[1:-1] for words in text), order)
    seen = Counter(tuple(s[i : i + n]) for s in text for n in (2, 3) for i in range(len(s) - n + 1))
    for n, estimate in enumerate(ngram_counts(lm, word_numbers(lm, held_out)), 2):
        true = np.array([seen[tuple(held_out[i - n : i])] for i in range(1, len(held_out) + 1)])
        true *= n <= order
        assert np.array_equal(estimate > 0, true > 0)
        assert n > order or np.corrcoef(np.log1p(true), np.log1p(estimate))[0, 1] > 0.95


def test_coverage_multiplies_both_sides():
    lm = estimate_lm([["a", "b", "c"], ["d", "b"]])
    numbers = word_numbers(lm, ["<s>", "a", "b", "c", "</s>", "<s>", "d", "b", "c", "</s>"])
    coverage = local_coverage(lm, numbers)
    assert coverage[[1, 2, 3, 6]] == pytest.approx([0.1 * 1.1, 1.1 * 1.1, 1.1 * 0.1, 0.1 * 0.1])
    assert np.isnan(local_coverage(replace(lm, counts=None), numbers)).all()
