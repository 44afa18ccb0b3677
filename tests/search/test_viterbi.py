from itertools import product

import numpy as np
import pytest

from asr.recognize.forced import force
from asr.search.phone_graph import PAUSE, transcript_graph
from asr.search.viterbi import UNALIGNED, align, aligned_states


def aligned(world, transcripts, starts, ends, beam=1e4):
    numbers = [[world.vocabulary.index[word] for word in words] for words in transcripts]
    graph = transcript_graph(numbers, world.vocabulary, world.model.phones)
    return graph, align(world.model, graph, world.features, np.array(starts), np.array(ends), beam)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("speech", ["three-state", "bakis", "single"])
@pytest.mark.parametrize("words", [[], ["one"], ["two", "one", "two"]])
def test_alignment_is_the_best_of_all_readings(make_world, seed, speech, words):
    world = make_world(seed, 37, speech)
    graph, alignment = aligned(world, [["six"], words], [3, 0], [30, 37])
    totals = [
        (10 * cost + (own := world.acoustic_cost(parts)), own)
        for cost, parts in world.readings(words)
    ]
    assert alignment.cost[1] == pytest.approx(min(totals)[1], abs=2e-3)

    tokens = graph.token[alignment.unit[27:]]
    assert list(dict.fromkeys(tokens[tokens != PAUSE])) == list(range(len(words)))
    states = aligned_states(world.model.tying, graph, alignment)[27:]
    assert world.emission[np.arange(37), states].sum() < alignment.cost[1]


def test_a_transcript_that_cannot_fit_leaves_the_others_alone(make_world):
    _, alignment = aligned(
        make_world(0, 20), [["six"] * 9, ["six"], ["one"]], [0, 0, 5], [20, 20, 5]
    )
    assert np.isinf(alignment.cost).tolist() == [True, False, True]
    assert (alignment.unit == UNALIGNED).tolist() == [True] * 20 + [False] * 20


def test_a_long_span_outgrows_the_first_log(make_world):
    _, alignment = aligned(make_world(0, 3000), [["two"] * 60], [0], [3000], beam=1e6)
    assert np.isfinite(alignment.cost[0]) and (np.diff(alignment.unit) >= 0).all()


@pytest.mark.parametrize("seed", range(30))
def test_the_best_choice_of_readings_is_found(make_world, seed):
    """Against aligning each combination of readings by itself."""
    world, draw = make_world(seed % 3, 45), np.random.default_rng(seed)
    phones, vocabulary = world.model.phones, world.vocabulary

    def token():
        said = {tuple(draw.choice(["one", "two", "six"], n)) for n in draw.integers(0, 3, 3)}
        return [(words, draw.random()) for words in sorted(said)]

    def total(graph):
        found = align(world.model, graph, world.features, np.array([0]), np.array([45]), 1e4)
        entered = found.unit[np.diff(found.unit, prepend=-2) != 0]
        return found.cost[0] + 10 * graph.cost[entered].sum()

    def cost(choice):
        numbers = [vocabulary.index[word] for words, _ in choice for word in words]
        return total(transcript_graph([numbers], vocabulary, phones)) + 10 * sum(
            cost for _, cost in choice
        )

    tokens = [token() for _ in range(1 + seed % 3)]
    forced = force(tokens, world.features, world.model, vocabulary)
    chosen = [each[n] for each, n in zip(tokens, forced.readings(tokens), strict=True)]
    assert forced.words == [word for words, _ in chosen for word in words]
    assert cost(chosen) == pytest.approx(min(map(cost, product(*tokens))), abs=1e-2)
    starts, ends = forced.word_frames()
    assert (starts < ends).all() and (ends[:-1] <= starts[1:]).all()
