import numpy as np
import pytest

from asr.lattice.cache import apply_cache
from asr.lattice.graph import NO_WORD, build_graph
from asr.lm.cache import WordCache
from asr.lm.estimate import estimate_lm
from asr.lm.grammar import phrase_lm

TEXT = [["the"] * 500, ["ahab", "arab"]]


@pytest.fixture
def graph():
    return build_graph(["ahab", "arab"], [0, 9], [0, 0, 0], [1, 1, 1], [0, 1, NO_WORD])


def test_confident_words_help_other_utterances_but_not_their_own(graph):
    recognized = [[("AHAB", 0.9)], [("arab", 0.3), ("the", 1.0)]]
    first, second = apply_cache([graph, graph], recognized, estimate_lm(TEXT))
    assert first.language[0] == first.language[1]
    assert second.language[0] < 0 < second.language[1]
    assert second.language[2] == 0


def test_a_grammar_is_left_alone(graph):
    for rescored in apply_cache([graph] * 2, [[("ahab", 1)]] * 2, phrase_lm(TEXT)):
        assert not rescored.language.any()


def test_at_full_strength_the_adapted_unigrams_sum_to_one():
    counted = estimate_lm(TEXT, order=1)
    lm = type(counted)(counted.words, counted.automaton)
    changes = WordCache(lm, [("ahab", 1.0)] * 50, exponent=1).cost_changes(lm.words)
    assert np.exp(-lm.automaton.cost - changes).sum() == pytest.approx(1)
