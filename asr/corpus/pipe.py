"""Audio that arrives through a pipe."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import soundfile

from asr.base.errors import InputError
from asr.base.types import Floats
from asr.corpus.sound import Sound
from asr.corpus.utterance import ChannelPolicy

log = logging.getLogger(__name__)


@contextmanager
def read_pipe(
    descriptor: int, raw_rate: int | None, channel: ChannelPolicy = "auto"
) -> Iterator[tuple[int, Iterator[Floats]]]:
    """The rate, and the samples in chunks short enough to add no delay."""

    def opened(*raw: object) -> Sound:
        details = ("r", *raw, "LITTLE", "RAW") if raw else ()
        return stack.enter_context(Sound(descriptor, *details, closefd=False))

    def chunks(sound: Sound) -> Iterator[Floats]:
        while len(chunk := sound.read(sound.samplerate // 10, "float32", always_2d=True)):
            yield chunk[:, 0]

    try:
        with ExitStack() as stack:
            sound = opened(raw_rate, 1, "PCM_16") if raw_rate else opened()
            if not sound.frames and sound.format == "WAV":  # its writer left the length at zero
                sound = opened(sound.samplerate, sound.channels, sound.subtype)
            if sound.channels > 1:
                log.warning("The pipe has %d channels; using the first", sound.channels)
            yield sound.samplerate, chunks(sound)
    except soundfile.LibsndfileError as error:
        hint = "send WAV, or raw 16-bit samples with --rate"
        raise InputError(
            f"the pipe cannot be read as audio ({error.error_string}); {hint}"
        ) from None
