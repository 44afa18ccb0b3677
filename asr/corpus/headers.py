"""Checking the length that a file's header states against the bytes that are there.

libsndfile trusts a length that is too short, and says nothing of one that is too long.
"""

import re
import struct
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from asr.corpus.source import Binary, Splice, read_at, size_of

WAV = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
_ASF, _ASF_FACTS = b"\x30\x26\xb2\x75", b"\xa1\xdc\xab\x8c"  # how their GUIDs start
_SLACK = 64  # bytes; some writers count the header in the data's length
_MOST_CHUNKS = 1000
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAG = re.compile(rb"LIST|[iI][dD]3[ \x02-\x04]|APETAGEX")


class Extent(NamedTuple):
    """What a header says of the samples."""

    share: float = 1.0  # of the stated length that the file holds
    repair: Splice | None = None  # the file with a true header, if its own is wrong


class Chunk(NamedTuple):
    name: bytes
    start: int  # of the content
    size: int


def is_placeholder(size: int) -> bool:
    """Whether it is a length that programs write to a pipe, where they cannot know the true one."""
    return size == 0 or 0x7F00_0000 <= size <= 0x8000_0000 or 0xFFFF_0000 <= size < 2**32


def is_chunk(head: bytes, room: int) -> bool:
    """Whether these bytes start a tag, or a chunk of a WAV file that fits in `room` bytes."""
    fits = len(head) >= 8 and _number(head[4:8], "little") <= room
    return bool((fits and _CHUNK_NAME.match(head)) or _TAG.match(head))


def extent_of(file: Binary) -> Extent:
    """Raises a ValueError for WAV files that were joined but differ in format."""
    head, end = read_at(file, 0, 1024), size_of(file)
    if WAV.match(head):
        return _wav_extent(file, end)
    start, size = _stated_data(file, head)
    if is_placeholder(size) or start + size <= end + _SLACK:
        return Extent()
    return Extent(max(end - start, 0) / size)


def wav_layout(file: Binary, position: int = 0) -> tuple[bytes, Chunk] | None:
    """The content of the format chunk, and the data chunk, of a WAV file at `position`."""
    form, wide_size = b"", None
    for chunk in _chunks(file, position + 12, "<4sI"):
        if chunk.name == b"fmt ":
            form = read_at(file, chunk.start, min(chunk.size, 1024))
        elif chunk.name == b"ds64":
            wide_size = _number(read_at(file, chunk.start + 8, 8), "little")
        elif chunk.name == b"data" and len(form) >= 16:
            return form, chunk if wide_size is None else chunk._replace(size=wide_size)
    return None


def wav_header(form: bytes, size: int) -> bytes:
    """All that comes before `size` bytes of samples. Past 4 GiB that takes RF64."""
    chunks = struct.pack("<4sI", b"fmt ", len(form)) + form + bytes(len(form) % 2) + b"data"
    if (total := len(chunks) + size + 8) < 2**32:
        return struct.pack("<4sI4s", b"RIFF", total, b"WAVE") + chunks + struct.pack("<I", size)
    frames = size // max(_number(form[12:14], "little"), 1)
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, total + 36, size, frames, 0)
    return b"RF64\xff\xff\xff\xffWAVE" + sizes + chunks + b"\xff\xff\xff\xff"


def is_plain_wav(file: Binary) -> bool:
    """Whether it is mono 16-bit PCM with true lengths and no padding, which any program reads."""
    if read_at(file, 0, 4) != b"RIFF" or not (layout := wav_layout(file)):
        return False
    form, data = layout
    chunks = list(takewhile(lambda chunk: chunk.start <= data.start, _chunks(file, 12, "<4sI")))
    return (
        struct.unpack_from("<HH10xH", form) == (1, 1, 16)
        and _number(form[8:12], "little") == 2 * _number(form[4:8], "little")
        and chunks[0].name == b"fmt "
        and not any(chunk.size % 2 for chunk in chunks)
        and extent_of(file) == Extent()
    )


def _wav_extent(file: Binary, end: int) -> Extent:
    if not (layout := wav_layout(file)):
        return Extent()
    form, first = layout
    parts: list[range] = []
    while layout and len(parts) < _MOST_CHUNKS:
        if layout[0] != form:
            raise ValueError("it is WAV files of different formats, joined end to end")
        _, start, size = layout[1]
        if start + size > end + _SLACK and not is_placeholder(size):
            return Extent((end - start) / size)
        is_whole = _ends_samples(file, start + size, end) or (
            size % 2 and _ends_samples(file, start + size + 1, end)
        )
        parts.append(range(start, min(start + size, end) if is_whole else end))
        joined = _joined_wav(file, parts[-1].stop + size % 2)
        layout = None if joined is None else wav_layout(file, joined)
    if parts == [range(first.start, first.start + first.size)]:
        return Extent()
    return Extent(repair=[wav_header(form, sum(map(len, parts))), *parts])


def _ends_samples(file: Binary, position: int, end: int) -> bool:
    """Whether the file's end, a chunk or a tag is here. After a crash, more samples are."""
    if end - position <= _SLACK:
        return True
    head = read_at(file, position, 8)
    return is_chunk(head, end - position) or (head[:3], end - position) == (b"TAG", 128)


def _joined_wav(file: Binary, position: int) -> int | None:
    """Where another WAV file starts among the chunks that follow the samples."""
    for chunk in _chunks(file, position, "<4sI"):
        if WAV.match(read_at(file, chunk.start - 8, 12)):
            return chunk.start - 8
    return None


def _stated_data(file: Binary, head: bytes) -> tuple[int, int]:
    """Where the samples start, and their bytes, in the formats other than WAV; else zeros."""
    if head.startswith(b".snd"):
        return _number(head[4:8]), _number(head[8:12])
    if head.startswith(b"riff"):  # Wave64, whose length takes in its short header
        size = _number(head[16:24], "little")
        return 0, size if size < 2**62 else 0
    if head[8:12] == b"AVI ":
        return 8, _number(head[4:8], "little")
    if head.startswith(_ASF) and (at := head.find(_ASF_FACTS)) > 0:
        return 0, _number(head[at + 40 : at + 48], "little")
    if head.startswith(b"NIST_1A"):
        facts = dict(re.findall(rb"(\w+) -(?:i|s\d+) (\d+)", head))
        count, width = int(facts.get(b"sample_count", 0)), int(facts.get(b"sample_n_bytes", 2))
        return 1024, count * width * int(facts.get(b"channel_count", 1))
    layouts = {b"FORM": (12, ">4sI"), b"RIFX": (12, ">4sI"), b"caff": (8, ">4sq")}
    for name, start, size in _chunks(file, *layouts[head[:4]]) if head[:4] in layouts else ():
        if name in (b"SSND", b"data"):
            return start, max(size, 0)
    return 0, 0


def _chunks(file: Binary, position: int, layout: str) -> Iterator[Chunk]:
    width = struct.calcsize(layout)
    for _ in range(_MOST_CHUNKS):
        if not 0 <= position < 2**62 or len(head := read_at(file, position, width)) < width:
            return
        name, size = struct.unpack(layout, head)
        yield Chunk(name, position + width, size)
        position += width + size
        if size % 2 and read_at(file, min(max(position, 0), 2**40), 1) == b"\0":
            position += 1  # the padding that some writers leave out


def _number(data: bytes, order: Literal["big", "little"] = "big") -> int:
    return int.from_bytes(data, order)
