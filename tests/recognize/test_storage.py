from dataclasses import replace

import numpy as np
import pytest

import asr
from asr.frontend.normalisation import estimate_normalisation
from asr.lexicon import g2p_search
from asr.recognize.model import bundle, cache


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """Counts the decoders built, with even the smallest stored."""
    built, build = [], cache.build_network
    monkeypatch.setenv("ASR_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_WORTH_STORING", range(10**9))
    monkeypatch.setattr(cache, "build_network", lambda *given: built.append(1) or build(*given))
    return built


def test_a_stored_decoder_serves_only_while_it_is_whole(demo_model, sentences, builds, tmp_path):
    def words():
        return asr.Transcriber(demo_model).transcribe(sentences[0][1], 16000).words

    first = words()
    assert words() == first and len(builds) == 1
    (path,) = tmp_path.glob("decoders/*")
    content = path.read_bytes()
    for damaged in (content[:999], content[:-9] + b"\xff" * 9, content.replace(b"<u4", b"<i4", 1)):
        path.unlink()
        path.write_bytes(damaged)
        assert words() == first
    assert len(builds) == 4


def test_another_model_gets_another_decoder(demo_model, builds):
    model = asr.load_model(demo_model)
    for each in (model, model.with_words({"zebra": ()}), replace(model)):
        assert each.decoder is each.decoder
    assert len(builds) == 2


@pytest.mark.parametrize("writable", [True, False])
def test_an_archive_unpacks_into_both_models(demo_model, tmp_path, writable):
    model = asr.load_model(demo_model)
    asr.save_model(model, tmp_path / "model")
    asr.save_model(replace(model, pause_probability=0.25), tmp_path / "model" / "narrowband")
    bundle.pack(tmp_path / "model", tmp_path / "a.zip")
    folder = bundle.unpacked(tmp_path / "a.zip", tmp_path / ("cache" if writable else "a.zip/x"))
    narrow = asr.load_model(folder / "narrowband")
    assert narrow.pause_probability == 0.25
    for lm in (asr.load_model(folder).lm, narrow.lm):
        assert lm.words == model.lm.words
        assert np.array_equal(lm.automaton.next_state, model.lm.automaton.next_state)
        assert np.array_equal(lm.automaton.word, model.lm.automaton.word)
        assert np.abs(lm.automaton.cost - model.lm.automaton.cost).max() < 0.51 * bundle.COST_STEP


def test_the_cmn_prior_is_stored_and_fades_as_speech_grows(demo_model, sentences, tmp_path):
    model = asr.load_model(demo_model)
    front_end = replace(model.acoustics.front_end, cmn_prior=np.arange(13, dtype=np.float32))
    acoustics = replace(model.acoustics, front_end=front_end)
    asr.save_model(replace(model, acoustics=acoustics), tmp_path)
    cmn_prior, mfcc = asr.load_model(tmp_path).acoustics.front_end.cmn_prior, front_end.mfcc
    long = [mfcc(samples) for _, samples in sentences]
    short = [mfcc(sentences[0][1][16000:16320])]
    means = [estimate_normalisation(mfcc, speech, cmn_prior).mean for speech in (long, short)]
    assert np.array_equal(means[0], estimate_normalisation(mfcc, long).mean)
    assert np.abs(means[1] - np.arange(13))[1:].max() < 1 < means[1][0]


def test_a_stored_g2p_guesses_as_a_fresh_one(demo_model, monkeypatch, tmp_path):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path))
    words = ["zorblat", "phronsie"]
    fresh = asr.load_model(demo_model).lexicon().pronounce(words, 3)
    monkeypatch.delattr(g2p_search, "_ngram")
    assert len(fresh) == 2 and asr.load_model(demo_model).lexicon().pronounce(words, 3) == fresh


def test_a_damaged_archive_is_refused_and_leaves_nothing(tmp_path):
    content = bytearray(bundle.ARCHIVE.read_bytes())
    content[5000] ^= 1
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(asr.InputError, match="reinstall"):
        bundle.unpacked(tmp_path / "a.zip", tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())
