"""Audio that arrives through a pipe: WAV, or bare 16-bit samples."""

import io
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import soundfile

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds
from asr.corpus.crosstalk import normalised
from asr.corpus.headers import WAV, is_chunk, wav_header, wav_layout
from asr.corpus.media import has_signature
from asr.corpus.samples import check_channel, check_format, finite
from asr.corpus.sides import check_policy
from asr.corpus.utterance import ChannelPolicy

_PLACE = "the pipe"
_HINT = "send WAV, or raw 16-bit samples with --rate"
_TAGGED_MP3 = re.compile(rb"ID3[\2-\4]\0|\xff.{12,37}(Xing|Info)", re.DOTALL)
_LONGEST_HEADER = 1 << 24  # bytes
_LONGEST_CHUNK: Seconds = 0.1


@contextmanager
def read_pipe(
    descriptor: int, raw_rate: int | None, channel: ChannelPolicy = "auto"
) -> Iterator[tuple[int, Iterator[Floats]]]:
    """The rate, and one signal in chunks, each given as soon as it has arrived.

    A WAV header counts for more than `raw_rate`. Channels are mixed unless `channel` is a number.
    """
    check_policy(channel)
    head = _filled(descriptor, b"", 44)
    if WAV.match(head):
        form, size, head = _wav_start(descriptor, head)
    elif has_signature(head) or _TAGGED_MP3.match(head) or not raw_rate:
        raise InputError(f"{_PLACE} {'holds no WAV audio' if head else 'is empty'}; {_HINT}")
    else:
        check_format(raw_rate, 1, _PLACE)
        form, size = struct.pack("<HHIIHH", 1, 1, raw_rate, 2 * raw_rate, 2, 16), 0
    _, channels, rate, per_second, frame_bytes = struct.unpack_from("<HHIIH", form)
    check_format(rate, channels, _PLACE)
    _samples(form, bytes(frame_bytes))  # refuses an unknown encoding at once
    if isinstance(channel, int):
        check_channel(channel, channels, _PLACE)
    elif channel == "split" and channels > 1:
        raise InputError(f"{_PLACE} is one stream; mix its channels, or choose one with --channel")
    signal = (lambda block: block[:, channel]) if isinstance(channel, int) else _mixer(channels)
    most = max(round(min(per_second, 8 * rate * channels) * _LONGEST_CHUNK), 1)
    data = _whole_frames(_sample_bytes(descriptor, head, size, most), max(frame_bytes, 1))
    yield rate, (finite(signal(_samples(form, each)), _PLACE) for each in data)


def _filled(descriptor: int, data: bytes, size: int) -> bytes:
    """`data` and what follows it, up to `size` bytes in all or the end of the pipe."""
    while len(data) < size and (more := os.read(descriptor, size - len(data))):
        data += more
    return data


def _wav_start(descriptor: int, head: bytes) -> tuple[bytes, int, bytes]:
    """The format chunk, the stated bytes of samples, and those that came with the header."""
    while not (layout := wav_layout(io.BytesIO(head))):
        if len(head) > _LONGEST_HEADER or not (more := os.read(descriptor, 1 << 16)):
            raise InputError(f"{_PLACE} has a WAV header without samples")
        head += more
    return layout[0], layout[1].size, head[layout[1].start :]


def _sample_bytes(descriptor: int, data: bytes, size: int, most: int) -> Iterator[bytes]:
    """A program that writes to a pipe may state any length, so only a chunk there ends it."""
    left = size
    while data := data or os.read(descriptor, most):
        if size and 0 <= left < len(data):
            yield data[:left]
            data, left = _filled(descriptor, data[left:], 13), -1
            if WAV.match(data):
                raise InputError(f"{_PLACE} holds several WAV files; send them as one")
            if is_chunk(data[size % 2 :], _LONGEST_HEADER) or not data.strip(b"\0"[: size % 2]):
                return
        yield data[:most]
        data, left = data[most:], left - len(data[:most])


def _whole_frames(chunks: Iterator[bytes], frame_bytes: int) -> Iterator[bytes]:
    pending = b""
    for chunk in chunks:
        pending += chunk
        if whole := len(pending) // frame_bytes * frame_bytes:
            yield pending[:whole]
            pending = pending[whole:]


def _samples(form: bytes, data: bytes) -> Floats:
    """Float32[frames, channels] of bytes in a WAV file's encoding."""
    try:
        with soundfile.SoundFile(io.BytesIO(wav_header(form, len(data)) + data)) as sound:
            if sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW", "IMA", "MS_")):
                return sound.read(sound.frames, "float32", always_2d=True)
    except soundfile.LibsndfileError:
        pass
    raise InputError(f"{_PLACE} holds compressed or damaged WAV; send it as PCM")


def _mixer(channels: int) -> Callable[[Floats], Floats]:
    """The mean of the channels, with any that opposes the loudest so far turned over."""
    products = np.zeros((channels, channels))

    def mix(block: Floats) -> Floats:
        products[:] += block.T @ block
        signs = np.where(normalised(products)[products.diagonal().argmax()] < -0.5, -1, 1)
        return block @ (signs * signs[0] / channels).astype(np.float32)

    return mix
