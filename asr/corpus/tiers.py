"""Annotation tiers as a transcript: a tier for each speaker, an interval for each utterance."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from asr.base.errors import InputError
from asr.corpus.audio import probe
from asr.corpus.channels import plan_of
from asr.corpus.listing import as_id
from asr.corpus.textgrid import Interval, Tier
from asr.corpus.utterance import ChannelPolicy, Recording, Utterance

log = logging.getLogger(__name__)

# A tier's name may be a role, alone or with a speaker: "words", "anna - words", "notes@anna".
_ROLES = {
    "words": "words?|ort-mau",
    "utterances": "utterances?",
    "parts": "phones?|phonemes?|syllables?|mismatches|readings|kan-mau",
    "notes": "notes?|comments?|remarks?|noises?|events?|translations?|gloss(?:es)?|tones|gestures?",
}
_ROLE = re.compile(
    r"(?:(?P<before>.*?)(?: - |[-_ ]))??(?:{})(?:@(?P<after>.*)|[-_ ]?\d+)?".format(
        "|".join(f"(?P<{role}>{names})" for role, names in _ROLES.items())
    ),
    re.IGNORECASE,
)


def tier_utterances(
    tiers: list[Tier], path: Path, whole: Utterance, channel: ChannelPolicy
) -> list[Utterance]:
    """The labelled intervals of the tiers that hold speech, which were read from `path`."""
    speakers = list(_speaker_tiers(tiers, whole.speaker, path))
    utterances: list[Utterance] = []
    for tier, side in zip(speakers, _channels(speakers, whole.recording, channel), strict=True):
        for start, end, text in tier.intervals:
            name = f"{whole.id}-{len(utterances):04d}"
            utterances.append(Utterance(name, whole.recording, tier.name, text, start, end, side))
    if not utterances:
        raise InputError("has no labelled interval in a tier of speech", path)
    return utterances


def _speaker_tiers(tiers: list[Tier], default_speaker: str, path: Path) -> Iterator[Tier]:
    """Tiers named by speaker, with each stretch of speech once.

    An aligner's words become one utterance, unless another tier has them as utterances.
    """
    found = [(*_role(name), name, spoken) for name, each in tiers if (spoken := _labelled(each))]
    speech = [(speaker, spoken) for role, speaker, _, spoken in found if role in ("", "utterances")]
    for role, speaker, name, spoken in found:
        if role == "notes":
            log.info("%s: the tier %r is taken for notes, not speech", path, name)
        elif role in ("", "utterances"):
            yield Tier(speaker or default_speaker, spoken)
        elif role == "words" and not any(
            speaker in ("", other) and _covers(intervals, spoken) for other, intervals in speech
        ):
            span = min(each.start for each in spoken), max(each.end for each in spoken)
            words = " ".join(each.text for each in spoken)
            yield Tier(speaker or default_speaker, [Interval(*span, words)])


def is_speech_tier(name: str) -> bool:
    """Whether a tier of this name holds utterances, and not notes or their words or phones."""
    return _role(name)[0] in ("", "utterances")


def _role(name: str) -> tuple[str, str]:
    """A tier's role, which is "" for a plain speaker's, and its speaker if it names one."""
    if not (found := _ROLE.fullmatch(name.strip())):
        return "", as_id(name)
    role = next(role for role in _ROLES if found[role])
    return role, as_id(found["before"] or found["after"] or "")


def _labelled(intervals: list[Interval]) -> list[Interval]:
    return [
        Interval(max(start, 0), end, " ".join(text.split()))
        for start, end, text in intervals
        if text.strip() and end > max(start, 0)
    ]


def _covers(utterances: list[Interval], words: list[Interval]) -> bool:
    """Whether most of the words lie within the utterances."""
    starts, ends, _ = zip(*sorted(utterances), strict=True)
    middles = [(word.start + word.end) / 2 for word in words]
    inside = sum(starts[0] <= at <= ends[bisect_right(starts, at) - 1] for at in middles)
    return 2 * inside > len(words)


def _channels(tiers: list[Tier], recording: Recording, policy: ChannelPolicy) -> list[int | None]:
    """Each tier's channel: where it is clearly loudest, else the tiers share them out in order."""
    if isinstance(policy, int):
        return [policy] * len(tiers)
    unknown: list[int | None] = [None] * len(tiers)
    if policy == "mix" or len(tiers) < 2:
        return unknown
    try:
        plan = plan_of(recording)
        sides = range(probe(recording).channels) if policy == "split" else plan.sides
    except InputError:
        return unknown  # whoever reads the audio reports the reason
    heard = [plan.voice_in(each[:2] for each in tier.intervals) for tier in tiers]
    if len(sides) < 2 or len(tiers) % len(sides):
        return heard
    in_order: list[int | None] = [side for side in sides for _ in range(len(tiers) // len(sides))]
    return in_order if all(a in (None, b) for a, b in zip(heard, in_order, strict=True)) else heard
