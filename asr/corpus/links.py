"""What a compressed file holds: its audio track, rate, channels and true length. It is cached."""

import logging
from functools import lru_cache
from typing import Any

import av
from av.container import InputContainer

from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.corpus.containers import open_container, without_tags
from asr.corpus.headers import extent_of
from asr.corpus.media import MPEG_AUDIO, has_signature
from asr.corpus.ogg import ogg_layout
from asr.corpus.scan import Link, LinkScan
from asr.corpus.source import Binary, ByteSource, Splice, Spliced, read_at, size_of

log = logging.getLogger(__name__)

_SHORTFALL: Seconds = 0.5  # by which a header may overstate the length
_LONGEST: Seconds = 1000 * 3600.0
_OPUS_RATES = 8000, 12000, 16000, 24000, 48000


@lru_cache(maxsize=256)
def links_of(source: ByteSource) -> list[Link]:
    """Raises an InputError if the file is not audio, has none, or is truncated."""
    with source.open() as file:
        head, has_holes, is_cut = read_at(file, 0, 1024), False, False
        splices: list[Splice]
        if head.startswith(b"OggS"):
            ranges, has_holes, is_cut, _ = ogg_layout(source)
            splices = [[each] for each in ranges]
        elif MPEG_AUDIO.match(head) or (
            source.suffix in (".mp3", ".aac") and not has_signature(head)
        ):
            splices = [without_tags(file)]
        else:
            splices = [extent_of(file).repair or [range(size_of(file))]]
        try:
            links = [_scan(source, file, splice, has_holes) for splice in splices]
        except av.FFmpegError:
            raise InputError(f"cannot be read as audio: {_cause(head)}", source.place) from None
    if (seconds := sum(link.seconds for link in links)) > _LONGEST:
        raise InputError(f"the audio is damaged: its clock runs to {seconds:.0f} s", source.place)
    if is_cut:
        log.warning("%s: the file ends abruptly, after %.2f s", source.place, seconds)
    return links


def bearable_loss(seconds: Seconds) -> Seconds:
    """How much of this much audio may be lost with only a warning."""
    return 0.25 + 0.01 * seconds


def _cause(head: bytes) -> str:
    if head[4:8] == b"ftyp":
        return "its index is missing or broken, as when recording or copying stopped early"
    return "its header is damaged" if has_signature(head) else "the format is not recognised"


def _scan(source: ByteSource, file: Binary, splice: Splice, has_holes: bool) -> Link:
    with open_container(file, splice, source.suffix) as container:
        track, form = _choose_track(source, container), container.format.name.split(",")[0]
        names = [channel.name for channel in track.codec_context.layout.channels]
        centre = names.index("FC") if "FC" in names and "LFE" in names else None
        link = Link(splice, form, track.index, _rate(track), len(names), centre)
        scan = LinkScan(link, container, has_holes or form == "flac")
        scan.run()
        if (missing := scan.missing(Spliced(file, splice))) > _SHORTFALL:
            error = source.damage("truncated", link.seconds, link.seconds + missing)
            if missing > bearable_loss(link.seconds):
                raise error
            log.warning("%s", error)
        return link


def _choose_track(source: ByteSource, container: InputContainer) -> Any:
    """The track that a player would choose, of those that can be decoded."""
    if not (tracks := list(container.streams.audio)):
        raise InputError("has no audio track", source.place)
    if not (
        usable := [each for each in tracks if each.codec_context and each.codec_context.sample_rate]
    ):
        raise InputError("cannot be read as audio: its codec is not recognised", source.place)
    track = max(usable, key=lambda each: bool(each.disposition & av.stream.Disposition.default))
    if len(usable) > 1:
        message = "%s: of %d audio tracks, only track %d is read"
        log.warning(message, source.place, len(tracks), tracks.index(track) + 1)
    return track


def _rate(track: Any) -> int:
    """Opus is decoded at 48 kHz, but its header tells the rate, and so the bandwidth, it had."""
    header = track.codec_context.extradata or b""
    if header.startswith(b"OpusHead") and (original := int.from_bytes(header[12:16], "little")):
        return next((rate for rate in _OPUS_RATES if rate >= original), _OPUS_RATES[-1])
    return track.codec_context.sample_rate
