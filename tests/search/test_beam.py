from itertools import product

import numpy as np
import pytest

from asr.acoustic.decodable import GivenScores
from asr.lattice.graph import NO_WORD, Weights, pause_graph
from asr.lattice.paths import best_path
from asr.lattice.rescore import apply_lm
from asr.lm.automaton import NO_STATE, SENTENCE_END, step
from asr.lm.grammar import phrase_lm
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.edges import rescore_acoustics
from asr.search.network import build_network
from asr.search.vocabulary import speakable

WEIGHTS = Weights(lm_weight=1.5, word_penalty=-1.0)
UNPRUNED = Pruning(beam=1e4, max_active=20_000, graph_beam=6.0)


def decode(world, pruning=UNPRUNED, pieces=1):
    network = build_network(world.vocabulary, world.model)
    decoder = Decoder(network, world.vocabulary, world.lm.automaton, world.model, 0.01)
    search = Search(decoder, world.model, WEIGHTS, pruning)
    for piece in np.array_split(world.features, pieces):
        search.feed(piece)
    return search.finish()


def exhaustive(world, most_words, shortest_phone):
    """The cheapest sentence, by trying every reading of every one."""
    best = np.inf
    for count in range(most_words + 1):
        for words in product(world.lexicon.entries, repeat=count):
            language, state = WEIGHTS.word_penalty * count, world.lm.automaton.start
            for word in (*(world.lm.index.get(word, 2) for word in words), SENTENCE_END):
                cost, state = (
                    step(world.lm.automaton, state, word) if state != NO_STATE else (np.inf, state)
                )
                language += cost
            for cost, parts in world.readings(words) if language < np.inf else ():
                if shortest_phone * sum(len(part or "-") for part in parts) <= len(world.features):
                    best = min(
                        best, language + cost + world.acoustic_cost(parts) / WEIGHTS.lm_weight
                    )
    return best


def best_cost(world, graph):
    graph = apply_lm(graph, world.lm, WEIGHTS, np.inf)
    return graph.costs(WEIGHTS)[best_path(graph, graph.costs(WEIGHTS))].sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape",
    [("three-state", "mesh", True), ("bakis", "bakis", True), ("three-state", "mesh", False)],
)
def test_an_infinite_beam_finds_what_exhaustive_search_finds(make_world, seed, shape):
    world = make_world(seed, 14, *shape)
    assert best_cost(world, decode(world)) == pytest.approx(exhaustive(world, 4, 3), abs=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_grammar_runs_in_the_same_search(make_world, seed):
    world = make_world(seed, 22)
    world.lm = phrase_lm([["one", "two"], ["six"], ["too", "one", "one"]], repeat=False)
    world.vocabulary = speakable(world.lm, world.lexicon, world.model.phones, 0.5)
    assert best_cost(world, decode(world)) == pytest.approx(exhaustive(world, 3, 3), abs=2e-3)


def test_audio_too_short_for_any_sentence_has_no_graph(make_world):
    assert decode(make_world(0, 2)) is None


@pytest.mark.parametrize("seed", range(3))
def test_edges_hold_the_acoustic_cost_of_their_own_frames(make_world, seed):
    world = make_world(seed, 60)
    graph = decode(world)
    again = rescore_acoustics(graph, world.features, world.model, world.vocabulary)
    assert len(graph.word) > 20
    np.testing.assert_allclose(again.acoustic, graph.acoustic, atol=2e-3)


def test_the_graph_does_not_depend_on_how_features_arrive(make_world):
    world, pruning = make_world(0, 3000), Pruning(beam=20.0, max_active=40)
    whole, pieces = decode(world, pruning), decode(world, pruning, pieces=77)
    assert whole.frames == 3000
    for column in ("time", "source", "target", "word", "acoustic"):
        np.testing.assert_array_equal(getattr(whole, column), getattr(pieces, column))


@pytest.mark.parametrize("seed", range(3))
def test_given_scores_find_what_their_mixtures_find(make_world, seed):
    world = make_world(seed, 40)
    model, features = world.model, world.features
    frame, state = np.indices((len(features), model.mixtures.states), np.int32).reshape(2, -1)
    table = model.score_pairs(features, frame, state).reshape(len(features), -1)
    network = build_network(world.vocabulary, model)
    decoder = Decoder(network, world.vocabulary, world.lm.automaton, model, 0.01)
    search = Search(decoder, given := GivenScores(model.tying, model.loop), WEIGHTS, UNPRUNED)
    search.feed(table)
    graph = search.finish()
    assert best_cost(world, graph) == pytest.approx(best_cost(world, decode(world)), abs=2e-3)
    again = rescore_acoustics(graph, table, given, world.vocabulary)
    np.testing.assert_allclose(again.acoustic, graph.acoustic, atol=1e-2)


def test_a_pause_too_short_for_its_topology_pays_for_its_frames(make_world):
    world = make_world(0, 14)
    graph = rescore_acoustics(pause_graph(2, 0.01), world.features, world.model, world.vocabulary)
    state = np.full(2, world.model.tying.child[world.model.tying.root[0, 0]])
    frames = world.model.score_pairs(world.features, np.arange(2), state)
    assert graph.word.tolist() == [NO_WORD]
    assert graph.acoustic[0] == pytest.approx((world.model.stay_cost[state] - frames).sum())
