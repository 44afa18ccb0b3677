from dataclasses import replace

import numpy as np
import pytest

from asr.lattice.rescore import apply_lm, subtract_lm
from asr.lm.automaton import NO_STATE
from tests.lattice.oracles import (
    WEIGHTS,
    automaton_lm,
    graph_of,
    random_graph,
    random_trigram,
    scored_sentences,
)


def rescored(graph, score):
    bare = replace(graph, language=0 * graph.language)
    return [(words, cost + score(words)) for words, cost in scored_sentences(bare)]


@pytest.mark.parametrize("seed", range(25))
def test_every_path_gets_its_trigram_cost(seed):
    graph, (lm, score) = random_graph(seed), random_trigram(seed)
    found, expected = scored_sentences(apply_lm(graph, lm, WEIGHTS, np.inf)), rescored(graph, score)
    assert [words for words, _ in found] == [words for words, _ in expected]
    assert [cost for _, cost in found] == pytest.approx([cost for _, cost in expected], abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_a_beam_keeps_the_paths_inside_it(seed):
    graph, (lm, score) = random_graph(seed), random_trigram(seed)
    expected = np.sort([cost for _, cost in rescored(graph, score)])
    found = np.sort([cost for _, cost in scored_sentences(apply_lm(graph, lm, WEIGHTS, 1.5))])
    inside = expected[expected < expected[0] + 1.5]
    assert found[: len(inside)] == pytest.approx(inside, abs=1e-4)
    assert len(found) < len(expected)


def test_histories_that_predict_nothing_merge():
    unigrams = {"a": (1, 1), "b": (1, 2), "c": (1, 0), "</s>": (1, 0)}
    states = [(unigrams, 0, NO_STATE), ({"a": (0, 1)}, 0.5, 0), ({"b": (0, 2)}, 0.25, 0)]
    graph = graph_of((0, 5, "a", 0), (0, 5, "b", 0), (5, 7, None, 0), (7, 9, "c", 0))
    assert len(apply_lm(graph, automaton_lm("abc", states, 0), WEIGHTS).time) == 4


def test_spellings_match_and_strangers_are_unknown():
    lm, score = random_trigram(0)
    graph = apply_lm(graph_of((0, 5, "A", 0), (5, 9, "zebra", 0)), lm, WEIGHTS)
    assert graph.words == ["A", "zebra"]
    assert graph.language.sum() == pytest.approx(score(["a", "<unk>"]))


def test_a_grammar_keeps_its_sentences_or_none():
    arcs = [{"a": (0, 1)}, {"b": (0, 2)}, {"</s>": (0, 2)}]
    grammar = automaton_lm("ab", [(own, 0, NO_STATE) for own in arcs], 0)
    edges = (0, 9, "a", 0), (0, 5, "a", 0), (5, 9, "c", 0)
    assert apply_lm(graph_of(*edges), grammar, WEIGHTS) is None
    graph = apply_lm(graph_of(*edges, (5, 9, "b", 0)), grammar, WEIGHTS)
    assert [words for words, _ in scored_sentences(graph)] == [["a", "b"]]


def test_subtracting_an_lm_leaves_the_other_costs():
    graph, (lm, score) = random_graph(3), random_trigram(3)
    expected = [cost - score(words) for words, cost in scored_sentences(graph)]
    found = [cost for _, cost in scored_sentences(subtract_lm(graph, lm))]
    assert found == pytest.approx(expected, abs=1e-4)
