"""Reaching a time in a compressed file without reading what comes before it."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any

import av

from asr.base.types import Seconds
from asr.corpus.clock import BARE_FORMATS, Clock
from asr.corpus.containers import open_container, packets
from asr.corpus.scan import Link
from asr.corpus.source import Binary, Splice, Spliced, read_at, size_of

_CLUSTER = b"\x1f\x43\xb6\x75"  # starts a run of packets in Matroska
_CLUSTER_BYTES = 1 << 16, 1 << 23  # how far back to look for one


def packets_from(file: Binary, link: Link, start: Seconds) -> Iterator[tuple[Seconds, Any]]:
    """Yield (time, packet) from `start` or a little earlier, and then (the end, None)."""
    view, mark = Spliced(file, link.splice), bisect_right(link.times, start) - 1
    if mark > 0 and (link.form == "matroska" or not link.has_jumped):
        timed = _from_mark(view, link, mark)
        with suppress(av.FFmpegError, StopIteration, IndexError):
            return chain([next(timed)], timed)
    return _from_start(view, link, link.times[mark] if mark > 0 else -float("inf"))


def _from_start(view: Binary, link: Link, start: Seconds) -> Iterator[tuple[Seconds, Any]]:
    with open_container(view, [range(size_of(view))], form=link.form) as container:
        track = container.streams[link.track]
        clock = Clock(link.form, track, link.first_time, None)
        yield from dropwhile(lambda each: each[0] < start, clock.timed(packets(container, track)))
        yield clock.time, None


def _from_mark(view: Binary, link: Link, mark: int) -> Iterator[tuple[Seconds, Any]]:
    """Yields nothing if the marked packet is not found."""
    time, stamp, splice = link.times[mark], link.stamps[mark], _cut_at(view, link, mark)
    with open_container(view, splice or [range(size_of(view))], form=link.form) as container:
        track = container.streams[link.track]
        if not splice:
            container.seek(link.stamps[mark - 1], stream=track)
        found = packets(container, track)
        if link.form not in BARE_FORMATS:
            first = next(found, None)
            if first is None or first.pts is None or first.pts > stamp:
                return
            found = dropwhile(lambda p: p.pts is None or p.pts < stamp, chain([first], found))
        clock = Clock(link.form, track, time, stamp)
        yield from clock.timed(found)
        yield clock.time, None


def _cut_at(view: Binary, link: Link, mark: int) -> Splice | None:
    """The file's header and its bytes from the mark on, if FFmpeg may have no index to seek by."""
    place, end = link.places[mark], size_of(view)
    if link.form in BARE_FORMATS:
        return [range(link.first_byte if link.form == "amr" else 0), range(place, end)]
    if link.form == "matroska":
        first = read_at(view, 0, min(link.first_byte, _CLUSTER_BYTES[-1])).find(_CLUSTER)
        for reach in (min(each, place) for each in _CLUSTER_BYTES):
            if first > 0 and (found := read_at(view, place - reach, reach).rfind(_CLUSTER)) >= 0:
                return [range(first), range(place - reach + found, end)]
    return None
