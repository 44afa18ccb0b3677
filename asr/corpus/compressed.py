"""Decoding compressed audio and the sound of videos with FFmpeg, onto the file's clock."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import av
import numpy as np
import soxr

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds
from asr.corpus.clock import BARE_FORMATS, GAP, decoded
from asr.corpus.links import bearable_loss, links_of
from asr.corpus.samples import BLOCK_SAMPLES, check_format, unit_scale
from asr.corpus.scan import Link
from asr.corpus.seeking import packets_from
from asr.corpus.source import Binary, ByteSource

log = logging.getLogger(__name__)

_RUN_UP: Seconds = 0.5  # a packet leans on those before it
_NOTICED: Seconds = 0.1  # less is lost where a stream was cut or joined


class _Stretch(NamedTuple):
    time: Seconds | None  # None if it follows on from the last
    rate: int
    samples: Floats  # [frames, channels]


class CompressedSound:
    """A `Sound` that FFmpeg reads. Pauses in the file's clock, and bad packets, become silence.

    If the rate or the channels change on the way, all of it has the highest.
    """

    def __init__(self, source: ByteSource) -> None:
        self._source, self._links = source, links_of(source)
        self.rate = max(link.rate for link in self._links)
        self.channels = max(link.channels for link in self._links)
        self.frames = sum(round(link.seconds * self.rate) for link in self._links)
        self.centre = max(self._links, key=lambda link: link.channels).centre
        check_format(self.rate, self.channels, source.place)
        self._undecoded: Seconds = 0.0
        self._lost = sum(link.lost for link in self._links)
        if self._lost > bearable_loss(seconds := self.frames / self.rate):
            counted = self._links[0].form in BARE_FORMATS  # so its clock leaves out what is lost
            stated = seconds + counted * self._lost
            raise source.damage("damaged", stated - self._lost, stated)

    def blocks(self, first: int, last: int) -> Iterator[Floats]:
        start = 0
        with self._source.open() as file:
            for link in self._links:
                end = start + round(link.seconds * self.rate)
                if max(first, start) < min(last, end):
                    span = max(first, start) - start, min(last, end) - start
                    frames = self._frames(file, link, span[0] / self.rate, span[1] / self.rate)
                    yield from self._placed(self._converted(_stretches(frames)), *span)
                start = end
        seconds = (last - first) / self.rate
        if self._undecoded > min(bearable_loss(seconds), max(seconds / 2, _NOTICED)):
            raise self._source.damage("damaged", seconds - self._undecoded, seconds)
        if (lost := max(self._undecoded, 0 if first else self._lost)) > _NOTICED:
            place = self._source.place
            log.warning("%s: %.2f s of %.2f s are damaged and left out", place, lost, seconds)

    def _frames(
        self, file: Binary, link: Link, start: Seconds, end: Seconds
    ) -> Iterator[tuple[Seconds | None, Any]]:
        """The decoded frames from a little before `start` to a little after `end`."""
        track: Any = None
        failed_at = None
        try:
            for time, packet in packets_from(file, link, start - _RUN_UP):
                if failed_at is not None:
                    self._undecoded += max(min(time, end) - max(failed_at, start), 0)
                if time > end + _RUN_UP / 2 or (packet is None and track is None):
                    return
                track, failed_at = track if packet is None else packet.stream, None
                try:
                    yield from decoded(track, packet, time)
                except av.FFmpegError:
                    # FFmpeg also rejects the packets by which AMR marks a pause.
                    failed_at = None if track.codec_context.name.startswith("amr") else time
        except av.FFmpegError as error:
            raise InputError(
                f"cannot be read as audio: {error.strerror}", self._source.place
            ) from None

    def _converted(self, stretches: Iterable[_Stretch]) -> Iterator[tuple[int | None, Floats]]:
        """Yield (first frame or None, samples) with this sound's rate and channels."""
        stream, nothing = None, np.zeros((0, self.channels), np.float32)
        for time, rate, samples in stretches:
            if time is not None:
                if stream:
                    yield None, stream.resample_chunk(nothing, last=True)
                check_format(rate, 1, self._source.place)
                stream = (
                    soxr.ResampleStream(rate, self.rate, self.channels)
                    if rate != self.rate
                    else None
                )
            if samples.shape[1] != self.channels:
                samples = samples.mean(axis=1, keepdims=True).repeat(self.channels, axis=1)
            samples = stream.resample_chunk(np.ascontiguousarray(samples)) if stream else samples
            yield None if time is None else round(time * self.rate), samples
        if stream:
            yield None, stream.resample_chunk(nothing, last=True)

    def _placed(
        self, parts: Iterable[tuple[int | None, Floats]], first: int, last: int
    ) -> Iterator[Floats]:
        """Exactly these frames: gaps are filled with silence, and overlaps are dropped."""
        position, step = 0, BLOCK_SAMPLES // self.channels
        for start, samples in chain(parts, [(last, np.zeros((0, self.channels), np.float32))]):
            position = position if start is None else start
            while first < min(position, last):
                silence = np.zeros(
                    (min(position - first, last - first, step), self.channels), np.float32
                )
                first += len(silence)
                yield silence
            if len(kept := samples[max(first - position, 0) : max(last - position, 0)]):
                first += len(kept)
                yield kept
            position += len(samples)


def _stretches(frames: Iterable[tuple[Seconds | None, Any]]) -> Iterator[_Stretch]:
    """Join frames for as long as they follow on and keep their format."""
    fifo, kind = av.AudioFifo(), None
    start: Seconds | None = None
    due = 0.0
    for time, frame in frames:
        time, rate = due if time is None else time, frame.sample_rate
        if (this := (rate, frame.format.name, frame.layout.name)) != kind or abs(time - due) > GAP:
            yield from _drained(fifo, start)
            fifo, kind, start, due = av.AudioFifo(), this, time, time
        elif fifo.samples > BLOCK_SAMPLES // 4:
            yield from _drained(fifo, start)
            start = None
        frame.pts = None  # else the queue insists on exact stamps
        fifo.write(frame)
        due += frame.samples / rate
    yield from _drained(fifo, start)


def _drained(fifo: av.AudioFifo, start: Seconds | None) -> Iterator[_Stretch]:
    if fifo.samples and (frame := fifo.read()):
        array = frame.to_ndarray()
        array = array.T if frame.format.is_planar else array.reshape(frame.samples, -1)
        yield _Stretch(start, frame.sample_rate, unit_scale(array))
