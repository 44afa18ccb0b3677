"""Opening a recording's source with libsndfile, which on its own hides truncation."""

import io
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import soundfile

from asr.base.errors import InputError
from asr.base.types import Floats
from asr.corpus.utterance import Recording

MIN_RATE, MAX_RATE = 2_000, 768_000
MAX_CHANNELS = 64
UNKNOWN_LENGTH = 2**62  # libsndfile reports at least this for a stream with no length

_BLOCK_SAMPLES = 1 << 20
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.M)
_SPHERE_COUNT = re.compile(r"sample_count -i (\d+)")
_MP3_FRAME_SIZE = re.compile(r"framesize\s*: (\d+)")
_UNFINISHED_WAV = (b"RIFF\0\0\0\0WAVE", b"RIFF\x24\0\0\0WAVE")  # the lengths were never filled in
_PIPE_LENGTHS = (range(0x7F00_0000, 0x8000_0001), range(0xFFFF_0000, 0x1_0000_0000))


class Sound(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Else soundfile seeks after each read, which clicks in MP3 and fails in piped FLAC.
        return False

    def stretches(self, first: int = 0, last: int | None = None) -> Iterator[Floats]:
        """Yield float32[frames, channels] in blocks, so that no header decides an allocation."""
        if first:
            # An MP3 frame borrows bits from those before it, so decoding needs a run-up.
            run_up = min(first, self.samplerate) if self.format == "MP3" else 0
            self.seek(first - run_up)
            self.read(run_up, "float32")
        position, last = first, self.frames if last is None else min(last, self.frames)
        while position < last:
            wanted = min(last - position, _BLOCK_SAMPLES // self.channels)
            block = self.read(wanted, "float32", always_2d=True)
            if not len(block):
                break
            position += len(block)
            yield block
        # The length of an MP3 file may be an estimate from its first frame.
        tolerance = 0.1 * self.frames if self.format == "MP3" else 0
        if position < last - tolerance and self.frames < UNKNOWN_LENGTH:
            raise EOFError


@contextmanager
def open_sound(recording: Recording) -> Iterator[Sound]:
    """Any failure to open or read the audio becomes an InputError with the reason."""
    source = recording.source
    try:
        with Sound(_content(recording)) as sound:
            if not MIN_RATE <= sound.samplerate <= MAX_RATE:
                raise InputError(f"has the unusable sample rate {sound.samplerate} Hz", source)
            if sound.channels > MAX_CHANNELS:
                raise InputError(f"has more than {MAX_CHANNELS} channels", source)
            if _is_truncated(sound, recording):
                raise EOFError
            if sound.format == "MP3" and isinstance(source, Path) and _hides_length(sound, source):
                message = "an MP3 file of varying bit rate needs a length tag; convert it to WAV"
                raise InputError(message, source)
            yield sound
    except EOFError:
        raise InputError("the audio is truncated", source) from None
    except soundfile.LibsndfileError as error:
        reason = error.error_string.removeprefix("Error : ").rstrip(".")
        raise InputError(f"cannot be read as audio: {reason}", source) from None


def _content(recording: Recording) -> bytes | str | io.BytesIO:
    source = recording.source
    if isinstance(source, str):
        return io.BytesIO(_run(source))
    try:
        with source.open("rb") as file:
            file.seek(recording.offset or 0)
            header = file.read(12)
            if not header:
                raise InputError("the file is empty", source)
            if recording.offset is not None:
                size = min(int.from_bytes(header[4:8], "little"), source.stat().st_size)
                return io.BytesIO(header + file.read(max(size - 4, 0)))
            if header in _UNFINISHED_WAV:
                rest = file.read().replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1)
                return io.BytesIO(b"RIFF\xff\xff\xff\xffWAVE" + rest)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {reason}", source) from None
    if header[4:8] == b"ftyp" or header.startswith(b"\x1a\x45\xdf\xa3"):
        raise InputError("MP4 and WebM are not read; convert it to FLAC or WAV with ffmpeg", source)
    if source.suffix.lower() == ".raw":
        raise InputError("raw audio does not state its sample rate; convert it to WAV", source)
    return str(source) if os.name == "nt" else os.fsencode(source)


@lru_cache(maxsize=4)  # the segments of a recording come one after another
def _run(command: str) -> bytes:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        stderr = " ".join(done.stderr.decode(errors="replace").split())[-500:]
        raise InputError(f"the command `{command}` failed with status {done.returncode}: {stderr}")
    return done.stdout


def _is_truncated(sound: Sound, recording: Recording) -> bool:
    if sound.format == "OGG":
        return sound.frames >= UNKNOWN_LENGTH or "lacks an end-of-stream" in sound.extra_info
    if not isinstance(recording.source, Path):
        return False  # a program that writes to a pipe cannot know the length
    if sound.format == "NIST":
        with recording.source.open("rb") as file:
            count = _SPHERE_COUNT.search(file.read(1024).decode("latin-1"))
        return count is not None and int(count[1]) > sound.frames * sound.channels
    short = _SHORT_CHUNK.search(sound.extra_info)
    if short is None or any(int(short[1]) in lengths for lengths in _PIPE_LENGTHS):
        return False
    return int(short[1]) - int(short[2]) > 64  # some writers count the header in the data's size


def _hides_length(sound: Sound, path: Path) -> bool:
    """Without a tag, libsndfile takes all frames to be as long as the first, and may stop early."""
    with path.open("rb") as file:
        id3 = file.read(10)
        size = sum(byte << 7 * place for place, byte in enumerate(reversed(id3[6:])))
        file.seek(10 + size if id3.startswith(b"ID3") else 0)
        frames = file.read(1 << 18).lstrip(b"\0")
    frame_size = _MP3_FRAME_SIZE.search(sound.extra_info)
    if not frame_size or len(frames) < 4 or re.search(rb"Xing|Info", frames[:64]):
        return False
    alike = sum(frames.count(frames[:2] + bytes([frames[2] ^ padded])) for padded in (0, 2))
    return frames[0] == 0xFF and alike * int(frame_size[1]) < 0.8 * len(frames)
