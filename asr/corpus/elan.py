"""ELAN files as tiers of speech."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.files import peek
from asr.corpus.textgrid import Interval, Tier
from asr.corpus.tiers import is_speech_tier

# Field linguists keep an utterance's number in the timed tier, and its text in one below that.
_TEXT_TIER = re.compile(r"(?i)(?:^|[\W_])(?:tx|txt|text|trs|transcri\w*|orth\w*|utterance\w*)\b")
_NUMBERING = re.compile(r"\S*\d\S*|")


def read_elan(path: Path) -> list[Tier]:
    """The tiers that have times of their own, named after their participants.

    Tiers that depend on another, such as translations, and tiers of fixed codes are left out.
    """
    import pympi

    peek(path, 1)  # reports a file that cannot be read, and notes it as an input
    try:
        return list(_tiers(pympi.Eaf(str(path.absolute()), suppress_version_warning=True)))
    except Exception as error:  # pympi raises plain Exceptions
        raise InputError(f"cannot be read as an ELAN file: {error}", path) from None


def _tiers(eaf: Any) -> Iterator[Tier]:
    settings = {name: eaf.get_parameters_for_tier(name) for name in eaf.get_tier_names()}
    timed = {
        name: _intervals(eaf, name)
        for name, own in settings.items()
        if not own.get("PARENT_REF")
        and not eaf.linguistic_types.get(own.get("LINGUISTIC_TYPE_REF"), {}).get(
            "CONTROLLED_VOCABULARY_REF"
        )
    }
    people = {name: settings[name].get("PARTICIPANT") for name in timed if is_speech_tier(name)}
    tiers_of = Counter(person for name, person in people.items() if timed[name])
    for name, intervals in timed.items():
        below = (child for child in settings if settings[child].get("PARENT_REF") == name)
        text = next(filter(_TEXT_TIER.search, below), None)
        if text and all(_NUMBERING.fullmatch(each.text) for each in intervals):
            intervals = _intervals(eaf, text)
        person = people.get(name)
        yield Tier(person if person and tiers_of[person] == 1 else name, intervals)


def _intervals(eaf: Any, tier: str) -> list[Interval]:
    annotations = [each[:3] for each in eaf.get_annotation_data_for_tier(tier)]
    if any(None in each for each in annotations):
        raise ValueError(f"the tier {tier!r} has an annotation without a time")
    return sorted(Interval(start / 1000, end / 1000, text) for start, end, text in annotations)
