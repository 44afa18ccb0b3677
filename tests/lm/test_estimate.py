import logging
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lm import counting, spill, tokens
from asr.lm.estimate import estimate_lm
from asr.lm.ngrams import to_ngrams
from tests.lm.oracles import (
    assert_normalized,
    interpolated,
    occurrences,
    probability,
    texts,
    zipf_text,
)


@pytest.mark.parametrize("smoothing", ["kneser-ney", "absolute"])
@pytest.mark.parametrize("cutoffs", [[0], [0, 0], [0, 0, 0], [0, 1, 2], [0, 0, 1, 1]])
def test_probabilities_follow_the_definition(smoothing, cutoffs):
    text = zipf_text(1)
    lm = estimate_lm(text, len(cutoffs), cutoffs, smoothing)
    predict = interpolated(text, cutoffs, smoothing == "kneser-ney")
    for sentence in text[:5] + zipf_text(2, 5):
        words = ("<s>", *(word if word in lm.index else "<unk>" for word in sentence), "</s>")
        for i in range(1, len(words)):
            expected = predict(words[max(i + 1 - len(cutoffs), 0) : i], words[i])
            assert probability(lm, words[:i], words[i]) == pytest.approx(expected, rel=1e-4)


@given(
    texts,
    st.lists(st.integers(0, 2), max_size=5).map(sorted),
    st.sampled_from(["kneser-ney", "absolute", "katz"]),
)
def test_every_distribution_sums_to_one(text, cutoffs, smoothing):
    assert_normalized(estimate_lm(text, len(cutoffs) + 1, [0, *cutoffs], smoothing))


def test_katz_discounts_rare_counts_by_good_turing_and_trusts_large_ones():
    text = zipf_text(3, 3000, 2000)
    lm, seen = estimate_lm(text, 2, smoothing="katz"), occurrences(text, 2)
    tally = Counter(count for ngram, count in seen.items() if len(ngram) == 2)
    share = 8 * tally[8] / tally[1]
    for ngram, count in seen.items():
        if len(ngram) == 2 and ngram[0] == "w1":
            turing = (count + 1) * tally[count + 1] / tally[count] / count if count < 8 else 1
            expected = count * (turing - share) / (1 - share) / seen["w1",]
            assert probability(lm, ngram[:1], ngram[1]) == pytest.approx(expected, rel=1e-4)
    assert_normalized(estimate_lm(text[:300], 3, [0, 0, 1], "katz"))


def test_counting_in_many_spilled_parts_changes_nothing(monkeypatch):
    text, cutoffs = zipf_text(4), [0, 0, 1, 1]
    whole = counting.count_ngrams(tokens.number_sentences(text), cutoffs, True)
    monkeypatch.setattr(spill, "_IN_MEMORY", 100)
    monkeypatch.setattr(tokens, "_BLOCK", 320)
    parted = counting.count_ngrams(tokens.number_sentences(text), cutoffs, True, part_size=64)
    np.testing.assert_equal(parted, whole)


def test_keys_too_wide_to_pack_are_still_sorted():
    keys, rows = counting._sort(np.array([2**62, 5, 2**61]), np.array([7, 8, 9]))
    assert (keys.tolist(), rows.tolist()) == ([5, 2**61, 2**62], [8, 9, 7])


def test_four_short_sentences_get_fixed_discounts_and_a_note(caplog):
    with caplog.at_level(logging.INFO):
        lm = estimate_lm([s.split() for s in ("go left", "go right", "stop", "go on")])
    assert "fixed discounts" in caplog.text
    assert_normalized(lm)
    assert dict(zip(lm.words, lm.counts, strict=True))["go"] == 3


def test_each_word_has_its_own_state_and_other_states_have_arcs():
    lm = estimate_lm(zipf_text(5), 4, [0, 1, 1, 2])
    size, automaton = len(lm.words), lm.automaton
    assert automaton.next_state[:size].tolist() == list(range(1, size + 1))
    assert (np.diff(automaton.first_arc)[size + 1 :] > 0).all()


def test_rare_and_unlisted_words_become_unknown():
    text = [["a", "a", "b", "b", "c"]]
    assert estimate_lm(text, cutoffs=[1]).words[3:] == ["a", "b"]
    assert estimate_lm(text, vocabulary={"a", "c"}).counts.tolist() == [1, 1, 2, 2, 1]


def test_the_order_may_exceed_every_sentence():
    assert len(to_ngrams(estimate_lm([["a", "b"]], order=9)).levels) == 4


@pytest.mark.parametrize(
    "arguments",
    [([[]], 3), ([["a"]], 0), ([["a"]], 99), ([["a"]], 3, [0, 2, 1]), ([["a"]], 1, [0, 1])],
)
def test_impossible_requests_are_refused(arguments):
    with pytest.raises(InputError):
        estimate_lm(*arguments)
