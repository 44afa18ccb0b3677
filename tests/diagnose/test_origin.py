"""Diagnosis and the tree commands work with the recogniser that made a decode."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from asr import combine_graphs, rescore_nbest
from asr.base.errors import InputError
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.diagnose.breakdowns import errors_by_cause
from asr.diagnose.decoded import decode_adaptation, split_at_pauses, unsearched_edges
from asr.diagnose.examination import examine
from asr.diagnose.realign import SentenceAligner
from asr.diagnose.table import read_table
from asr.evaluate.plain import plain_words
from asr.frontend.extraction import read_cepstra
from asr.lattice.folder import lattice_path, read_lattices
from asr.lattice.graph import Weights, concatenate, pause_graph
from asr.lattice.slf_writer import write_slf
from asr.lm.estimate import estimate_lm
from asr.lm.files import save_lm
from asr.recognize.model import load_model, save_model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Adaptation
from asr.results.scoring import score_files
from asr.search.vocabulary import transcript_vocabulary
from asr.writers.decode_folder import decode_corpus


@pytest.fixture
def poorer(run_asr, demo_model, demo, tmp_path):
    """(corpus, LM, folder) of an unadapted decode with an LM that lacks most of the words."""
    corpus, lm, out = demo / "test" / "f4", tmp_path / "poor<b>.arpa", tmp_path / "out"
    save_lm(estimate_lm(plain_words(u.text) for u in read_corpus(corpus).utterances[:3]), lm)
    assert run_asr("decode", demo_model, corpus, "--lm", lm, "--adapt", "none", "-o", out)[0] == 0
    return corpus, lm, out


def test_diagnosis_takes_the_lm_from_the_record(run_asr, demo_model, poorer, tmp_path):
    (corpus, lm, out), page = poorer, tmp_path / "page.html"
    command = "diagnose", demo_model, out, "--ref", corpus, "-o", page, "--json"
    causes = json.loads(run_asr(*command)[1])["causes"]
    assert causes["unknown word"] > 10 * causes.get("search", 0)
    assert "poor&lt;b&gt;.arpa" in page.read_text("utf-8")
    assert "<td>adaptation</td><td>none</td>" in page.read_text("utf-8")

    moved = lm.rename(tmp_path / "moved.arpa")
    status, _, err = run_asr(*command)
    assert status == 2 and lm.name in err
    assert json.loads(run_asr(*command, "--lm", moved)[1])["causes"] == causes

    (out / "report.json").write_text('{"format": "asr decode folder", "version": 1}')
    assert json.loads(run_asr(*command, "--lm", moved, "--adapt", "none")[1])["causes"] == causes
    assert "does not record its model" in page.read_text("utf-8")


def test_results_that_the_model_did_not_make_alone(run_asr, demo_model, poorer, tmp_path, caplog):
    (corpus, _, out), rescored, combined = poorer, tmp_path / "rescored", tmp_path / "combined"
    rescore_nbest(out, lambda texts: [-len(each) for each in texts], rescored, n=3)
    combine_graphs([out, rescored], combined)
    options = "--ref", corpus, "-o", tmp_path / "page.html"
    assert run_asr("diagnose", demo_model, rescored, *options)[0] == 0
    assert "outside scores" in caplog.text
    status, _, errors = run_asr("diagnose", demo_model, combined, *options)
    assert status == 2 and "is a combination" in errors


def test_adaptation_that_contradicts_the_record_is_refused(model, decoded):
    assert decode_adaptation(decoded, model) == Adaptation()
    with pytest.raises(InputError, match="--adapt both"):
        decode_adaptation(decoded, model, "none")


def test_another_model_is_refused(run_asr, model, decoded, demo, tmp_path):
    save_model(
        model.with_mixtures(replace(model.acoustics, model=model.acoustics.first_pass)),
        tmp_path / "m",
    )
    options = "--ref", demo / "test", "-o", tmp_path / "result"
    for name in "diagnose", "confidence-tree":
        status, _, err = run_asr(name, tmp_path / "m", decoded, *options)
        assert status == 2 and "another model" in err


def test_the_saved_lm_changes_only_on_request(run_asr, model, demo_model, poorer, tmp_path, caplog):
    (corpus, lm, out), saved, csv = poorer, tmp_path / "saved", tmp_path / "words.csv"
    command = "confidence-tree", demo_model, out, "--ref", corpus, "-o", saved, "--csv", csv
    assert run_asr(*command)[0] == 0 and "keeps its own LM" in caplog.text
    assert list(load_model(saved).lm.words) == list(model.lm.words)
    assert np.isnan(read_table(csv).columns["lm_count"]).all()  # an ARPA file has no counts
    assert run_asr(*command, "--lm", lm)[0] == 0
    assert len(load_model(saved).lm.words) < len(model.lm.words) / 2


def test_the_sgmm_scores_both_paths_on_one_scale(model, demo):
    utterances, acoustics = read_corpus(demo / "test").utterances[:8], model.acoustics
    speech = [read_cepstra(each, acoustics.front_end.mfcc)[0] for each in utterances]
    said = [plain_words(each.text) for each in utterances]
    wrong = [[*words[:-1], "the"] for words in said]
    words = ["the", *(word for words in said for word in words)]
    vocabulary = transcript_vocabulary(words, model.lexicon(), acoustics.model.phones)
    aligner = SentenceAligner(model, vocabulary, speech, Adaptation())
    aligner.adapt(said)
    plain = aligner.paths(said)[0], aligner.paths(wrong)[0]
    ours, theirs = aligner.rescored(0, plain)
    assert ours.acoustic[:3] == pytest.approx(theirs.acoustic[:3], rel=1e-4)
    gap, plain_gap = (b.acoustic.sum() - a.acoustic.sum() for a, b in ((ours, theirs), plain))
    assert gap > 0 and plain_gap > 0 and abs(gap / plain_gap - 1) > 0.01
    swapped = aligner.rescored(0, plain[::-1])
    assert swapped[1].acoustic == pytest.approx(ours.acoustic)


def test_narrowband_audio_is_examined_by_the_narrowband_model(run_asr, sentences, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    soundfile.write(corpus / "a.wav", sentences[0][1][::2], 8000)
    (corpus / "a.txt").write_text(sentences[0][0])
    (rivals := tmp_path / "rivals.txt").write_text("stop\n")
    (tmp_path / "text").write_text(f"a {sentences[0][0]} again\n")
    options = "--ref", corpus, "-o", tmp_path / "page.html", "--json"
    status, out, _ = run_asr("diagnose", "bundled", tmp_path, *options)
    assert status == 0 and sum(json.loads(out)["causes"].values()) == 1
    assert (
        run_asr("distances", "bundled", corpus, "--rivals", rivals, "-o", tmp_path / "d.csv")[0]
        == 0
    )


@pytest.fixture(scope="module")
def long_decode(model, sentences, talk, tmp_path_factory):
    """(corpus, folder) of one utterance that decoding cuts into its eight sentences."""
    corpus, out = tmp_path_factory.mktemp("long"), tmp_path_factory.mktemp("long-out")
    soundfile.write(corpus / "talk.wav", talk[0], 16000)
    (corpus / "talk.txt").write_text(" ".join(text for text, _ in sentences))
    decode_corpus(Recognizer(model), read_corpus(corpus), out, Workers(1))
    return corpus, out


def test_a_joined_graph_splits_into_its_segments(long_decode, decoded, talk):
    parts = list(split_at_pauses(next(read_lattices(long_decode[1])).graph))
    assert [first / 100 for first, _ in parts] == pytest.approx(talk[1], abs=0.6)
    graphs = [each.graph for each in read_lattices(decoded)][:2]
    assert not len(unsearched_edges(graphs[0]))
    joined = concatenate([pause_graph(7), graphs[0], pause_graph(5), graphs[1]])
    firsts, again = zip(*split_at_pauses(joined), strict=True)
    assert firsts == (7, 12 + graphs[0].frames)
    for ours, theirs in zip(again, graphs, strict=True):
        assert ours.spell(np.arange(len(ours.word))) == theirs.spell(np.arange(len(theirs.word)))
        assert (ours.time == theirs.time).all() and (ours.acoustic == theirs.acoustic).all()


def test_the_tree_commands_on_a_long_utterance(run_asr, demo_model, long_decode, tmp_path):
    (corpus, out), csv = long_decode, tmp_path / "words.csv"
    options = "--ref", corpus, "-o", tmp_path / "m", "--csv", csv
    assert run_asr("confidence-tree", demo_model, out, *options)[0] == 0
    table, recognized = read_table(csv), (out / "text").read_text().split()
    assert table.columns["word"].tolist() == recognized[1:] and table.correct.mean() > 0.9
    assert len(set(table.columns["words_per_second"])) > 4  # each segment has its own
    assert run_asr("reorder", tmp_path / "m", out, corpus)[1].split() == recognized


def test_speech_in_a_cut_pause_is_not_blamed_on_the_search(model, long_decode, sentences, tmp_path):
    corpus, out = long_decode
    last = list(split_at_pauses(graph := next(read_lattices(out)).graph))[-1]
    assert last[0] + last[1].frames == graph.frames
    write_slf(
        lattice_path(tmp_path, "talk"), concatenate([pause_graph(last[0]), last[1]]), Weights()
    )
    (tmp_path / "text").write_text(f"talk {sentences[-1][0]}")
    score = score_files(corpus, tmp_path)
    examination = examine(model, tmp_path, read_corpus(corpus), score, Workers(1))
    assert errors_by_cause(examination) == {"speech detection": score.counts.errors}
