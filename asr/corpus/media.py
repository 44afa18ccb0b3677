"""Telling recordings and videos from other files, without importing an audio library."""

import re
from pathlib import Path

from asr.base.types import StrPath

# In order of preference, where one transcript has several recordings of its name.
MEDIA_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".snd", ".caf", ".w64"),
    *(".rf64", ".bwf", ".wv", ".ape", ".opus", ".ogg", ".oga", ".mp3", ".m4a", ".aac", ".wma"),
    *(".m4b", ".mka", ".weba", ".mp2", ".mpga", ".ac3", ".eac3", ".spx", ".amr", ".awb", ".gsm"),
    *(".3ga", ".dss", ".ds2", ".webm", ".mp4", ".m4v", ".mov", ".mkv", ".avi", ".wmv", ".asf"),
    *(".flv", ".3gp", ".3gpp", ".3g2", ".ogv", ".mpg", ".mpeg", ".vob", ".mts", ".m2ts", ".mxf"),
)
HEADERLESS_SUFFIXES = (".raw", ".pcm", ".ul", ".ulaw", ".al", ".alaw", ".sln")

# FF FE would pass for an MPEG frame, but is the byte order mark of UTF-16.
MPEG_AUDIO = re.compile(rb"ID3[\x02-\x04]\0|\xff[\xe2-\xe5\xf0-\xf5\xf8-\xfd]")
_SIGNATURES = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....(WAVE|AVI )|riff\x2e\x91|FORM....AIF[FC]|fLaC[\0\x80]|OggS\0"
    rb"|NIST_1A|\.snd\0|caff\0|#!AMR|wvpk|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|FLV\x01|\0\0\x01\xba"
    rb"|\0...(ftyp(?!hei|mif1|avif)|moov|mdat|wide)"  # MP4 and MOV, but not their still pictures
    rb"|(....)?G[\0\x40].[\x10-\x3f].{184}(....)?G.{187}(....)?G",  # an MPEG transport stream
    re.DOTALL,
)


def is_media(path: StrPath) -> bool:
    """Whether a file is audio or video, by its suffix or else by its first bytes."""
    path = Path(path)
    if path.suffix.lower() in MEDIA_SUFFIXES + HEADERLESS_SUFFIXES:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(400)
    except (OSError, ValueError):
        return False
    return has_signature(head) or bool(MPEG_AUDIO.match(head))


def has_signature(head: bytes) -> bool:
    """Whether a file starts as a known container does. MPEG audio has no sure signature."""
    return bool(_SIGNATURES.match(head))
