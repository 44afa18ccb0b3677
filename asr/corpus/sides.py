"""Applying a channel policy: whether a recording is one utterance, or one for each channel."""

from dataclasses import replace

from asr.base.errors import InputError
from asr.corpus.audio import probe
from asr.corpus.channels import plan_of
from asr.corpus.utterance import ChannelPolicy, Utterance, channel_name


def check_policy(channel: ChannelPolicy) -> None:
    if channel not in ("auto", "mix", "split") and not (type(channel) is int and channel >= 0):
        raise InputError(f'channel is "auto", "mix", "split" or a number from 0, not {channel!r}')


def by_channel(utterance: Utterance, channel: ChannelPolicy) -> list[Utterance]:
    """The utterance, or its sides as `ID-A` and `ID-B`.

    One transcript cannot be split, and a channel that the corpus names is kept.
    """
    if utterance.channel is not None or channel == "mix":
        return [utterance]
    if isinstance(channel, int):
        return [replace(utterance, channel=channel)]
    if utterance.text is not None:
        return [utterance]
    recording = utterance.recording
    try:
        sides = range(probe(recording).channels) if channel == "split" else plan_of(recording).sides
    except InputError:
        return [utterance]  # whoever reads the audio reports the reason
    if len(sides) < 2:
        return [utterance]
    names = {side: f"{utterance.id}-{channel_name(side)}" for side in sides}
    return [replace(utterance, id=id_, speaker=id_, channel=side) for side, id_ in names.items()]
