import random
from itertools import chain, product

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.evaluate import edit_path
from asr.evaluate.alignment import CLOSE, MAX_LENGTH, OPEN, OR, align_networks, align_words

words = st.lists(st.sampled_from("abc"), max_size=8)
choices = st.lists(st.lists(words.filter(bool), min_size=1, max_size=2), max_size=3)


def cost(alignment):
    counts = alignment.counts
    return 4 * counts.substitutions + 3 * (counts.deletions + counts.insertions)


def network(slots):
    tokens = []
    for branches in slots:
        tokens += [OPEN, *[token for branch in branches for token in (OR, *branch)][1:], CLOSE]
    return tokens


def test_costs_are_not_unit_costs():
    assert align_words(list("abcde"), list("xyzab")).steps == "IIICCDDD"


def test_what_each_word_is_paired_with():
    alignment = align_words(list("abcde"), list("xacye"))
    assert alignment.steps == "ICDCSC"
    assert alignment.hypothesis_partners == [None, 0, 2, 3, 4]
    assert alignment.reference_partners == [1, None, 2, 3, 4]
    assert alignment.hypothesis_correct.tolist() == [False, True, True, False, True]
    assert alignment.reference_correct.tolist() == [True, False, True, False, True]
    assert alignment.side_by_side() == "REF * a b c d e\nHYP x a * c y e\n    I   D   S"


@given(words.filter(bool), words)
def test_errors_are_at_least_jiwers_and_cost_at_most_as_much(reference, hypothesis):
    theirs = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    ours, gaps = align_words(reference, hypothesis), theirs.deletions + theirs.insertions
    assert ours.counts.errors >= theirs.substitutions + gaps
    assert cost(ours) <= 4 * theirs.substitutions + 3 * gaps
    assert all((said == heard) == (step == "C") for step, said, heard in ours.rows)


@given(choices, choices)
def test_networks_cost_what_their_best_expansions_do(said, heard):
    ours, theirs = ([[*chain(*path)] for path in product(*side)] for side in (said, heard))
    alignment, chosen = align_networks(network(said), network(heard))
    assert cost(alignment) == min(cost(align_words(*pair)) for pair in product(ours, theirs))
    assert [network(heard)[index] for index in chosen] == list(alignment.hypothesis)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_and_bands_change_nothing(monkeypatch, seed):
    rng = random.Random(seed)
    said = rng.choices("abcdef", k=300)
    heard = [rng.choice("abcdef") if rng.random() < seed / 30 else word for word in said]
    del heard[40 : 40 + rng.randrange(50)]
    heard[200:200] = rng.choices("abcdef", k=rng.randrange(50))
    marked = network([[[word], ["a", "b"]] for word in said])
    expected = align_words(said, heard), align_networks(marked, heard)
    monkeypatch.setattr(edit_path, "_BLOCK_CELLS", 100)
    monkeypatch.setattr(edit_path, "_TRIAL_MARGIN", 2)
    assert (align_words(said, heard), align_networks(marked, heard)) == expected


def test_limits():
    with pytest.raises(InputError, match="too long"):
        align_words(["a"] * (MAX_LENGTH + 1), [])
    with pytest.raises(InputError, match="nested"):
        align_networks([OPEN] * 17 + ["a"] + [CLOSE] * 17, [])
    with pytest.raises(InputError, match="pair up"):
        align_networks(["a", OR, "b"], [])


def test_a_string_is_its_words_and_not_its_letters():
    assert align_words("the cat", "the hat").steps == "CS"
