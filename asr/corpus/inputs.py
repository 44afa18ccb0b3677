"""One corpus from what a command line names: any mix of recordings and corpora."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr.corpus.folders import audio_sides, named_recordings
from asr.corpus.layouts import read_corpus
from asr.corpus.listing import distinct_ids
from asr.corpus.media import is_media
from asr.corpus.utterance import ChannelPolicy, Corpus, Skipped, Utterance


def gather(
    paths: Sequence[Path],
    *,
    one_speaker: bool = False,
    channel: ChannelPolicy = "auto",
    encoding: str = "utf-8",
    allow_commands: bool = False,
) -> Corpus:
    """The audio to transcribe, without its texts.

    Files of one name are told apart by their folders, or else by their suffixes. With
    `one_speaker`, all utterances but the sides of a call have the same speaker.
    """
    paths = sorted({path.absolute(): path for path in paths}.values())
    files = named_recordings(path for path in paths if is_media(path) and not path.is_dir())
    ids = dict(zip(files.values(), distinct_ids(list(files)), strict=True))
    utterances: dict[str, Utterance] = {}
    skipped: list[Skipped] = []
    for path in paths:
        if path in ids:
            part = Corpus(tuple(audio_sides(path, ids[path], channel)))
        else:
            part = read_corpus(path, encoding, allow_commands, channel=channel, texts=False)
        skipped += part.skipped
        for each in part.utterances:
            if each.id in utterances:
                skipped.append(Skipped(each.id, f"{each.recording.source}: the id is used twice"))
            elif one_speaker and each.channel in (None, channel):
                utterances[each.id] = replace(each, speaker="speaker")
            else:
                utterances[each.id] = each
    return Corpus(tuple(utterances[id_] for id_ in sorted(utterances)), tuple(skipped))
