"""A dev set out of the seed, for those who have none."""

from collections import Counter

from asr.base.errors import InputError
from asr.base.fingerprint import fingerprint
from asr.corpus.utterance import Corpus, Utterance

_SHARE = 0.15
_MOST_WORDS = 8000  # enough to tell rounds apart


def hold_out(seed: Corpus) -> tuple[Corpus, Corpus]:
    """The rest and the dev set. That is whole speakers if several fit, since users' will be new."""
    spoken = [each for each in seed.utterances if each.text]
    if len(spoken) < 2:
        raise InputError("the seed needs two transcribed utterances or more, or a dev corpus")
    speakers = _fitting(spoken, "speaker")
    names = _fitting(spoken, "id") or {min(spoken, key=_words).id}
    held = {u.id for u in spoken if u.speaker in speakers} if len(speakers) > 1 else names
    rest = tuple(each for each in seed.utterances if each.id not in held)
    return Corpus(rest, seed.skipped), Corpus(tuple(each for each in spoken if each.id in held))


def _fitting(utterances: list[Utterance], field: str) -> set[str]:
    """Groups in a fixed, shuffled order, as many as fit in the share."""
    sizes = Counter[str]()
    for utterance in utterances:
        sizes[getattr(utterance, field)] += _words(utterance)
    chosen, room = set(), min(_SHARE * sizes.total(), _MOST_WORDS)
    for name in sorted(sizes, key=fingerprint):
        if sizes[name] <= room:
            chosen.add(name)
            room -= sizes[name]
    return chosen


def _words(utterance: Utterance) -> int:
    return len((utterance.text or "").split())
