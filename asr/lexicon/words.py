"""The records that `TextReader` makes of a transcript."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from asr.corpus.script import Script
from asr.text.readings import Reading

Kind = Literal["word", "note", "label"]


class WrittenWord(NamedTuple):
    """A word as the text has it, such as `"Well,`, `twenty-one`, `$5 million.` or `(laughs)`."""

    text: str  # with its punctuation, but without markup
    start: int  # characters of the script's source
    end: int
    readings: tuple[Reading, ...]  # the likeliest first
    turn: int = 0  # its place among the script's turns
    sentence: int = 0  # counted from the start of the text
    speaker: str | None = None
    kind: Kind = "word"  # a note or a label may be said as nothing
    parts: tuple["WrittenWord", ...] = ()  # the words of a note or label, in case they are said

    def __repr__(self) -> str:
        return f"WrittenWord({self.text!r}, {self.start}, {self.end})"


@dataclass(frozen=True, repr=False)
class Written:
    script: Script
    words: tuple[WrittenWord, ...]

    def __repr__(self) -> str:
        return f"Written({len(self.words):,} words)"

    @cached_property
    def spoken(self) -> list[str]:
        """The first readings of all words, end to end."""
        return [spoken for word in self.words for spoken in word.readings[0].words]

    @cached_property
    def owner(self) -> list[int]:
        """For each of `spoken`, the place of its written word."""
        return [number for number, word in enumerate(self.words) for _ in word.readings[0].words]

    def as_said(self, chosen: Sequence[int]) -> "Written":
        """The text once it is known which reading of each word was said.

        Notes and labels that were not said are gone, and those that were said become words.
        """
        words: list[WrittenWord] = []
        spoken_labels = set()
        for word, choice in zip(self.words, chosen, strict=True):
            reading = word.readings[choice]
            if parts := _shared_out(reading.words, word.parts):
                words += parts
                spoken_labels |= {word.turn} if word.kind == "label" else set()
            elif reading.words:
                words.append(
                    word if len(word.readings) == 1 else word._replace(readings=(reading,))
                )
        speakers = self.script.speakers(spoken_labels)
        named = (
            w if w.speaker == speakers[w.turn] else w._replace(speaker=speakers[w.turn])
            for w in words
        )
        return Written(self.script, tuple(named))


def _shared_out(spoken: tuple[str, ...], parts: Sequence[WrittenWord]) -> list[WrittenWord]:
    """The parts, each with its reading in `spoken`; none if that is no reading of them."""
    ways: dict[int, list[WrittenWord]] = {0: []}
    for part in parts:
        ways = {
            at + len(reading.words): [*before, part._replace(readings=(reading,))]
            for at, before in ways.items()
            for reading in reversed(part.readings)
            if spoken[at : at + len(reading.words)] == reading.words
        }
    return ways.get(len(spoken), [])
