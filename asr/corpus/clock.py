"""The time of each audio packet on its file's clock."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import av

from asr.base.types import Seconds

BARE_FORMATS = ("mp3", "aac", "amr", "ac3", "eac3", "gsm")  # packets end to end, with no times

GAP: Seconds = 0.04  # smaller differences between stamps and samples are jitter

_BACKWARD_JUMP: Seconds = 0.5
_FORWARD_JUMP: Seconds = 3600.0
_BROADCAST_JUMP: Seconds = 10.0  # MPEG streams may reset their clock at any point
# The bits of an MP3 or AAC frame's header that give its rate and channels, and its sync word.
_HEADER_BITS = {"mp3": (0xFFFE_0C00, 0xFFE0_0000), "aac": (0xFFF6_3DC0, 0xFFF0_0000)}
_MP3_MONO = 0xC0


class FrameKind(NamedTuple):
    rate: int
    channels: int
    seconds: Seconds


class Clock:
    """Times packets by their stamps, or by adding up their lengths where they have none.

    A pause between stamps is kept. A jump, where files were joined or a counter wrapped, is not.
    """

    def __init__(self, form: str, track: Any, time: Seconds, stamp: int | None) -> None:
        """The packet with this `stamp` is at `time`. With None, the first packet is."""
        self.time = time  # where the next packet is due
        self.has_jumped = False
        self.junk = self._unconfirmed = 0  # bytes between frames that are no frames
        self.kinds: Counter[FrameKind] = Counter()  # of the frames so far, in MP3 and AAC
        self._form, self._codec, self._unit = form, track.codec_context.name, float(track.time_base)
        self._shift = None if stamp is None else time - stamp * self._unit
        self._longest_pause = _BROADCAST_JUMP if form.startswith("mpeg") else _FORWARD_JUMP
        self._seen: dict[int, FrameKind] = {}
        self._length: Seconds = 0.0

    def place(self, packet: Any) -> Seconds:
        """When the next packet starts."""
        start, stamp = self.time, packet.pts
        if self._form in _HEADER_BITS:
            if kind := self._kind_of(packet):
                self.kinds[kind] += 1
                self._length = kind.seconds
                self.junk, self._unconfirmed = self.junk + self._unconfirmed, 0
            elif self.kinds:
                self._unconfirmed += packet.size  # it may be the file's trailing padding
        elif packet.is_discard and self._shift is not None and stamp is not None:
            return (
                stamp * self._unit + self._shift
            )  # an edit list cuts it; it only primes a decoder
        else:
            self._length = (packet.duration or 0) * self._unit or self._length
            if stamp is not None and self._form not in BARE_FORMATS:
                start = self._by_stamp(stamp * self._unit)
        self.time = start + self._length
        return start

    def timed(self, packets: Iterable[Any]) -> Iterator[tuple[Seconds, Any]]:
        return ((self.place(packet), packet) for packet in packets)

    def _kind_of(self, packet: Any) -> FrameKind | None:
        """What an MP3 or AAC frame holds. FFmpeg's own lengths miss a change of rate."""
        header = int.from_bytes(memoryview(packet)[:4])
        bits, sync = _HEADER_BITS[self._form]
        if header & sync != sync:
            return None
        key = header & bits | (self._form == "mp3" and header & _MP3_MONO == _MP3_MONO)
        if key not in self._seen:
            decoder: Any = av.CodecContext.create(self._codec, "r")
            with suppress(av.FFmpegError):
                for frame in decoder.decode(av.Packet(bytes(packet))):
                    rate = frame.sample_rate
                    self._seen[key] = FrameKind(
                        rate, frame.layout.nb_channels, frame.samples / rate
                    )
        return self._seen.get(key)

    def _by_stamp(self, stamp: Seconds) -> Seconds:
        if self._shift is None:
            self._shift = self.time - stamp
        elif not -_BACKWARD_JUMP < stamp + self._shift - self.time < self._longest_pause:
            self._shift, self.has_jumped = self.time - stamp, True
        return stamp + self._shift


def decoded(track: Any, packet: Any, time: Seconds) -> Iterator[tuple[Seconds | None, Any]]:
    """A packet's frames. The first comes with its time, less any samples that the file skips."""
    for number, frame in enumerate(track.codec_context.decode(packet)):
        if number or packet is None or (frame.pts is None and packet.pts is not None):
            yield None, frame
        else:
            lag = 0 if packet.pts is None else (frame.pts - packet.pts) * float(track.time_base)
            yield time + lag if abs(lag) < _BACKWARD_JUMP else None, frame
