"""What transcribing returns."""

from dataclasses import dataclass

from asr.base.types import Seconds
from asr.corpus.utterance import Utterance
from asr.recognize.words import TimedWord


@dataclass(frozen=True)
class Segment:
    """A stretch of speech between pauses. Times are on the recording's clock."""

    start: Seconds
    end: Seconds
    words: tuple[TimedWord, ...]
    match: float | None = None  # under a grammar: the probability that the speech is inside it

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def rejected(self) -> bool:
        """Whether this is speech outside the grammar."""
        return self.match is not None and not self.words


@dataclass(frozen=True)
class Transcript:
    """Of one recording, or of one utterance or side of a call in it."""

    utterance: Utterance
    duration: Seconds
    segments: tuple[Segment, ...]

    @property
    def words(self) -> list[TimedWord]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def __str__(self) -> str:
        return self.text
