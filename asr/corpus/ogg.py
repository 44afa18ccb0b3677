"""The pages of an Ogg file: where the links of a chain start, and whether any page is lost."""

import struct
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from asr.corpus.source import Binary, ByteSource, read_at, size_of

_HEADER = struct.Struct("<5sBqIIIB")
_FIRST, _LAST = 2, 4  # flags on a stream's pages
_LONGEST_PAGE = 27 + 255 + 255 * 255
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class OggLayout(NamedTuple):
    links: list[range]  # the bytes of each file that was joined into this one
    has_holes: bool  # pages are missing or fail their checksum
    is_cut: bool  # it ends within a page
    is_plain: bool  # one finished Opus or Vorbis stream without holes or pauses


class _Page(NamedTuple):
    place: range
    flags: int
    granule: int  # samples up to the end of its last packet
    stream: int
    number: int
    packets: int  # that end on it


@lru_cache(maxsize=1024)
def ogg_layout(source: ByteSource) -> OggLayout:
    with source.open() as file:
        pages, end = list(_pages(file)), size_of(file)
        is_opus, is_vorbis = map(read_at(file, 28, 8).startswith, (b"OpusHead", b"\1vorbis"))
    if not pages:
        return OggLayout([range(end)], False, True, False)
    starts, has_holes, numbers = [0], False, {pages[0].stream: pages[0].number}
    for before, page in pairwise(pages):
        if page.flags & _FIRST and not before.flags & _FIRST:
            starts.append(page.place.start)
        elif not page.flags & _FIRST:
            has_holes |= page.number != numbers.get(page.stream, 0) + 1
        numbers[page.stream] = page.number
    is_finished = bool(pages[-1].flags & _LAST)
    is_single = is_finished and not has_holes and len(starts) == len(numbers) == 1
    is_plain = is_single and (is_vorbis or (is_opus and _is_steady(pages)))
    links = [range(*ends) for ends in pairwise([*starts, pages[-1].place.stop])]
    return OggLayout(links, has_holes, not is_finished and links[-1].stop < end, is_plain)


def _is_steady(pages: list[_Page]) -> bool:
    """Whether all packets last equally long. Calls send none in pauses, and let the clock run."""
    timed = [(0, 0), *((page.granule, page.packets) for page in pages if page.granule > 0)]
    *steps, last = [(b - a) / max(packets, 1) for (a, _), (b, packets) in pairwise(timed)] or [0]
    return not steps or (len(set(steps)) == 1 and last <= steps[0])


def _pages(file: Binary) -> Iterator[_Page]:
    """The pages that are whole and pass their checksum."""
    position = 0
    while len(head := read_at(file, position, _HEADER.size + 255)) >= _HEADER.size:
        magic, flags, granule, stream, number, checksum, count = _HEADER.unpack_from(head)
        lengths = head[_HEADER.size : _HEADER.size + count]
        size = _HEADER.size + count + sum(lengths)
        if magic == b"OggS\0" and _checksum(read_at(file, position, size)) == checksum:
            packets = count - lengths.count(255)
            yield _Page(range(position, position + size), flags, granule, stream, number, packets)
            position += size
        else:
            found = read_at(file, position, _LONGEST_PAGE).find(b"OggS", 1)
            position += found if found > 0 else _LONGEST_PAGE - 3


def _checksum(page: bytes) -> int:
    """Ogg's CRC is zlib's with the bits in the other order, and without its two inversions."""
    mirrored = (page[:22] + bytes(4) + page[26:]).translate(_MIRRORED)
    crc = zlib.crc32(mirrored, 0xFFFF_FFFF) ^ 0xFFFF_FFFF
    return int.from_bytes(crc.to_bytes(4, "little").translate(_MIRRORED), "big")
