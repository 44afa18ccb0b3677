from dataclasses import replace

import numpy as np
import pytest

from asr.confidence.tree_fitting import fit_tree
from asr.diagnose.table import read_table
from asr.evaluate.ctm import read_ctm
from asr.lattice.folder import read_lattices
from asr.lattice.graph import build_graph
from asr.lattice.nbest import n_best
from asr.recognize.model import load_model, save_model
from asr.recognize.trees import hypothesis_properties, rate_sentences, reorder


@pytest.fixture
def liking_long_words(model):
    phones = np.arange(400) % 8 + 1
    return replace(model, tree=fit_tree({"phones": phones}, phones > 3))


@pytest.fixture
def choice(model):
    """Three sentences with odds of 6 : 3 : 1. The first two share a word."""
    words = [word for word in model.lm.words[3:] if len(model.lexicon().lookup(word)) == 1]
    words.sort(key=lambda word: len(model.lexicon().lookup(word)[0].phones))
    edges = [0, 1, 1, 0], [1, 2, 2, 2], [0, 1, 2, 3]
    language = -np.log([0.9, 2 / 3, 1 / 3, 0.1]) / model.decision.weights.posterior_scale
    language -= model.decision.weights.word_penalty
    return build_graph([*words[:3], words[-1]], [0, 20, 60], *edges, language=language)


def test_n_best_frequencies_by_hand(model, choice):
    edges = n_best(choice, model.decision.weights, 1)[0].edges
    columns = hypothesis_properties(model, choice, edges, 20.0)
    assert columns["nbest_weighted"] == pytest.approx([0.9, 0.6], abs=1e-5)
    assert columns["nbest_unweighted"] == pytest.approx([2 / 3, 1 / 3], abs=1e-5)
    assert columns["words_per_second"] == pytest.approx([3.33, 3.33])


def test_reordering_weighs_the_tree_against_the_decoder(liking_long_words, choice):
    sentences, doubt = rate_sentences(liking_long_words, choice, 20.0)
    assert reorder(sentences, doubt, 0)[0].words == choice.words[3:]
    assert reorder(sentences, doubt, 1000)[0].words == choice.words[:2]


def test_the_tree_tags_adapts_and_reorders(run_asr, liking_long_words, decoded, demo, tmp_path):
    save_model(liking_long_words, model := tmp_path / "model")
    command, out = ("decode", model, demo / "test" / "f4"), tmp_path / "out"
    assert run_asr(*command, "-o", out, "--confidence", "tree", "--adapt-on", "tree")[0] == 0
    for word in read_ctm(out / "words.ctm"):
        lengths = [len(each.phones) for each in liking_long_words.lexicon().lookup(word.word)]
        assert (word.confidence > 0.5) in [length > 3 for length in lengths]
    run_asr(*command, "-o", tmp_path / "all", "--adapt-on", "all")
    ours, theirs = (next(read_lattices(each)).graph for each in (out, tmp_path / "all"))
    assert ours.acoustic.sum() != theirs.acoustic.sum()
    status, text, _ = run_asr("reorder", model, decoded, demo / "test", "--decoder-weight", 1000)
    assert status == 0
    assert [line.split() for line in text.splitlines()] == [
        [name, *n_best(graph, weights, 1)[0].words]
        for name, graph, weights in read_lattices(decoded)
    ]


def test_growing_a_confidence_tree(run_asr, demo_model, decoded, demo, tmp_path):
    status, _, err = run_asr("reorder", demo_model, decoded, demo / "test")
    assert status == 2 and "no confidence tree" in err
    command = "confidence-tree", demo_model, decoded, "--ref", demo / "test", "-o", tmp_path / "m"
    assert run_asr(*command, "--csv", tmp_path / "t.csv")[0] == 0
    table, tree = read_table(tmp_path / "t.csv"), load_model(tmp_path / "m").tree
    assert table.columns["word"].tolist() == [word.word for word in read_ctm(decoded / "words.ctm")]
    assert len(tree.features) == 14 and tree.right_words[0] == table.correct.sum()
