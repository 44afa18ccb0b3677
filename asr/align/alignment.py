"""What aligning returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Literal, NamedTuple

from asr.align.written import Written
from asr.base.types import Seconds
from asr.corpus.utterance import Utterance

Status = Literal["ok", "wrong", "unspoken", "untranscribed"]


class AlignedPhone(NamedTuple):
    name: str
    start: Seconds
    end: Seconds
    goodness: float  # from 0 to 1: how well the audio fits. It is no probability


class AlignedWord(NamedTuple):
    """A word of the text, or a stretch of speech that the text lacks."""

    text: str  # as written; empty if untranscribed
    start: Seconds
    end: Seconds  # equal to `start` if unspoken
    goodness: float
    status: Status = "ok"
    heard: str = ""  # a rough guess at what was said, if not the text
    phones: tuple[AlignedPhone, ...] = ()


@dataclass(frozen=True)
class Alignment:
    utterance: Utterance
    duration: Seconds
    items: tuple[AlignedWord, ...]  # all words of the text in order, and untranscribed stretches
    unlisted: tuple[str, ...] = ()  # words that the lexicon lacks: guessed, or else taken as noise

    @property
    def words(self) -> list[AlignedWord]:
        """The text's words that have a place in the audio."""
        return [item for item in self.items if item.status in ("ok", "wrong")]

    @property
    def phones(self) -> list[AlignedPhone]:
        return [phone for item in self.items for phone in item.phones]

    @property
    def mismatches(self) -> list[AlignedWord]:
        return [item for item in self.items if item.status != "ok"]

    @property
    def goodness(self) -> float:
        """The mean over words, where each that is not in both text and audio counts as 0."""
        weights = [len(item.heard.split()) if not item.text else 1 for item in self.items]
        return fmean([item.goodness for item in self.items], weights)


class Spoken(NamedTuple):
    """A word of the audio, and the spoken word of the text that it is or stands in for."""

    word: str
    token: int | None
    phones: tuple[AlignedPhone, ...]


def as_written(written: Written, spoken: Sequence[Spoken], start: Seconds) -> Iterator[AlignedWord]:
    expected: list[list[str]] = [[] for _ in written.labels]
    for word, label in zip(written.spoken, written.owner, strict=True):
        expected[label].append(word)
    done, reached = 0, start
    for label, group in groupby(zip(_labels(written, spoken), spoken, strict=True), lambda p: p[0]):
        run = [each for _, each in group]
        words, phones = [each.word for each in run], tuple(p for each in run for p in each.phones)
        times = phones[0].start, phones[-1].end
        if label is None:
            yield AlignedWord("", *times, 0.0, "untranscribed", " ".join(words))
        else:
            yield from _unspoken(written.labels[done:label], reached)
            text, done = written.labels[label], label + 1
            if words == expected[label]:
                yield AlignedWord(text, *times, fmean(p.goodness for p in phones), phones=phones)
            else:
                yield AlignedWord(text, *times, 0.0, "wrong", " ".join(words), phones)
        reached = times[1]
    yield from _unspoken(written.labels[done:], reached)


def _labels(written: Written, spoken: Sequence[Spoken]) -> list[int | None]:
    """Speech between two parts of one written word belongs to it."""
    labels = [None if each.token is None else written.owner[each.token] for each in spoken]
    last: dict[int, int] = {}
    for place, label in enumerate(labels):
        if label is not None:
            first, last[label] = last.get(label, place), place
            labels[first:place] = [label] * (place - first)
    return labels


def _unspoken(labels: Sequence[str], at: Seconds) -> Iterator[AlignedWord]:
    return (AlignedWord(text, at, at, 0.0, "unspoken") for text in labels)
