"""Opening a recording with the library that reads it rightly.

libsndfile reads PCM, FLAC and plain Ogg files: it starts sooner, and it decodes Opus straight to
the recording's own rate. FFmpeg reads the rest.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import soundfile

from asr.base.errors import InputError
from asr.base.types import Floats
from asr.corpus.headers import extent_of
from asr.corpus.media import HEADERLESS_SUFFIXES, MPEG_AUDIO, has_signature
from asr.corpus.ogg import ogg_layout
from asr.corpus.samples import BLOCK_SAMPLES, check_format
from asr.corpus.source import Binary, ByteSource, Splice, Spliced, read_at, search, size_of
from asr.corpus.utterance import Recording

_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_UNKNOWN_LENGTH = 2**62  # libsndfile reports at least this for a stream with no length


class Sound(Protocol):
    """An open recording. A frame is one sample of each channel."""

    rate: int
    channels: int
    frames: int
    centre: int | None  # the channel with the dialogue, in surround sound

    def blocks(self, first: int, last: int) -> Iterator[Floats]:
        """Yield these frames, all of them, as float32[frames, channels]; or raise an InputError."""


class ForwardFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Else soundfile seeks after each read, which fails in FLAC without a length.
        return False


@contextmanager
def open_sound(recording: Recording) -> Iterator[Sound]:
    """For one call of `blocks`. Any failure to read becomes an InputError with the reason."""
    source = ByteSource.of(recording)
    with source.open() as file, ExitStack() as stack:
        head = read_at(file, 0, 1024)
        _refuse_unreadable(source, head)
        sound = _open_pcm(source, file, stack) if _suits_libsndfile(source, head) else None
        yield sound or _open_compressed(source)


def _refuse_unreadable(source: ByteSource, head: bytes) -> None:
    if not head:
        raise InputError("the file is empty", source.place)
    if source.suffix in HEADERLESS_SUFFIXES and not has_signature(head):
        raise InputError("raw audio does not state its format; convert it to WAV", source.place)
    if head.startswith(b"NIST_1A") and b"embedded-shorten" in head:
        raise InputError("is compressed with shorten; convert it with sph2pipe", source.place)


def _suits_libsndfile(source: ByteSource, head: bytes) -> bool:
    if head.startswith(b"OggS"):
        return ogg_layout(source).is_plain
    # Its MP3 decoder stops early in some valid files, and prints errors for others.
    return not MPEG_AUDIO.match(head) and (source.suffix != ".mp3" or has_signature(head))


def _open_compressed(source: ByteSource) -> Sound:
    from asr.corpus.compressed import CompressedSound  # PyAV is slow to import

    return CompressedSound(source)


def _open_pcm(source: ByteSource, file: Binary, stack: ExitStack) -> Sound | None:
    """None if FFmpeg has to read it after all."""
    try:
        share, repair = extent_of(file)
    except ValueError as error:
        raise InputError(f"cannot be read as audio: {error}", source.place) from None
    sound: Sound | None = None
    with suppress(soundfile.LibsndfileError):
        opened = stack.enter_context(ForwardFile(_content(source, file, repair)))
        check_format(opened.samplerate, opened.channels, source.place)
        # It can seek neither in GSM nor in a stream without a length.
        is_gsm = (opened.format, opened.subtype) == ("WAV", "GSM610")
        if not (is_gsm or opened.subtype.startswith("MPEG") or opened.frames >= _UNKNOWN_LENGTH):
            sound = PcmSound(source, opened)
    if share < 1 and isinstance(source.place, Path):  # a command cannot know the length
        sound = sound or _open_compressed(source)
        seconds = sound.frames / sound.rate
        raise source.damage("truncated", seconds, seconds / share if share else None)
    return sound


def _content(source: ByteSource, file: Binary, repair: Splice | None) -> str | bytes | Binary:
    """By name is quicker, but soundfile takes the suffix `.raw` for a format."""
    if (
        repair
        or isinstance(source.place, str)
        or source.offset is not None
        or source.suffix == ".raw"
    ):
        return Spliced(file, repair or [range(size_of(file))])
    name = source.place.absolute()  # "-" would be the standard input
    return str(name) if os.name == "nt" else os.fsencode(name)


class PcmSound:
    """A `Sound` that libsndfile reads."""

    def __init__(self, source: ByteSource, file: soundfile.SoundFile) -> None:
        self._source, self._file = source, file
        self.rate, self.channels, self.frames = file.samplerate, file.channels, file.frames
        self.centre: int | None = None

    def blocks(self, first: int, last: int) -> Iterator[Floats]:
        if self._file.format == "FLAC" and (first, last) == (0, self.frames):
            self._refuse_joined()
        position = 0
        with suppress(soundfile.LibsndfileError):
            if first and soundfile.SoundFile.seekable(self._file):
                position = self._file.seek(first)
            while position < last:
                wanted = (last if position >= first else first) - position
                block = self._file.read(
                    min(wanted, BLOCK_SAMPLES // self.channels), "float32", True
                )
                if not len(block):
                    break
                if position >= first:
                    yield block
                position += len(block)
        if position < last:
            yield from self._rest(max(position, first), last)

    def _refuse_joined(self) -> None:
        """Both libraries would stop after the first part without a word."""
        with self._source.open() as file:
            if len(list(search(file, _FLAC_START))) > 1:
                raise InputError(
                    "is FLAC files joined end to end; join them with an audio editor",
                    self._source.place,
                )

    def _rest(self, first: int, last: int) -> Iterator[Floats]:
        """FFmpeg reads on past a bad packet, or can tell how much is lost."""
        other = _open_compressed(self._source)
        same = (other.rate, other.channels) == (self.rate, self.channels)
        if not same or other.frames < last:
            raise self._source.damage(
                "truncated", other.frames / other.rate, self.frames / self.rate
            )
        return other.blocks(first, last)
