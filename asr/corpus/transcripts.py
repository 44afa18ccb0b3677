"""Where the transcript file of a recording becomes utterances."""

from dataclasses import replace
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.corpus.channels import signals
from asr.corpus.sides import by_channel
from asr.corpus.textgrid import textgrid_utterances
from asr.corpus.utterance import ChannelPolicy, Utterance

TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")  # in order of preference


def read_transcript(
    path: Path, encoding: str, whole: Utterance, channel: ChannelPolicy
) -> list[Utterance]:
    """The utterances that a transcript makes of `whole`, which is all of its recording."""
    if path.suffix.lower() == ".textgrid":
        try:
            channels = signals(whole.recording)
        except InputError:
            channels = (0,)
        return textgrid_utterances(path, encoding, whole, channels)
    words = [word for _, line in read_lines(path, encoding) for word in line.split()]
    return by_channel(replace(whole, text=" ".join(words)), channel)
