"""What recognising returns."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from asr.base.types import Seconds
from asr.confidence.acoustic import Evidence
from asr.confidence.errors import ExpectedErrors, estimated_wer
from asr.corpus.utterance import Utterance
from asr.lattice.graph import Weights, WordGraph


class TimedWord(NamedTuple):
    text: str
    start: Seconds
    end: Seconds
    confidence: float  # the probability that the word is right


@dataclass(frozen=True, repr=False)
class Segment:
    """A stretch of speech between pauses. Times are on the recording's clock."""

    start: Seconds
    end: Seconds
    words: tuple[TimedWord, ...]
    match: float | None = None  # under a grammar: the probability that the speech is inside it
    speaker: str = ""
    # These two are large, and are there only on request. The graph's frames count from `start`.
    graph: WordGraph | None = field(default=None, compare=False)
    evidence: Evidence | None = field(default=None, compare=False)
    weights: Weights = Weights()  # under which the graph gave the words  # noqa: RUF009
    # These two need a model that was calibrated on enough speech, and no grammar.
    missing: tuple[float, ...] = ()  # for each word, the probability of a missing one before it
    expected: ExpectedErrors | None = None

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def rejected(self) -> bool:
        """Whether this is speech outside the grammar."""
        return self.match is not None and not self.words

    def __repr__(self) -> str:
        return f"<Segment from {self.start:.2f} to {self.end:.2f} s: {self.text!r:.60}>"


@dataclass(frozen=True, repr=False)
class Transcript:
    """The words of one recording, or of one utterance or side of a call in it."""

    utterance: Utterance
    duration: Seconds
    segments: tuple[Segment, ...]
    clipped: float = field(default=0.0, compare=False)  # roughly, the share of samples in speech

    @property
    def words(self) -> list[TimedWord]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def estimated_wer(self) -> float | None:
        """In percent, with no reference. None if there are no words, or the model cannot tell."""
        return estimated_wer(segment.expected for segment in self.segments)

    @property
    def rejected(self) -> bool:
        """Whether all of its speech is outside the grammar."""
        return not self.words and any(segment.rejected for segment in self.segments)

    def without_graphs(self) -> "Transcript":
        """With only the segments that have words or were rejected, and only their words."""
        kept = (each for each in self.segments if each.words or each.rejected)
        return replace(self, segments=tuple(replace(s, graph=None, evidence=None) for s in kept))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Transcript of {self.utterance.id}, {self.duration:.1f} s: {self.text!r:.60}>"
