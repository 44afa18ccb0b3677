import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.corpus.audio import as_audio, probe, read_audio, read_blocks
from asr.corpus.utterance import Recording, Utterance

FORMATS = [
    ("a.wav", {"subtype": "PCM_U8"}, 0.01),
    ("a.wav", {"subtype": "PCM_24"}, 1e-6),
    ("a.wav", {"subtype": "PCM_32"}, 1e-6),
    ("a.wav", {"subtype": "FLOAT"}, 1e-6),
    ("a.wav", {"subtype": "ULAW"}, 0.01),
    ("a.wav", {"format": "WAVEX"}, 1e-4),
    ("a.flac", {}, 1e-4),
    ("a.aiff", {}, 1e-4),
    ("a.sph", {"format": "NIST"}, 1e-4),
    ("a.mp3", {}, 0.01),
    ("a.ogg", {}, 0.01),
    ("a.opus", {"format": "OGG", "subtype": "OPUS"}, 0.02),
]


def whole(source, **fields):
    return Utterance("u", Recording("r", source), "s", **fields)


def rms(difference):
    return np.sqrt(np.mean(np.square(difference)))


@pytest.mark.parametrize(("name", "options", "tolerance"), FORMATS)
def test_formats_share_one_scale_and_clock(put, voice, name, options, tolerance):
    path = put(name, voice(3), **options)
    audio = read_audio(whole(path), 16000)
    assert audio.samples.dtype == np.float32
    assert rms(audio.samples - voice(3)) < tolerance
    part = read_audio(whole(path, start=1.5, end=2.5), 16000)
    assert rms(part.samples - voice(3)[24000:40000]) < tolerance


@pytest.mark.parametrize(
    ("name", "options"),
    [each[:2] for each in FORMATS[:-2]] + [(f"a.{x}", {}) for x in ("au", "w64", "rf64", "caf")],
)
def test_truncation_is_reported(put, voice, name, options):
    content = put(name, np.c_[voice(5), voice(5)], **options).read_bytes()
    with pytest.raises(InputError, match=r"truncated: only 3\.\d+ s of (4\.9|5\.\d)\d s"):
        read_audio(whole(put(name, content[: len(content) * 3 // 4])), 16000)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 48000])
def test_resampling_keeps_times(put, voice, rate):
    path = put("a.wav", voice(2, rate), rate)
    audio = read_audio(whole(path, start=0.5, end=1.5), 16000)
    assert (audio.source_rate, audio.rate, len(audio.samples)) == (rate, 16000, 16000)
    assert rms(audio.samples - voice(2)[8000:24000]) < 1e-3


@pytest.mark.parametrize("length", [0xFFFFFFFF, 0x7FFFF000, 0])
def test_wav_written_to_a_pipe_is_read_to_the_end(put, length):
    content = bytearray(put("a.wav").read_bytes())
    content[4:8] = content[40:44] = length.to_bytes(4, "little")
    assert read_audio(whole(put("a.wav", bytes(content)))).duration == 1


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8", "ULAW", "FLOAT", "GSM610"])
def test_wav_whose_recorder_crashed(put, voice, subtype):
    start, full = (put("a.wav", voice(n, 8000), 8000, subtype=subtype).read_bytes() for n in (2, 4))
    at = start.index(b"data") + 8
    assert read_audio(whole(put("a.wav", start[:at] + full[at:]))).duration == 4


def test_what_follows_the_samples_is_no_audio_unless_it_is_another_wav(put, voice):
    content = put("a.wav").read_bytes()
    notes = b"LIST\x20\3\0\0" + bytes(800)
    for trailer in (notes, notes[:500], b"TAG" + bytes(125), b"ID3\3\0" + bytes(999)):
        assert probe(whole(put("b.wav", content + trailer))).duration == 1
    joined = read_audio(whole(put("b.wav", content + notes + content))).samples
    assert rms(joined - np.tile(voice(), 2)) < 1e-4
    with pytest.raises(InputError, match="different formats"):
        probe(whole(put("b.wav", content + put("c.wav", rate=8000).read_bytes())))


@pytest.mark.skipif(sys.platform == "win32", reason="the file would not be sparse")
@pytest.mark.parametrize("seconds", [70_000, 140_000])
def test_piped_wav_of_over_2_and_4_gib(put, voice, seconds):
    content = put("a.wav").read_bytes()
    path = put("a.wav", content[:40] + (0x7FFFF000).to_bytes(4, "little"))
    with path.open("r+b") as file:
        file.seek(44 + 32000 * seconds)
        file.write(content[44:])
    assert rms(read_audio(whole(path, start=seconds)).samples - voice()) < 1e-4
    path.unlink()


def test_flac_written_to_a_pipe_is_read_to_the_end(put):
    content = bytearray(put("a.flac").read_bytes())
    content[22:26] = bytes(4)
    utterance = whole(put("a.flac", bytes(content)))
    assert read_audio(utterance).duration == probe(utterance).duration == 1


def test_mp3_without_a_length_tag_is_never_cut_short(put):
    def untagged(mode):
        samples = np.r_[np.random.default_rng(0).normal(0, 0.1, 48000), np.zeros(16000)]
        content = put("a.mp3", samples, bitrate_mode=mode, compression_level=0.3).read_bytes()
        return whole(put("a.mp3", content[content.index(content[:2], 150) :]))

    for mode in ("CONSTANT", "VARIABLE"):
        assert probe(untagged(mode)).duration == pytest.approx(4, abs=0.2)
        assert read_audio(untagged(mode)).duration == pytest.approx(4, abs=0.2)


def test_bad_files_give_their_reason(put, voice, tmp_path):
    cases = {
        "too short": put("short.wav", voice(0.01)),
        "is empty": put("empty.wav", b""),
        "holds no audio": put("header.wav", np.zeros(0)),
        "cannot be read as audio": put("text.wav", "not audio at all"),
        "No such file": tmp_path / "absent.wav",
        "not finite": put("nan.wav", np.full(8000, np.nan), subtype="FLOAT"),
        "sample rate": put("slow.wav", voice(), 1),
        "joined end to end": put("two.flac", put("a.flac").read_bytes() * 2),
        "index is missing": put("a.m4a", b"\0\0\0\x20ftypM4A "),
    }
    for reason, path in cases.items():
        with pytest.raises(InputError, match=reason):
            read_audio(whole(path), 16000)


def test_segment_ends_are_clamped_within_reason(put):
    path = put("a.wav")
    assert read_audio(whole(path, start=0.5, end=1.005)).duration == 0.5
    assert probe(whole(path, start=0.5, end=1.005)) == (0.5, 16000, 1)
    for start, end in ((0.5, 3), (2, None), (0, 1e300)):
        with pytest.raises(InputError, match=r"lasts 1\.00 s"):
            read_audio(whole(path, start=start, end=end))


def test_blocks_of_a_long_recording_join_without_seams(put, voice):
    samples = voice(50, 44100)
    blocks = list(read_blocks(whole(put("a.wav", samples, 44100, subtype="FLOAT")), 16000))
    assert len(blocks) > 2
    joined = np.concatenate([block.samples for block in blocks])
    np.testing.assert_allclose(joined, as_audio(samples, 44100, 16000).samples, atol=1e-5)


def test_integer_and_float_arrays_agree(voice):
    short = np.round(voice() * 2**15).astype(np.int16)
    wide = short.astype(np.int32) << 16
    for array in (short, wide, short.tolist(), np.c_[short, short], np.array([short, short])):
        np.testing.assert_array_equal(as_audio(array, 16000).samples, short / 2**15)
    assert rms(as_audio((short // 256 + 128).astype(np.uint8), 16000).samples - voice()) < 0.01
    with pytest.raises(InputError, match="sample rate"):
        as_audio(short, None)


def test_the_scale_of_a_chunk_depends_on_its_type_alone():
    for value, whole_scale in (3, 2**15), (30_000, 2**15), (3_000_000, 2**31):
        wide = np.full(4, value, np.int32)
        assert as_audio(wide, 8000, is_whole=False).samples[0] == value / 2**31
        assert as_audio(wide, 8000).samples[0] == value / whole_scale
    short = np.arange(-4, 4, dtype="<i2")
    for data in (bytes(short), bytearray(short), memoryview(bytes(short))):
        np.testing.assert_array_equal(as_audio(data, 8000).samples, short / 2**15)
    for bad, reason in (([70_000], "16-bit"), (b"odd", "whole number"), (b"RIFF0000WAVE", "path")):
        with pytest.raises(InputError, match=reason):
            as_audio(bad, 8000)


def test_commands_give_audio_or_their_status_and_stderr(put):
    def python(code):
        return subprocess.list2cmdline([sys.executable, "-c", code])

    copy = f"import sys; sys.stdout.buffer.write(open({str(put('a.wav'))!r}, 'rb').read())"
    assert read_audio(whole(python(copy))).duration == 1
    with pytest.raises(InputError, match="status 1: no disc"):
        read_audio(whole(python("raise SystemExit('no' + ' disc')")))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 99), st.integers(0, 255)))
def test_damaged_headers_give_audio_or_an_input_error(put, voice, case, damage):
    content = bytearray(put(case[0], voice(0.2), **case[1]).read_bytes())
    for position, byte in damage.items():
        content[position] = byte
    with suppress(InputError):
        assert np.isfinite(read_audio(whole(put(case[0], bytes(content))), 16000).samples).all()


def test_limits_on_channels_and_length(put, monkeypatch):
    monkeypatch.setattr("asr.corpus.audio.MAX_HOURS", 1e-4)
    for path, reason in [(put("a.wav", np.zeros((9, 65))), "64 channels"), (put("b.wav"), "hours")]:
        with pytest.raises(InputError, match=reason):
            read_audio(Utterance("a", Recording("a", path), "a"))
