"""Where the transcript file of a recording becomes utterances."""

import re
from dataclasses import replace
from pathlib import Path

from asr.corpus.elan import read_elan
from asr.corpus.sides import by_channel
from asr.corpus.textgrid import read_textgrid
from asr.corpus.tiers import tier_utterances
from asr.corpus.utterance import ChannelPolicy, Utterance

TIER_SUFFIXES = ".textgrid", ".eaf"
SUBTITLE_SUFFIXES = ".srt", ".vtt", ".sbv", ".ass"
TRANSCRIPT_SUFFIXES = ".lab", ".txt", *TIER_SUFFIXES, *SUBTITLE_SUFFIXES  # in order of preference

_CODE = re.compile(r"\S*[-_]\S*\d\S*|[a-z]{2,}\d{3,}|0\d{2,}", re.IGNORECASE)  # no spoken word
_SAMPLE_SPAN = re.compile(r"^0 \d{4,6} (?=[^\W\d])")


def read_transcript(
    path: Path, encoding: str, whole: Utterance, channel: ChannelPolicy
) -> list[Utterance]:
    """The utterances that a transcript makes of `whole`, which is all of its recording."""
    from asr.corpus.script import read_script  # its patterns take time to compile

    if (suffix := path.suffix.lower()) in TIER_SUFFIXES:
        tiers = read_elan(path) if suffix == ".eaf" else read_textgrid(path, encoding)
        return tier_utterances(tiers, path, whole, channel)
    script = read_script(path, encoding)
    text = _without_lead(script.text, path)
    is_plain = script.source.rstrip() == text
    return by_channel(replace(whole, text=text, script=None if is_plain else script), channel)


def _without_lead(text: str, path: Path) -> str:
    """Less the file's own id, or TIMIT's first and last sample, where the words follow those."""
    is_code = _CODE.fullmatch(path.stem) and text.startswith(f"{path.stem} ")
    return text.partition(" ")[2] if is_code else _SAMPLE_SPAN.sub("", text, 1)
