import av
import numpy as np
import pytest
import soundfile

LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


@pytest.fixture
def voice():
    """Makes a tone whose pitch and bursts depend on the seed."""

    def make(seconds=1.0, rate=16000, seed=0):
        chance, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
        knots = np.arange(0, seconds + 0.2, 0.1)
        loudness = np.interp(time, knots, chance.random(len(knots)) ** 2)
        return 0.5 * loudness * np.sin(2 * np.pi * (220 + 70 * seed) * time)

    return make


@pytest.fixture
def put(tmp_path, voice):
    """Writes text, bytes or samples (by default a second of them) below tmp_path."""

    def write(name, content=None, rate=16000, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            soundfile.write(path, voice() if content is None else content, rate, **options)
        return path

    return write


@pytest.fixture
def talk():
    """Makes bursts of coloured noise. Two seeds have nothing in common, like two people."""

    def make(seconds=4.0, seed=0, rate=16000):
        chance, count = np.random.default_rng(seed), round(seconds * rate)
        knots = np.arange(0, seconds + 0.2, 0.1)
        loudness = np.interp(np.arange(count) / rate, knots, chance.random(len(knots)) ** 3)
        return 0.05 * loudness * np.convolve(chance.normal(size=count), [1, 0.9, 0.6], "same")

    return make


@pytest.fixture
def encode(tmp_path):
    """Writes samples through FFmpeg. `stamps` maps a sample's time to its time in the file."""

    def write(name, samples, codec, rate=16000, video=0, stamps=None, tracks=(), **options):
        path = tmp_path / name
        with av.open(str(path), "w", options=options) as container:
            picture = container.add_stream("mpeg4", rate=5, width=16, height=16) if video else None
            sounds = [
                each.reshape(len(each), -1) for each in (samples, *tracks) if each is not None
            ]
            streams = [
                container.add_stream(codec, rate=rate, layout=LAYOUTS[each.shape[1]])
                for each in sounds
            ]
            packets = []
            for stream, sound in zip(streams, sounds, strict=True):
                stream.codec_context.bit_rate = 48000 * sound.shape[1]
                packed = sound.astype(np.float32).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(packed, "flt", stream.codec_context.layout.name)
                frame.sample_rate, frame.pts = rate, 0
                packets += [*stream.encode(frame), *stream.encode(None)]
            for packet in packets if stamps else ():
                time = stamps(float(packet.pts * packet.time_base))
                packet.pts = packet.dts = round(time / packet.time_base)
            for number in range(5 * video):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = number
                packets += picture.encode(frame)
            container.mux(sorted(packets, key=lambda packet: packet.pts * packet.time_base))
        return path

    return write
