"""One pass over a compressed file's packets, which gives its true length and places to seek to.

Nearly nothing is decoded. Afterwards a segment costs only its own audio.
"""

import re
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import av
from av.container import InputContainer

from asr.base.types import Seconds
from asr.corpus.clock import BARE_FORMATS, GAP, Clock, decoded
from asr.corpus.containers import packets
from asr.corpus.source import Binary, Splice, read_at

_MARK_STEP: Seconds = 0.5
_CODEC_DELAY: Seconds = 0.1  # FFmpeg may misjudge the start of a file by up to this
_TAIL = 8  # packets decoded to find where the padding starts
_STEADY_FRAMES = 10  # fewer frames of a kind may be noise that looks like a header
_BLOCK_HEADERS = 400  # bytes; more than these between Matroska's packets were unreadable
_ONE_LENGTH = "matroska", "flv"  # these state only the length of their longest stream
_MP3_FRAME_COUNT = re.compile(
    rb"(?:(?:Xing|Info)\0\0\0[\1\3\5\7\t\x0b\r\x0f]|VBRI.{10})(....)", re.S
)


@dataclass
class Link:
    """A run of packets with one header. Only a chained Ogg file has several."""

    splice: Splice
    form: str  # FFmpeg's name for the container
    track: int
    rate: int
    channels: int
    centre: int | None
    first_time: Seconds = 0.0  # of the first packet; below 0 if the encoder's delay is skipped
    first_byte: int = 0
    seconds: Seconds = 0.0
    lost: Seconds = 0.0  # in stretches that hold no packets
    has_jumped: bool = False
    # A packet about every half second: its time, its stamp and its place among the bytes.
    times: array = field(default_factory=lambda: array("d"))
    stamps: array = field(default_factory=lambda: array("q"))
    places: array = field(default_factory=lambda: array("q"))


class LinkScan:
    """Fills in a link's length, marks and losses. `has_holes` makes every pause a loss."""

    def __init__(self, link: Link, container: InputContainer, has_holes: bool) -> None:
        self._link, self._container, self._has_holes = link, container, has_holes
        self._track: Any = container.streams[link.track]
        self._is_bare = link.form in BARE_FORMATS
        self._unread = 0  # bytes that the demuxer passed over
        self._audio_bytes = 0
        self._last_stamp: Seconds = 0.0  # in any stream

    def run(self) -> None:
        link, found = self._link, self._audio_packets()
        if (first := next(found, None)) is None:
            return
        origin = (self._container.start_time or 0) / av.time_base
        origin = origin if self._is_bare or origin > _CODEC_DELAY else 0.0
        link.first_time = float((first.pts or 0) * self._track.time_base) - origin
        link.first_byte = first.pos or 0
        clock = Clock(link.form, self._track, link.first_time, first.pts)
        tail = deque(self._marked(clock, chain([first], found)), _TAIL)
        link.seconds = max(_true_end(self._track, tail) or clock.time, 0.0)
        link.has_jumped = clock.has_jumped
        if self._is_bare:
            bytes_a_second = max(self._audio_bytes - clock.junk, 1) / max(clock.time, GAP)
            link.lost = (self._unread + clock.junk) / bytes_a_second
        if kinds := [kind for kind, count in clock.kinds.items() if count >= _STEADY_FRAMES]:
            link.rate = max(kind.rate for kind in kinds)
            link.channels = max(kind.channels for kind in kinds)

    def missing(self, view: Binary) -> Seconds:
        """How much longer the header says that the link is, where that is more than a guess."""
        link, track = self._link, self._track
        if link.form in _ONE_LENGTH and track.duration is None:
            return (self._container.duration or 0) / av.time_base - self._last_stamp
        if link.form in ("mov", "flac", "wv"):
            stated = float((track.duration or 0) * track.time_base)
            return stated + max(link.first_time, 0) - link.seconds
        before = min(link.first_byte, 2000) if link.form == "mp3" else 0
        if tag := _MP3_FRAME_COUNT.search(read_at(view, link.first_byte - before, before)):
            frame = (
                1152 if track.codec_context.sample_rate >= 32000 else 576
            ) / track.codec_context.sample_rate
            return int.from_bytes(tag[1]) * frame - link.seconds
        return 0.0

    def _audio_packets(self) -> Iterator[Any]:
        follows_all = self._link.form in _ONE_LENGTH
        leeway = 0 if self._is_bare else _BLOCK_HEADERS if self._link.form == "matroska" else None
        next_byte = 0
        for packet in packets(self._container, None if follows_all else self._track):
            if leeway is not None and (place := packet.pos) is not None:
                if next_byte and place - next_byte > leeway:
                    self._unread += place - next_byte
                next_byte = max(place, next_byte) + packet.size
            if follows_all and packet.pts is not None:
                end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                self._last_stamp = max(self._last_stamp, end)
            if packet.stream_index == self._link.track:
                self._audio_bytes += packet.size
                yield packet

    def _marked(self, clock: Clock, found: Iterable[Any]) -> Iterator[tuple[Seconds, Any]]:
        link, due, unread = self._link, 0.0, 0
        for packet in found:
            expected, time = clock.time, clock.place(packet)
            if time > expected + GAP and (self._has_holes or self._unread > unread):
                link.lost += time - expected
            unread = self._unread
            stamp = 0 if self._is_bare else packet.pts
            if time >= due and None not in (packet.pos, stamp) and not packet.is_discard:
                link.times.append(time)
                link.stamps.append(stamp)
                link.places.append(packet.pos)
                due = time + _MARK_STEP
            yield time, packet


def _true_end(track: Any, tail: Iterable[tuple[Seconds, Any]]) -> Seconds | None:
    """Only the decoder knows how much of the last packets is padding."""
    end = None
    for time, packet in [*tail, (0.0, None)]:
        with suppress(av.FFmpegError):
            for start, frame in decoded(track, packet, time):
                if (end := end if start is None else start) is not None:
                    end += frame.samples / frame.sample_rate
    return end
