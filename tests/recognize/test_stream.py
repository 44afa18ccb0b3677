import pickle

import numpy as np
import pytest
import soxr

import asr


def test_chunk_sizes_and_types_change_nothing(transcriber, talk):
    samples = np.rint(soxr.resample(talk[0][: 16000 * 20], 16000, 22050) * 30000).astype("<i2")
    data = samples.tobytes()
    ways = [[samples], (data[at : at + 777] for at in range(0, len(data), 777))]
    first, second = ([s for part in transcriber.stream(22050).run(w) for s in part] for w in ways)
    assert len(first) > 1 and first == second


def test_words_come_soon_after_each_pause(transcriber, sentences, talk, error_rate):
    stream, finals, partials = transcriber.stream(16000), [], set()
    for at in range(0, len(talk[0]), 320):
        for segment in stream.feed(talk[0][at : at + 320]):
            assert (at + 320) / 16000 - segment.words[-1].end < 0.5 + 0.3
            finals.append(segment.text)
        partials.add(stream.partial)
    finals += [segment.text for segment in stream.finish()]
    assert error_rate(" ".join(text for text, _ in sentences), " ".join(finals)) < 20
    assert len(partials) > 3 * len(finals)
    with pytest.raises(asr.InputError, match="finished"):
        stream.feed(b"\0\0")


def test_endless_speech_is_cut_and_little_is_kept(transcriber, sentences, monkeypatch):
    speech = np.concatenate([samples for _, samples in sentences])
    stream, sizes = transcriber.stream(16000, pause=10), []
    monkeypatch.setattr("asr.recognize.online._MEMORY", 40.0)
    for _ in range(round(120 * 16000 / len(speech))):
        assert all(segment.end - segment.start < 30.2 for segment in stream.feed(speech))
        sizes.append(len(pickle.dumps([stream._passes._memories, stream._detector])))
    assert max(sizes) < 600_000


def test_noise_and_nothing_give_no_segments(transcriber):
    noise = 0.02 * np.random.default_rng(0).standard_normal(16000 * 5)
    assert not any(transcriber.stream(16000).run([noise, b"", np.zeros(0)]))
    assert transcriber.stream(44100).finish() == []


def test_24_bit_samples_in_int32_do_not_depend_on_the_chunks(transcriber, sentences):
    text, samples = sentences[0]
    wide = np.rint(samples * 2**23).astype(np.int32)
    ways = [wide], np.array_split(wide, 5000)
    first, second = ([s for part in transcriber.stream(16000).run(w) for s in part] for w in ways)
    assert first == second and first[0].text.split()[-2:] == text.split()[-2:]


@pytest.mark.parametrize(("bits", "warnings"), [(15, 1), (23, 0)])
def test_16_bit_samples_in_int32_are_warned_of(transcriber, sentences, caplog, bits, warnings):
    samples = np.rint(sentences[0][1] * 2**bits).astype(np.int32)
    list(transcriber.stream(16000).run(np.array_split(samples, 50)))
    assert caplog.text.count("pass them as int16") == warnings
