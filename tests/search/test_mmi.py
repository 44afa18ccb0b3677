from dataclasses import replace

import numpy as np
import pytest

from asr.acoustic.statistics import Frames, mixture_moments
from asr.lattice.graph import pause_graph
from asr.lattice.rescore import apply_lm
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.network import build_network
from asr.search.phone_graph import transcript_graph
from asr.search.viterbi import align, aligned_states
from asr.train.mmi import WEIGHTS, MmiStatistics, contrast_frames, extended_baum_welch


@pytest.fixture(scope="module")
def contrast(make_world):
    """A model, and a function from mixtures to their statistics on one utterance."""
    world = make_world(1, 40)
    model, vocabulary = world.model, world.vocabulary
    decoder = Decoder(build_network(vocabulary, model), vocabulary, world.lm.automaton, model, 0.01)
    search = Search(decoder, model, WEIGHTS, Pruning(beam=30.0))
    search.feed(world.features)
    graph = apply_lm(search.finish(), world.lm, WEIGHTS)
    phones = transcript_graph([[vocabulary.index["two"]] * 2], vocabulary, model.phones)
    alignment = align(model, phones, world.features, np.array([0]), np.array([40]))
    truth = Frames(
        world.features, aligned_states(model.tying, phones, alignment), np.ones(40, "f4")
    )

    def statistics(mixtures):
        frames, objective = contrast_frames(graph, truth, model.with_mixtures(mixtures), vocabulary)
        sides = (replace(frames, weight=np.maximum(w, 0)) for w in (frames.weight, -frames.weight))
        return MmiStatistics(*(mixture_moments(mixtures, side) for side in sides), objective)

    return model.mixtures, statistics


@pytest.mark.parametrize("seed", range(3))
def test_statistics_are_the_gradient_of_the_objective(contrast, seed):
    mixtures, statistics = contrast
    numerator, denominator = statistics(mixtures).numerator, statistics(mixtures).denominator
    pull = (
        numerator.linear
        - denominator.linear
        - (numerator.count - denominator.count)[:, None] * mixtures.mean
    )
    change = np.random.default_rng(seed).normal(0, 0.004, pull.shape).astype(np.float32)
    up, down = (statistics(replace(mixtures, mean=mixtures.mean + c)) for c in (change, -change))
    expected = (pull / mixtures.variance * change).sum() / WEIGHTS.lm_weight
    assert (up.objective - down.objective) / 2 == pytest.approx(expected, rel=0.05, abs=1e-4)


def test_an_update_raises_the_objective(contrast):
    mixtures, statistics = contrast
    before = statistics(mixtures)
    assert statistics(extended_baum_welch(mixtures, before, 20)).objective > before.objective + 0.1


def test_a_pause_too_short_for_its_topology_pays_for_its_frames(make_world):
    """A lattice of only such a pause is the transcript itself, so nothing is left to gain."""
    world = make_world(1, 2)
    model, state = world.model, world.model.tying.child[world.model.tying.root[0, 0]]
    truth = Frames(world.features, np.full(2, state, np.int32), np.ones(2, "f4"))
    contrast, objective = contrast_frames(pause_graph(2, 0.01), truth, model, world.vocabulary)
    assert not len(contrast.state)
    assert (
        0 <= objective * WEIGHTS.lm_weight <= 2 * model.stay_cost[state] + model.leave_cost[state]
    )
