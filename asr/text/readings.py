"""The ways in which something written may be said, each with a prior cost."""

from collections.abc import Iterable
from typing import NamedTuple

MAX_READINGS = 32  # of one written word; the least likely are left out
_MOST_PARTS = 48  # more have only their first readings, which keeps the work linear


class Reading(NamedTuple):
    words: tuple[str, ...]  # none if it is not said at all
    cost: float = 0.0  # in nats

    @property
    def text(self) -> str:
        """The words on a line. A letter's name has no dot, however the lexicon lists it."""
        return " ".join(word.rstrip(".") if len(word) == 2 else word for word in self.words)


def said(text: str, cost: float = 0.0) -> Reading:
    return Reading(tuple(text.split()), cost)


def costlier(readings: Iterable[Reading], cost: float) -> list[Reading]:
    return [Reading(words, own + cost) for words, own in readings]


def likeliest(readings: Iterable[Reading]) -> list[Reading]:
    """At most MAX_READINGS distinct ones, cheapest first. Ties keep their order."""
    distinct: dict[tuple[str, ...], Reading] = {}
    for reading in sorted(readings, key=lambda reading: reading.cost):
        distinct.setdefault(reading.words, reading)
    return list(distinct.values())[:MAX_READINGS]


def in_sequence(parts: Iterable[Iterable[Reading]]) -> list[Reading]:
    """The likeliest ways to say several parts one after the other."""
    lists = [list(part) for part in parts]
    if len(lists) > _MOST_PARTS and all(lists):
        return [Reading(tuple(word for part in lists for word in part[0].words))]
    whole = [Reading(())]
    for part in lists:
        whole = likeliest(
            Reading(before.words + words, before.cost + cost)
            for words, cost in part
            for before in whole
        )
    return whole
