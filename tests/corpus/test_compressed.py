import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile
import soxr

from asr.base.errors import InputError
from asr.corpus import seeking
from asr.corpus.audio import probe, read_audio
from asr.corpus.utterance import Recording, Utterance

# The name, the codec, and the encoder's delay in samples where the format cannot tell of it.
FORMATS = [
    ("a.m4a", "aac", 0),
    ("a.mov", "aac", 0),
    ("a.mov", "pcm_s24le", 0),
    ("a.m4a", "alac", 0),
    ("a.aac", "aac", 1024),
    ("a.mp3", "libmp3lame", 0),
    ("a.mkv", "aac", 0),
    ("a.mkv", "flac", 0),
    ("a.webm", "libopus", 0),
    ("a.ts", "aac", 1024),
]


def whole(source, **fields):
    return Utterance("u", Recording("r", source), "s", **fields)


def heard(path, **fields):
    return read_audio(whole(path, **fields), 16000).samples


def start_of(part, samples):
    """The time at which `part` is found, by its correlation."""
    size = len(part) + len(samples)
    match = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(part, size).conj(), size)
    at = int(match.argmax())
    assert np.corrcoef(part, np.r_[samples, part][at : at + len(part)])[0, 1] > 0.7
    return at / 16000


@pytest.mark.parametrize(("name", "codec", "delay"), FORMATS)
def test_whole_files_and_segments_keep_the_clock(encode, talk, name, codec, delay):
    speech = talk(6)
    path = encode(name, speech, codec)
    if path.suffix == ".mp3":  # FFmpeg's header misstates the encoder's delay
        soundfile.write(path, speech, 16000)
    samples = heard(path)
    assert probe(whole(path)).duration == pytest.approx(len(samples) / 16000, abs=1e-4)
    assert -16 <= len(samples) - len(speech) - delay <= 1024
    assert start_of(speech[16000:32000], samples) == pytest.approx(1 + delay / 16000, abs=0.002)
    for start in (0.3, 2.7, 5):
        part = heard(path, start=start, end=start + 1)
        assert len(part) == 16000 and start_of(part, samples) == pytest.approx(start, abs=0.002)


@pytest.mark.parametrize(("name", "codec", "_"), FORMATS)
def test_a_segment_reads_only_its_own_packets(encode, talk, monkeypatch, name, codec, _):
    path, read, packets = encode(name, talk(30), codec), [], seeking.packets
    monkeypatch.setattr(seeking, "packets", lambda *a: (read.append(p) or p for p in packets(*a)))
    heard(path, start=27, end=28)
    assert 0 < sum(packet.size for packet in read) < path.stat().st_size / 3


def test_amr_alone_and_in_3gp(put, tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(200, 32), dtype=np.uint8)
    frames[:, 0] = 0x3C  # 20 ms at 12.2 kbit/s, of which any bits are valid
    pause = b"\x7c" * 50  # a second in which the phone sent nothing
    bare, boxed = put("a.amr", b"#!AMR\n" + frames.tobytes() + pause), tmp_path / "a.3gp"
    with av.open(bare) as source, av.open(boxed, "w") as target:
        stream = target.add_stream_from_template(source.streams[0], opaque=True)
        stream.codec_context.bit_rate = 12200
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    for path in (bare, boxed):
        assert probe(whole(path)) == (5, 8000, 1)
        assert start_of(heard(path, start=2, end=3), heard(bare)) == 2


def test_segments_of_gsm(put, talk):
    path = put("a.wav", talk(6, rate=8000), 8000, subtype="GSM610")
    assert start_of(heard(path, start=4, end=5), heard(path)) == 4


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "flac")])
def test_sound_that_starts_after_the_picture(encode, talk, name, codec):
    path = encode(name, talk(3), codec, video=6, stamps=lambda time: time + 2)
    assert start_of(talk(3)[:16000], heard(path)) == pytest.approx(2, abs=0.002)
    assert start_of(heard(path, start=4, end=4.5), talk(3)) == pytest.approx(2, abs=0.002)


@pytest.mark.parametrize("name", ["a.webm", "a.opus"])
def test_a_pause_in_the_stamps_is_silence(encode, talk, name):
    path = encode(name, talk(6), "libopus", stamps=lambda time: time + 3 * (time > 1.99))
    assert probe(whole(path)).duration == pytest.approx(9, abs=0.01)
    assert start_of(talk(6)[64000:80000], heard(path)) == pytest.approx(7, abs=0.002)


def test_an_edit_list_cuts_the_start(encode, talk):
    path = encode("a.mp4", talk(4), "aac", stamps=lambda time: time - 1)
    assert start_of(talk(4)[32000:48000], heard(path)) == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("aac", "aac"), ("opus", "libopus")]
)
def test_joined_files_whose_rate_and_channels_change(encode, put, talk, capfd, suffix, codec):
    first, second = talk(3), talk(4, seed=1)
    wide = soxr.resample(np.c_[second, second], 16000, 48000)
    parts = encode(f"a.{suffix}", first, codec), encode(f"b.{suffix}", wide, codec, 48000)
    path = put(f"both.{suffix}", b"".join(part.read_bytes() for part in parts))
    samples = heard(path)
    assert probe(whole(path)) == (pytest.approx(7.1, abs=0.15), 48000, 2)
    assert start_of(first[16000:32000], samples) == pytest.approx(1, abs=0.07)
    assert start_of(second[-16000:], samples) == pytest.approx(6.1, abs=0.15)
    assert start_of(heard(path, start=5, end=6), samples) == pytest.approx(5, abs=0.002)
    assert not capfd.readouterr().err


def test_joined_mp3_with_pictures_and_no_length_tags(encode, put, talk, caplog):
    picture = np.random.default_rng(0).bytes(128 * 128 * 4)
    tag = b"ID3\3\0\0\0\4\0\4APIC" + picture
    content = encode("a.mp3", talk(3), "libmp3lame", write_xing="0").read_bytes()
    path = put("b.mp3", (tag + content + b"TAG" + bytes(125)) * 2)
    assert read_audio(whole(path)).duration == pytest.approx(6.2, abs=0.1) and not caplog.text


def test_ogg_joined_to_itself_or_unfinished(encode, put, talk, caplog):
    content = encode("a.opus", talk(4.5), "libopus").read_bytes()
    assert read_audio(whole(put("twice.opus", content * 2))).duration == 9
    unfinished = read_audio(whole(put("note.ogg", content[: content.rfind(b"OggS")])))
    assert (unfinished.duration, unfinished.rate) == (pytest.approx(4, abs=0.03), 16000)
    assert not caplog.text
    assert read_audio(whole(put("cut.ogg", content[:-100]))).duration == unfinished.duration
    assert "ends abruptly, after 3.99 s" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "libmp3lame", {}),
        ("a.m4a", "aac", {"movflags": "faststart"}),
        ("a.mkv", "aac", {}),
        ("a.flac", "flac", {}),
        ("a.avi", "libmp3lame", {}),
        ("a.wma", "wmav2", {}),
    ],
)
def test_truncation_is_reported_with_what_is_left(encode, put, talk, name, codec, options):
    content = encode(name, talk(10), codec, **options).read_bytes()
    with pytest.raises(InputError, match=r"truncated: only [45]\.\d+ s of (9|10)\.\d+ s"):
        heard(put(name, content[: len(content) // 2]))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp3", "libmp3lame"),
        ("a.aac", "aac"),
        ("a.m4a", "aac"),
        ("a.opus", "libopus"),
        ("a.webm", "libopus"),
        ("a.flac", "flac"),
    ],
)
def test_a_hole_is_reported(encode, put, talk, name, codec):
    content = bytearray(encode(name, talk(20), codec).read_bytes())
    tenth = len(content) // 10
    content[3 * tenth : 6 * tenth] = bytes(3 * tenth)
    with pytest.raises(InputError, match=r"only 1\d\.\d+ s of (19|20)\.\d+ s can be read"):
        heard(put(name, bytes(content)))


def test_one_bad_packet_moves_nothing(encode, put, talk):
    content = bytearray(encode("a.m4a", talk(6), "aac").read_bytes())
    content[9000:9300] = b"\xff" * 300
    assert start_of(talk(6)[-16000:], heard(put("a.m4a", bytes(content)))) == 5


def test_several_tracks_or_none(encode, talk, caplog):
    assert start_of(talk(), heard(encode("a.mkv", talk(), "flac", tracks=[talk(seed=1)]))) == 0
    assert "of 2 audio tracks, only track 1" in caplog.text
    with pytest.raises(InputError, match="has no audio track"):
        heard(encode("b.mp4", None, "aac", video=1))


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8", "list.ffconcat"])
def test_a_playlist_opens_no_other_file(encode, put, talk, monkeypatch, tmp_path, name):
    monkeypatch.chdir(tmp_path)
    encode("a.ts", talk(1), "aac")
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"
    for text in (playlist, "ffconcat version 1.0\nfile a.ts\n"):
        with pytest.raises(InputError, match="not recognised"):
            heard(put(name, text))


@pytest.mark.skipif(sys.platform == "win32", reason="a name cannot hold a colon")
def test_a_name_is_never_a_protocol(encode, talk, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    encode("a.mp3", talk(1), "libmp3lame")
    path = encode("b.mp3", talk(2), "libmp3lame").rename("concat:a.mp3")
    assert probe(whole(path)).duration == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("name", ["a.m4a", "a.mkv"])
def test_tags_that_are_not_utf_8_do_no_harm(encode, talk, name):
    path = encode(name, talk(2), "aac")
    clean, stored = heard(path), path.read_bytes()
    assert b"Lavf" in stored
    (tagged := path.with_stem("b")).write_bytes(stored.replace(b"Lavf", b"L\xe4vf"))
    np.testing.assert_array_equal(heard(tagged), clean)


def test_wav_flac_and_plain_ogg_import_no_pyav(put):
    paths = put("a.wav"), put("a.flac"), put("a.ogg"), put("a.opus", format="OGG", subtype="OPUS")
    code = (
        "import sys; from asr.corpus.layouts import read_corpus as corpus\n"
        "from asr.corpus.audio import read_audio\n"
        "for path in sys.argv[1:]: read_audio(corpus(path).utterances[0])\n"
        "sys.exit('av' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, *paths], check=True)
