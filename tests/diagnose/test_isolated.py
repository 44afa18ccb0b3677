import json
from dataclasses import replace

import numpy as np
import pytest

from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.diagnose.distances import read_distances
from asr.diagnose.isolated import WordList, corpus_distances
from asr.diagnose.realign import sentence_graph
from asr.frontend.extraction import read_cepstra
from asr.recognize.recognizer import Recognizer, Request
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker
from asr.search.viterbi import align


def test_distances_equal_forced_alignments(model, demo):
    utterance = read_corpus(demo / "test").utterances[0]
    cepstra = read_cepstra(utterance, model.acoustics.front_end.mfcc)[0]
    speaker = Speaker(model, Settings())
    speaker.normalise([cepstra])
    acoustic, features = speaker.acoustic_model, speaker.features(cepstra)
    words = WordList(model, ["the", "Open the door!", "a", "internationalization " * 2])
    graph = sentence_graph(words.phrases, words.vocabulary, model)
    spans = np.zeros(4, int), np.full(4, 51)
    costs = align(acoustic, graph._replace(cost=0 * graph.cost), features, *spans, beam=1e6).cost
    assert np.isinf(costs).tolist() == [False, False, False, True]
    assert words.distances(acoustic, features[:51]) == pytest.approx(costs / 51, rel=1e-4)


def test_a_short_clip_has_the_features_that_the_recogniser_gives_it(model, demo):
    utterance = replace(read_corpus(demo / "test").utterances[0], end=0.8)
    front_end = replace(model.acoustics.front_end, cmn_prior=np.full(13, 5, np.float32))
    model = replace(model, acoustics=replace(model.acoustics, front_end=front_end))
    utterance, request = replace(utterance, text="go"), Request(False, "evidence")
    (found,) = Recognizer(model).recognize(Corpus((utterance,)), Workers(1), request)
    features, words = found.segments[0].evidence.features, WordList(model, ["stop", "go"])
    matrix, _ = corpus_distances(model, [utterance], ["stop"], Workers(1))
    assert matrix.values[0] == pytest.approx(words.distances(model.acoustics.first_pass, features))


def test_a_matrix_from_recordings(run_asr, demo_model, demo, tmp_path):
    (tmp_path / "more.txt").write_text("Stop\nstop\ngo\n")
    command = "distances", demo_model, demo / "test", "--rivals", tmp_path / "more.txt"
    assert run_asr(*command, "-o", tmp_path / "m.csv")[0] == 0
    matrix = read_distances([tmp_path / "m.csv"])
    assert matrix.values.shape == (24, 26)
    assert not matrix.rank_numbers().any()


def test_confusable_commands(run_asr, demo_model, tmp_path):
    commands = tmp_path / "commands.txt"
    listed = "Commands:\n- write\n- turn left\n\n- Right.\n- menu\n- turn lift\n- 2"
    commands.write_text(listed, "utf-8-sig", newline="\r\n")
    pairs = json.loads(run_asr("confusable", demo_model, commands, "--json")[1])["pairs"]
    assert pairs[0] == {"first": "write", "second": "Right", "margin": 0}
    assert (pairs[1]["first"], pairs[1]["second"]) == ("turn left", "turn lift")
    assert 0 < pairs[1]["margin"] < pairs[2]["margin"]
    commands.write_text("go\nGo\n")
    status, _, err = run_asr("confusable", demo_model, commands)
    assert status == 2 and "from 2 to" in err
