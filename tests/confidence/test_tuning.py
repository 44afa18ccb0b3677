import numpy as np
import pytest

from asr.confidence.tuning import tune
from asr.evaluate.alignment import Counts, align_words
from asr.lattice.decide import decide
from asr.lattice.graph import Weights, build_graph
from tests.lattice.oracles import graph_of


def drawn_from(weights, seed):
    """A row of choices among words and silence, and a sentence drawn from their posteriors."""
    random = np.random.default_rng(seed)
    slot, word = np.divmod(np.arange(20 * 5), 5)
    word = np.where(word, slot * 4 + word - 1, -1)
    costs = {"acoustic": random.normal(0, 40, 100), "language": random.normal(0, 3, 100)}
    words = [f"w{number}" for number in range(80)]
    graph = build_graph(words, np.arange(21) * 20, slot, slot + 1, word, **costs)
    said = (random.gumbel(size=100) - graph.costs(weights)).reshape(20, 5).argmax(axis=1)
    return graph, graph.spell(np.arange(20) * 5 + said)


def test_planted_weights_are_found_and_the_rate_is_real():
    graphs, references = zip(*(drawn_from(Weights(12, -1), n) for n in range(300)), strict=True)
    tuning = tune(graphs, references, Weights(15.0, 0.0))
    assert 10.5 < tuning.weights.lm_weight < 14 and -2 <= tuning.weights.word_penalty <= -0.5
    decided = (decide(graph, *tuning[:3]) for graph in graphs)
    counts = Counts.total(
        align_words(said, [word.text for word in words]).counts
        for said, words in zip(references, decided, strict=True)
    )
    assert counts.error_rate == pytest.approx(tuning.error_rates[tuning.rule], abs=0.2)
    assert 0.2 < tuning.threshold < 0.8


@pytest.mark.parametrize("word", [None, "a"])
def test_weights_stay_when_the_data_say_nothing(word):
    tuning = tune([graph_of((0, 9, word, 0))], [["a"]], Weights(15.0, 0.5))
    assert tuning.weights == (15.0, 0.5, 1.0)
