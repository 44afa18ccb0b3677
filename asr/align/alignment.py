"""What aligning returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any, Literal, NamedTuple

from asr.base.types import Seconds
from asr.corpus.script import Script
from asr.corpus.utterance import Utterance
from asr.lexicon.words import Written, WrittenWord

Status = Literal["ok", "wrong", "unspoken", "untranscribed"]


class AlignedPhone(NamedTuple):
    name: str
    start: Seconds
    end: Seconds
    goodness: float  # the probability that this phone was said
    rival: str = ""  # the likeliest other phone


class AlignedWord(NamedTuple):
    """A word of the text, or a stretch of speech that the text lacks."""

    text: str  # as written; empty if untranscribed
    start: Seconds
    end: Seconds  # equal to `start` if unspoken
    goodness: float
    status: Status = "ok"
    heard: str = ""  # a rough guess at what was said, if not the text
    phones: tuple[AlignedPhone, ...] = ()  # always of one of the word's own pronunciations
    reading: str = ""  # the words that the audio chose for it, such as "nineteen oh five"
    written: WrittenWord | None = None  # its place in the text, its speaker and its kind

    def __repr__(self) -> str:
        return f"AlignedWord({self.text!r}, {self.start}, {self.end}, {self.status!r})"


@dataclass(frozen=True, repr=False)
class Alignment:
    utterance: Utterance
    duration: Seconds
    items: tuple[AlignedWord, ...]  # all words of the text in order, and untranscribed stretches
    unlisted: tuple[str, ...] = ()  # words that the lexicon lacks: guessed, or else taken as noise
    script: Script | None = None  # the text, with its turns

    def __repr__(self) -> str:
        counts = f"{len(self.words):,} words, {len(self.mismatches):,} mismatches"
        return f"<Alignment of {self.utterance.id!r}: {counts}>"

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
        items = [item for item in self.items if not _is_note(item)] or self.items
        weights = [len(item.heard.split()) if not item.text else 1 for item in items]
        return fmean([item.goodness for item in items], weights) if items else 0.0


# A word of `Written.spoken` by its place there; or an untranscribed stretch, with None.
PlacedWord = tuple[int | None, AlignedWord]


def as_written(written: Written, placed: Sequence[PlacedWord], start: Seconds) -> list[AlignedWord]:
    """Join the spoken words of each written word. Those that `placed` lacks are unspoken."""
    items: list[AlignedWord] = []
    done = 0

    def pass_over(words: Iterable[WrittenWord]) -> list[AlignedWord]:
        at = items[-1].end if items else start
        return [_item(word, at, at, 0.0, "unspoken") for word in words if word.kind != "note"]

    owned = zip(_owners(written, placed), (word for _, word in placed), strict=True)
    for owner, group in groupby(owned, key=lambda pair: pair[0]):
        run = [word for _, word in group]
        times = run[0].start, run[-1].end
        heard = " ".join(filter(None, (w.text if w.status == "ok" else w.heard for w in run)))
        if owner is None:
            items.append(AlignedWord("", *times, 0.0, "untranscribed", heard))
            continue
        items += pass_over(written.words[done:owner])
        word, done = written.words[owner], owner + 1
        phones = tuple(phone for each in run for phone in each.phones)
        is_whole = [each.status for each in run] == ["ok"] * len(word.readings[0].words)
        if is_whole or word.kind == "note":
            items.append(_item(word, *times, fmean(p.goodness for p in phones), "ok", "", phones))
        else:
            items.append(_item(word, *times, 0.0, "wrong", heard, phones))
    return items + pass_over(written.words[done:])


def _owners(written: Written, placed: Sequence[PlacedWord]) -> list[int | None]:
    """Other sound belongs to a written word that it interrupts, or to a note beside it."""
    owners = [None if place is None else written.owner[place] for place, _ in placed]
    known = [(-1, None), *((n, o) for n, o in enumerate(owners) if o is not None)]
    for (first, before), (last, after) in zip(
        known, [*known[1:], (len(owners), None)], strict=True
    ):
        if last - first > 1:
            notes = [
                o for o in (before, after) if o is not None and written.words[o].kind == "note"
            ]
            owner = before if before == after else next(iter(notes), None)
            owners[first + 1 : last] = [owner] * (last - first - 1)
    return owners


def _item(word: WrittenWord, *fields: Any) -> AlignedWord:
    return AlignedWord(word.text, *fields)._replace(reading=word.readings[0].text, written=word)


def _is_note(item: AlignedWord) -> bool:
    return item.written is not None and item.written.kind == "note"
