from dataclasses import replace

import numpy as np
import pytest

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base.kaldi_archives import read_index
from asr.base.kaldi_objects import KaldiReader, encode
from asr.corpus.layouts import read_corpus
from asr.foreign.importing import import_model
from asr.frontend.extraction import read_cepstra
from asr.lattice.paths import best_path
from asr.lattice.rescore import apply_lm
from asr.recognize.forced import force
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.edges import align_edges
from asr.search.network import build_network

EXAMPLE = "m1-00"
both = pytest.mark.parametrize("name", ["sat", "skips"])


def matrix(samples, name, kind):
    return read_index(samples / name / f"{kind}.ark")[EXAMPLE].matrix()


def likelihoods(model, features):
    frame, state = np.indices((len(features), model.mixtures.states), np.int32).reshape(2, -1)
    return model.score_pairs(features, frame, state).reshape(len(features), -1)


@both
def test_log_likelihoods_are_kaldis(name, samples, imported):
    found = likelihoods(imported[name].acoustics.first_pass, matrix(samples, name, "features"))
    np.testing.assert_allclose(found[100:120], matrix(samples, name, "likelihoods"), atol=1e-3)


@both
def test_features_are_kaldis(name, samples, imported, demo):
    front_end = imported[name].acoustics.front_end
    utterances = read_corpus(demo / "train" / "m1").utterances
    speech = [read_cepstra(each, front_end.mfcc)[0] for each in utterances]
    for each in speech:  # Kaldi counts digital silence too, and synthetic speech has some
        each.loudness[:] = 50
    found = front_end(front_end.normalisation(speech)(speech[0]))
    expected = matrix(samples, name, "features")
    assert found.shape == expected.shape
    assert (np.median(abs(found - expected), axis=0) < 0.1 * expected.std(axis=0)).all()


@both
def test_each_frame_is_aligned_to_kaldis_state(name, samples, imported, demo, tmp_path):
    """This takes the right tree, word positions, topologies and transitions, stored and loaded."""
    model, words = imported[name], (demo / "train/m1" / f"{EXAMPLE}.txt").read_text().split()
    save_acoustics(model.acoustics, tmp_path / "acoustics.bin")
    acoustic = load_acoustics(tmp_path / "acoustics.bin").first_pass
    forced = force(words, matrix(samples, name, "features"), acoustic, model.vocabulary)
    entry = read_index(samples / name / "states.ark", value=KaldiReader.alignment)[EXAMPLE]
    assert np.mean(forced.states == entry.alignment()) > 0.99


def test_the_samples_have_what_our_own_models_lack(imported):
    phones = imported["sat"].acoustics.model.phones
    assert phones.positional
    assert len(set(phones.base)) < len(set(phones.across)) < len(phones.names) / 2
    tying = imported["skips"].acoustics.model.tying
    assert tying.phones.topologies[-1].no_loop == (0, 2)
    states, phone = np.divmod(tying.transitions.keys // 5, len(tying.phones.names))
    assert len(set(zip(states, tying.phones.base[phone], strict=True))) > tying.states


def test_an_offset_in_the_lda_matrix_gives_the_same_scores(sat, samples, imported):
    lda = KaldiReader((sat / "final.mat").read_bytes(), "").header().matrix()
    offset = np.linspace(-1, 1, len(lda), dtype=np.float32)
    (sat / "final.mat").write_bytes(encode(np.column_stack([lda, offset])))
    acoustics = import_model(sat, samples / "lexicon.txt").acoustics
    plain, features = imported["sat"].acoustics, matrix(samples, "sat", "features")[:9]
    np.testing.assert_array_equal(acoustics.front_end.matrix, plain.front_end.matrix)
    expected = likelihoods(plain.first_pass, features + offset)
    np.testing.assert_allclose(likelihoods(acoustics.first_pass, features), expected, atol=2e-3)


@both
def test_the_search_network_gives_each_word_the_cost_of_its_forced_alignment(
    name, samples, imported
):
    """Alignment looks up each context in the tree, where the network shares what it can."""
    model, features = imported[name], matrix(samples, name, "features")
    acoustic, weights = model.acoustics.first_pass, model.decision.weights
    acoustic = replace(acoustic, tying=replace(acoustic.tying, transitions=None))  # as in search
    network = build_network(model.vocabulary, acoustic)
    decoder = Decoder(network, model.vocabulary, model.lm.automaton, acoustic, 0.01)
    search = Search(decoder, acoustic, weights, Pruning(beam=20))
    search.feed(features)
    graph = apply_lm(search.finish(), model.lm, weights, 5)
    path = best_path(graph, graph.costs(weights))
    aligned = align_edges(graph, path, features, acoustic, model.vocabulary)
    assert len(path) > 10
    excess = graph.acoustic[path] - aligned.alignment.cost[aligned.span]
    assert excess.max() < 0.05
    # A tied state that has a self-loop in one place has it everywhere in the search.
    assert excess.min() > -0.05 if name == "sat" else np.median(excess) > -0.05
