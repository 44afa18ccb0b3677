"""Every way in reaches the same recogniser."""

import json
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import asr
from asr.base.kaldi_archives import ArchiveWriter
from asr.frontend.extraction import read_cepstra
from asr.recognize.model import cache
from asr.recognize.origin import decoded_with
from asr.recognize.speaker import Speaker
from tools.local_cluster import local_cluster


@pytest.fixture(scope="module")
def corpus(demo, talk, tmp_path_factory):
    """Short clips of one voice, a long recording with pauses, and silence."""
    folder = tmp_path_factory.mktemp("corpus")
    shutil.copytree(demo / "test" / "f4", folder / "f4")
    soundfile.write(folder / "talk.wav", talk[0], 16000)
    soundfile.write(folder / "silence.wav", np.zeros(32000), 16000)
    return folder


@pytest.fixture(scope="module")
def decoded(corpus, demo_model, tmp_path_factory):
    folder, recognizer = tmp_path_factory.mktemp("out"), asr.Recognizer(asr.load_model(demo_model))
    asr.decode_corpus(recognizer, asr.read_corpus(corpus), folder)
    return folder


def test_decode_transcribe_and_the_api_agree(corpus, demo_model, decoded, run_asr, tmp_path):
    ctm = (decoded / "words.ctm").read_text()
    assert run_asr("decode", demo_model, corpus, "-o", tmp_path)[0] == 0
    assert (tmp_path / "words.ctm").read_text() == ctm
    assert run_asr("transcribe", corpus, "--model", demo_model, "--format", "ctm")[1] == ctm
    transcriber = asr.Transcriber(demo_model)
    assert asr.format_transcripts([*transcriber.transcribe_corpus(corpus)], "ctm") == ctm
    alone = asr.format_transcripts(transcriber.transcribe(corpus / "talk.wav"), "ctm")
    assert len(alone.splitlines()) > 50 and alone in ctm


def test_a_long_recording_has_one_graph_on_its_own_clock(decoded):
    graphs = {each.utterance: each for each in asr.read_lattices(decoded)}
    _, graph, weights = graphs["talk"]
    rows = [row.split() for row in (decoded / "words.ctm").read_text().splitlines()]
    written = [(row[4], round(100 * float(row[2]))) for row in rows if row[0] == "talk"]
    assert [word[:2] for word in asr.decide(graph, weights, "consensus")] == written
    assert asr.decide(*graphs["silence"][1:]) == []


def test_a_cluster_transcribes_as_threads_do(corpus, demo_model, decoded, run_asr, tmp_path):
    with local_cluster(1, tmp_path) as (_, file, _):
        options = "--model", demo_model, "--scheduler", file, "--graphs", tmp_path / "graphs"
        status, ctm, _ = run_asr("transcribe", corpus, "--format", "ctm", *options)
    assert status == 0 and ctm == (decoded / "words.ctm").read_text()
    assert len(list(tmp_path.glob("graphs/lattices/talk-*"))) > 3


def test_every_entry_point_takes_the_narrowband_variant(demo_model, sentences, tmp_path):
    """Each variant knows one sentence, so the words tell which was used."""
    model, (text, samples) = asr.load_model(demo_model), sentences[0]
    front_end = model.acoustics.front_end
    narrow_end = replace(front_end, mfcc=replace(front_end.mfcc, rate=8000))
    narrow = replace(model, acoustics=replace(model.acoustics, front_end=narrow_end))
    narrow = narrow.with_words(["zebra"]).with_language(asr.estimate_lm([["zebra"]]))
    asr.save_model(replace(model, narrowband=lambda: narrow), tmp_path / "model")
    soundfile.write(tmp_path / "call.wav", low := soxr.resample(samples, 16000, 8000), 8000)
    transcriber, call = asr.Transcriber(tmp_path / "model"), asr.read_corpus(tmp_path / "call.wav")
    streamed = [segment for part in transcriber.stream(8000).run([low]) for segment in part]
    for result in (
        transcriber.transcribe(low, 8000),
        asr.decode_corpus(transcriber.recognizer, call, tmp_path / "out").decoded[0],
        streamed[0],
    ):
        assert set(result.text.split()) == {"zebra"}
    assert transcriber.transcribe(samples, 16000).text.split()[-1] == text.split()[-1]
    asr.save_model(model, tmp_path / "model")
    assert asr.load_model(tmp_path / "model").narrowband is None


def test_a_stream_chooses_a_group_and_rescores_with_the_sgmm(demo_model, talk, monkeypatch):
    model, used = asr.load_model(demo_model), []
    plain = model.acoustics
    far = replace(plain.first_pass.mixtures, mean=plain.first_pass.mixtures.mean + 5)
    groups = {"far": replace(plain, unadapted=far), "near": plain}
    grouped = replace(model, acoustics=replace(groups["far"], groups=groups))
    score = type(plain.sgmm).log_likelihood
    monkeypatch.setattr(
        type(plain.sgmm), "log_likelihood", lambda *given: used.append(1) or score(*given)
    )
    expected, found = (
        [
            segment.text
            for part in asr.Transcriber(each).stream(16000).run([talk[0]])
            for segment in part
        ]
        for each in (model, grouped)
    )
    assert used and found[-3:] == expected[-3:]


def test_outside_scores_are_decoded_like_the_models_own(demo, demo_model, run_asr, tmp_path):
    model, corpus = asr.load_model(demo_model), asr.read_corpus(demo / "test" / "m7")
    speaker, states = Speaker(model, asr.Settings()), model.acoustics.model.mixtures.states
    cepstra = [read_cepstra(u, model.acoustics.front_end.mfcc)[0] for u in corpus.utterances]
    speaker.normalise(cepstra)
    with (tmp_path / "scores.ark").open("wb") as file:
        archive = ArchiveWriter(file, tmp_path / "scores.ark")
        for number, (utterance, each) in enumerate(zip(corpus.utterances, cepstra, strict=True)):
            pairs = np.indices((len(each.values), states), np.int32).reshape(2, -1)
            table = speaker.acoustic_model.score_pairs(speaker.features(each), *pairs)
            archive.write(utterance.id, table.reshape(-1, states)[:, : states - (number == 7)])
    (tmp_path / "scores.scp").write_text(archive.script())
    speech = demo_model, demo / "test" / "m7"
    run_asr("decode", *speech, "-o", tmp_path / "own", "--adapt", "none")
    status, _, errors = run_asr(
        "decode", *speech, "-o", tmp_path / "given", "--scores", tmp_path / "scores.scp"
    )
    own, given = ((tmp_path / name / "text").read_text().splitlines() for name in ("own", "given"))
    assert status == 3 and f"the model has {states} states" in errors
    assert given == own[:7]


def test_a_decode_gives_back_the_recogniser_that_made_it(demo, demo_model, run_asr, tmp_path):
    asr.save_lm(asr.estimate_lm([["the", "dog"]]), lm := tmp_path / "tiny.arpa")
    clip, out = demo / "test" / "m7" / "m7-00.opus", tmp_path / "out"
    run_asr("decode", demo_model, clip, "-o", out, "--lm", lm, "--lm-weight", 9)
    assert json.loads((out / "report.json").read_text())["origin"]["lm"]["path"] == str(lm)
    model = asr.load_model(demo_model)
    again = decoded_with(model, out)
    assert again.lm.words[3:] == asr.load_lm(lm).words[3:] and again.decision.weights[0] == 9
    moved = lm.rename(tmp_path / "moved.arpa")
    with pytest.raises(asr.InputError, match="gone or differs"):
        decoded_with(model, out)
    assert decoded_with(model, out, moved).lm.words == again.lm.words
    other = replace(model.acoustics, model=model.acoustics.first_pass)
    with pytest.raises(asr.InputError, match="another model"):
        decoded_with(replace(model, acoustics=other), out, moved)
    asr.decode_corpus(asr.Recognizer(again), asr.read_corpus(clip), out)
    with pytest.raises(asr.InputError, match="another LM"):
        decoded_with(model, out)


def test_threads_build_one_network(demo_model, monkeypatch):
    built, build, model = [], cache.build_network, asr.load_model(demo_model)
    monkeypatch.setattr(cache, "_WORTH_STORING", range(0))
    monkeypatch.setattr(cache, "build_network", lambda *given: built.append(1) or build(*given))
    threads = [threading.Thread(target=lambda: model.decoder) for _ in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        [*map(step, threads)]
    assert len(built) == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: asr.Adaptation(searches=0),
        lambda: asr.Adaptation(selection="grpah"),
        lambda: asr.Adaptation(method="fMLLR"),
        lambda: asr.Pruning(beam=-1),
        lambda: asr.Pruning(beam=float("nan")),
        lambda: asr.Pruning(max_active=0),
        lambda: asr.Settings(asr.Adaptation()),
        lambda: asr.Settings(confidence="sure"),
        lambda: asr.Settings(least_match=50),
        lambda: asr.Recognizer("model"),
    ],
)
def test_unusable_settings_are_refused(make):
    with pytest.raises(asr.InputError):
        make()
