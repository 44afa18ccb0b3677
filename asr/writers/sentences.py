"""An alignment's words by sentence and by speaker."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from asr.align.alignment import AlignedWord, Alignment
from asr.base.types import Seconds


class AlignedSentence(NamedTuple):
    """A sentence of prose, a line of a text without stops, or one speaker's part of a cue."""

    number: int  # in its text, from 0
    speaker: str
    start: Seconds
    end: Seconds
    words: list[AlignedWord]  # those without a time too

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


def sentences(alignment: Alignment) -> Iterator[AlignedSentence]:
    """Those of which something was said."""
    own = [pair for pair in with_speakers(alignment) if pair[1].text]
    for (number, speaker), group in groupby(own, lambda pair: (sentence_number(pair[1]), pair[0])):
        words = [word for _, word in group]
        if any(map(is_speech, words)):
            timed = [word for word in words if word.status != "unspoken"]
            yield AlignedSentence(number, speaker, timed[0].start, timed[-1].end, words)


def sentence_number(word: AlignedWord) -> int:
    return word.written.sentence if word.written else 0


def with_speakers(alignment: Alignment) -> Iterator[tuple[str, AlignedWord]]:
    """Each item with its speaker. Untranscribed speech goes with the word before it."""
    default = alignment.utterance.speaker
    named = (item.written.speaker for item in alignment.items if item.written)
    speaker = next(named, None) or default
    for item in alignment.items:
        speaker = item.written.speaker or default if item.written else speaker
        yield speaker, item


def is_speech(word: AlignedWord) -> bool:
    """Whether it is a word of the text with a time, and no note that matched a noise."""
    is_note = word.written is not None and word.written.kind == "note"
    return bool(word.text) and word.status != "unspoken" and not is_note
