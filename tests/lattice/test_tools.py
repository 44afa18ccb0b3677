"""Pruning, reduction, N-best lists, statistics and search, against enumeration."""

from dataclasses import replace

import jiwer
import numpy as np
import pytest

from asr.lattice import oracle
from asr.lattice.graph import Weights, concatenate
from asr.lattice.keywords import find_phrases
from asr.lattice.nbest import n_best
from asr.lattice.oracle import oracle_path
from asr.lattice.paths import best_path
from asr.lattice.prune import prune, prune_to_density
from asr.lattice.reduce import reduce_graph
from asr.lattice.silence import drop_redundant_silence
from asr.lattice.stats import count_graph
from tests.lattice.oracles import (
    WEIGHTS,
    all_paths,
    graph_of,
    path_cost,
    path_posteriors,
    random_graph,
    scored_sentences,
)

seeds = pytest.mark.parametrize("seed", range(12))


def sentences(graph):
    return {tuple(words) for words, _ in scored_sentences(graph)}


def distance(reference, words):
    counts = jiwer.process_words(" ".join(reference), " ".join(words))
    return counts.substitutions + counts.deletions + counts.insertions


@seeds
def test_pruning_keeps_exactly_the_edges_of_good_paths(seed):
    graph = random_graph(seed)
    costs = [(path_cost(graph, path), path) for path in all_paths(graph)]
    edges = {edge for cost, path in costs if cost < min(costs)[0] + 2 for edge in path}
    assert sorted(prune(graph, WEIGHTS, 2).acoustic) == sorted(graph.acoustic[list(edges)])


def test_pruning_to_a_density():
    graph = random_graph(0, nodes=200, extra=2000)
    best = graph.spell(best_path(graph, graph.costs(WEIGHTS)))
    pruned = prune_to_density(graph, WEIGHTS, 4)
    assert 3.8 < (pruned.word >= 0).sum() / len(best) <= 4
    assert prune_to_density(graph, WEIGHTS, 0).spell(slice(None)) == best


@seeds
def test_n_best_lists_each_sentence_once_at_its_best_cost(seed):
    graph = random_graph(seed)
    cheapest = {tuple(words): cost for words, cost in reversed(scored_sentences(graph))}
    found = n_best(graph, WEIGHTS, 10_000)
    assert [tuple(each.words) for each in found] == sorted(cheapest, key=cheapest.get)
    assert [each.cost for each in found] == pytest.approx(sorted(cheapest.values()))
    assert all(path_cost(graph, each.edges) == pytest.approx(each.cost) for each in found)


def test_n_best_is_not_lost_among_ties():
    graph = graph_of(*((t, t + 1, word, 0) for t in range(300) for word in "aab"))
    assert len({tuple(each.words) for each in n_best(graph, Weights(), 20)}) == 20


@seeds
def test_oracle_and_counts(seed):
    graph = random_graph(seed)
    reference = list(np.random.default_rng(seed).choice(list("abcde"), 1 + seed % 6))
    errors, words = oracle_path(graph, reference, WEIGHTS)
    assert errors == min(distance(reference, each) for each in sentences(graph))
    assert tuple(words) in sentences(graph) and distance(reference, words) == errors
    counts = count_graph(graph, WEIGHTS, reference)
    assert 10**counts.log10_paths == pytest.approx(len(all_paths(graph)))
    assert counts.word_ends == len(set(zip(graph.word, graph.end, strict=True)))


def test_the_band_finds_the_oracle_of_a_long_graph(monkeypatch):
    graph = concatenate([random_graph(seed) for seed in range(200)])
    reference = graph.spell(best_path(graph, graph.costs(Weights(3.0, -1.0))))
    reference[::9] = ["x"] * len(reference[::9])
    assert len(reference) > 600
    banded = oracle_path(graph, reference, WEIGHTS)
    monkeypatch.setattr(oracle, "_BAND", 10_000)
    assert banded.errors == oracle_path(graph, reference, WEIGHTS).errors
    assert banded.errors == distance(reference, banded.words)


def test_spelling_is_plain_for_oracle_and_search():
    graph = graph_of((0, 10, "Well-known", 0), (10, 20, "[noise]", 0), (20, 30, "MAN", 0))
    assert oracle_path(graph, ["well", "known", "man"], WEIGHTS).errors == 0
    assert oracle_path(graph, [], WEIGHTS).errors == 3
    [hit] = find_phrases(graph, WEIGHTS, ["Known man!", "woman", ""])
    assert hit[1:] == pytest.approx((0.05, 0.3, 1))


@seeds
def test_a_phrase_has_the_probability_of_its_paths(seed):
    # Words that cannot repeat make the phrase's probability the sum of its hits.
    graph = random_graph(seed)
    word = np.where(graph.word < 0, -1, graph.source * 2 + graph.word % 2).astype(np.int32)
    graph = replace(graph, words=list("abcdefghijklmnop"), word=word)
    texts = [("".join(graph.spell(path)), mass) for path, mass in path_posteriors(graph)]
    for phrase in {text[i : i + n] for text, _ in texts[:5] for n in (1, 2, 3) for i in (0, 1)}:
        hits = find_phrases(graph, WEIGHTS, [" ".join(phrase)], least=0)
        expected = sum(mass for text, mass in texts if phrase and phrase in text)
        assert sum(hit.probability for hit in hits) == pytest.approx(expected, abs=1e-5)


def test_hits_gather_their_segmentations_and_repeats_stay_apart():
    graph = graph_of((0, 10, "no", 1), (0, 12, "no", 0), (10, 20, "no", 0), (12, 20, "no", 0))
    hits = find_phrases(graph, WEIGHTS, ["no"])
    assert [hit[1:3] for hit in hits] == [(0, 0.12), (0.12, 0.2)]
    assert [hit.probability for hit in hits] == pytest.approx([1, 1])


def test_bridged_silence_goes():
    short = [(0, 2, None, 0), (2, 4, None, 0), (4, 6, None, 0), (0, 6, "a", 0), (6, 9, None, 0)]
    graph = drop_redundant_silence(graph_of(*short, (0, 6, None, 0), (2, 6, None, 0)))
    assert sorted(zip(graph.start, graph.end, strict=True)) == sorted(edge[:2] for edge in short)


@seeds
def test_reduction_loses_no_sentence(seed):
    graph = random_graph(seed)
    assert sentences(drop_redundant_silence(graph)) == sentences(graph)
    reduced = reduce_graph(graph, WEIGHTS)
    assert sentences(reduced) >= sentences(graph)
    assert len(reduced.word) < len(graph.word) and reduced.frames == graph.frames


def test_reduction_merges_near_and_similar_nodes_at_a_fair_cost():
    edges = [edge for t in (10, 11, 18) for edge in ((0, t, "a", 0), (t, 30, "b", 0))]
    graph = graph_of(*edges)
    graph = replace(graph, acoustic=np.float32(50) * (graph.end - graph.start).astype("f"))
    reduced = reduce_graph(graph, WEIGHTS)
    assert len(reduced.word) == 2 and reduced.acoustic.sum() == pytest.approx(1500)
