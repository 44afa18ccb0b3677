from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

import asr


def test_a_long_recording_keeps_its_words_and_its_clock(transcriber, sentences, talk, error_rate):
    samples, starts = talk
    result = transcriber.transcribe(soxr.resample(samples, 16000, 22050), 22050)
    assert result.duration > 30
    assert error_rate(" ".join(text for text, _ in sentences), result.text) < 15
    assert all(one.start < one.end <= two.start for one, two in pairwise(result.words))
    for start in starts:
        assert any(-0.1 < word.start - start < 0.5 for word in result.words)
        assert not any(start - 1.8 < word.start < start - 0.1 for word in result.words)


def test_files_arrays_and_threads_agree(transcriber, sentences, tmp_path):
    whole = np.rint(sentences[0][1] * 30000).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", whole, 16000)
    inputs = [(tmp_path / "a.wav", None), (whole, 16000), (whole / 32768, 16000)] * 2
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda each: transcriber.transcribe(*each).words, inputs)
    assert first and all(words == first for words in others)


@pytest.mark.parametrize("level", [0, 0.05])
@pytest.mark.parametrize("seconds", [3, 40])
def test_silence_and_steady_noise_have_no_words(transcriber, level, seconds):
    noise = level * np.random.default_rng(0).standard_normal(16000 * seconds)
    assert transcriber.transcribe(noise, 16000).segments == ()


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [(16000, None, "sample rate"), (100, 16000, "too short"), (16000, 8000, "8000 Hz")],
)
def test_unusable_arrays_are_refused(transcriber, samples, rate, message):
    with pytest.raises(asr.InputError, match=message):
        transcriber.transcribe(np.zeros(samples), rate)


def test_phrases_accept_their_own_speech_and_reject_the_rest(demo_model, sentences):
    transcriber = asr.Transcriber(demo_model, phrases=[text for text, _ in sentences[:4]])
    results = [transcriber.transcribe(samples, 16000).segments[0] for _, samples in sentences]
    assert [each.rejected for each in results] == [False] * 4 + [True] * 4
    assert all(0.5 < word.confidence < 1 for each in results for word in each.words)


def test_a_phrase_amid_other_speech_is_no_match(demo_model, sentences):
    transcriber = asr.Transcriber(demo_model, phrases=[" ".join(sentences[0][0].split()[:3])])
    assert transcriber.transcribe(sentences[0][1], 16000).text == ""


def test_stored_graphs_give_hits_on_the_recordings_clock(transcriber, talk, tmp_path):
    soundfile.write(tmp_path / "talk.wav", talk[0], 16000)
    (result,) = transcriber.transcribe_corpus(tmp_path / "talk.wav", graphs=tmp_path / "graphs")
    word = max(result.segments[-1].words, key=lambda word: word.confidence)
    *_, last = asr.read_lattices(tmp_path / "graphs")
    hits = asr.find_phrases(last.graph, asr.Weights(), [word.text])
    assert any(abs(hit.start - word.start) < 0.1 and hit.probability > 0.5 for hit in hits)


def test_added_words_give_the_vocabulary_that_a_whole_rebuild_would(demo_model):
    said = (asr.Pronunciation(("K", "AH1", "P", "S")),)
    model = asr.load_model(demo_model).with_words({"Zorblat": (), "CUP": said, "cuups": said})
    rebuilt = model.with_language(None).vocabulary
    for name in ("words", "first_variant", "first_phone", "phone", "cost"):
        assert np.array_equal(getattr(model.vocabulary, name), getattr(rebuilt, name))
