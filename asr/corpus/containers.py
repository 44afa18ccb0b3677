"""Handing a file's bytes to FFmpeg, and taking its audio packets. FFmpeg opens nothing itself."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
from av.container import InputContainer

from asr.corpus.source import Binary, Splice, Spliced, read_at, search, size_of

# Playlists and other formats that refer to further files are not among these.
_DEMUXERS = """aac ac3 aiff amr ape asf au avi caf dss dts eac3 flac flv gsm loas matroska mov mp3
    mpeg mpegts mxf ogg rm tta w64 wav wv""".split()  # noqa: SIM905
_OPTIONS = {"format_whitelist": ",".join(_DEMUXERS), "protocol_whitelist": "none"}
_MOST_ERRORS = 100  # in a row, before the rest of a file is given up

_ADTS = re.compile(rb"\xff[\xf0\xf1\xf8\xf9]")
_ID3 = re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0]([\0-\x7f]{4})[A-Z\0]{3}")
_APE = re.compile(rb"APETAGEX\xd0\x07\0\0(....).{7}[\xa0\xe0]", re.DOTALL)


@contextmanager
def open_container(
    file: Binary, splice: Splice, suffix: str = "", form: str | None = None
) -> Iterator[InputContainer]:
    """The suffix helps to tell the format, unless `form` names it."""
    view = Spliced(file, splice, "audio" + suffix * bool(re.fullmatch(r"\.[a-z\d]+", suffix)))
    # The parser of bare AAC would hide the bytes that are passed over, and so misplace the rest.
    options = _OPTIONS | ({"fflags": "+noparse"} if _ADTS.match(read_at(view, 0, 2)) else {})
    view.seek(0)
    with av.open(view, "r", form, container_options=options) as opened:
        yield opened


def packets(container: InputContainer, track: Any = None) -> Iterator[Any]:
    """The packets of one stream, or of all, reading on past any that is broken."""
    for stream in container.streams:
        if track is not None and stream.index != track.index:
            stream.discard = av.stream.Discard.all
    errors = 0
    while errors < _MOST_ERRORS:
        try:
            for packet in container.demux() if track is None else container.demux(track):
                if packet.size:
                    errors = 0
                    yield packet
            return
        except av.FFmpegError:
            errors += 1


def without_tags(file: Binary) -> list[range]:
    """MPEG audio less its tags. Joined files have them midway, where a picture passes for sound."""
    end, kept, position = size_of(file), [], 0
    for tag in [*sorted(_tags(file), key=lambda tag: tag.start), range(end, end)]:
        if tag.start >= position:
            has_old_tag = (
                tag.start - position >= 128 and read_at(file, tag.start - 128, 3) == b"TAG"
            )
            kept.append(range(position, tag.start - 128 * has_old_tag))
            position = tag.stop
    return kept


def _tags(file: Binary) -> Iterator[range]:
    for start, tag in search(file, _ID3):
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(tag[1])))
        yield range(start, start + 10 + size)
    for start, tag in search(file, _APE):
        yield range(start, start + 32 + int.from_bytes(tag[1], "little"))
