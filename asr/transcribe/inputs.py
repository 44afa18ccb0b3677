"""What the command line is given: any mix of files and corpora, or a pipe."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import soundfile

from asr.base.errors import InputError
from asr.base.types import Floats
from asr.corpus.folders import audio_sides
from asr.corpus.layouts import read_corpus
from asr.corpus.listing import distinct_ids
from asr.corpus.media import MEDIA_SUFFIXES
from asr.corpus.sound import Sound
from asr.corpus.utterance import Corpus, Skipped, Utterance

log = logging.getLogger(__name__)


def gather(
    paths: Sequence[Path], one_speaker: bool, encoding: str = "utf-8", allow_commands: bool = False
) -> Corpus:
    """Files of the same name are told apart by their folders."""
    paths = sorted({path.absolute(): path for path in paths}.values())
    files = [path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES and not path.is_dir()]
    names = dict(zip(files, distinct_ids([path.with_suffix("") for path in files]), strict=True))
    utterances: dict[str, Utterance] = {}
    skipped: list[Skipped] = []
    for path in paths:
        if path in names:
            part = Corpus(tuple(audio_sides(path, names[path])))
        else:
            part = read_corpus(path, encoding, allow_commands)
        skipped += part.skipped
        for each in part.utterances:
            if each.id in utterances:
                skipped.append(Skipped(each.id, f"{each.recording.source}: the id is used twice"))
            elif one_speaker and each.channel is None:
                utterances[each.id] = replace(each, speaker="speaker")
            else:
                utterances[each.id] = each
    return Corpus(tuple(utterances[id_] for id_ in sorted(utterances)), tuple(skipped))


@contextmanager
def read_pipe(descriptor: int, raw_rate: int | None) -> Iterator[tuple[int, Iterator[Floats]]]:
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
