"""Telling which audio an utterance is, for the names of cached results."""

from pathlib import Path

from asr.corpus.utterance import Utterance


def audio_of(utterance: Utterance) -> tuple[object, ...]:
    """Which samples an utterance is. A file counts as changed when its size or time does."""
    source: object = utterance.recording.source
    if isinstance(source, Path):
        try:
            status = source.stat()
            source = str(source.resolve()), status.st_size, status.st_mtime_ns
        except (OSError, ValueError):  # reading it will give the reason
            source = str(source)
    stored = utterance.features and (utterance.features.entry[1:], utterance.features.step)
    place = stored or utterance.recording.offset
    return source, place, utterance.start, utterance.end, utterance.channel
