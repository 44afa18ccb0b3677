"""A scored hypothesis, and the figures and tables that follow from it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Ints
from asr.corpus.utterance import Skipped
from asr.evaluate import confidence
from asr.evaluate.alignment import Counts, WordAlignment
from asr.evaluate.origin import DecodeRecord
from asr.evaluate.significance import PairedComparison, compare_samples, error_interval

Unit = Literal["word", "character", "phone"]
Sample = Literal["utterance", "speaker"]  # what the statistics take to be independent


class ScoredUtterance(NamedTuple):
    id: str
    speaker: str
    alignment: WordAlignment
    confidences: Sequence[float | None] | None = None  # for each word of `alignment.hypothesis`


@dataclass(frozen=True, repr=False)
class Score:
    """The aligned utterances of a hypothesis. `figures` sums them up."""

    utterances: Sequence[ScoredUtterance]
    unit: Unit = "word"
    missing: Sequence[str] = ()  # utterances with no hypothesis, counted as deleted
    unmatched: Sequence[str] = ()  # hypotheses with no reference, not counted
    skipped: Sequence[Skipped] = ()  # entries of the reference, and graphs, that could not be read
    origin: DecodeRecord | None = None  # what made the hypothesis, if it is a decode folder

    def __repr__(self) -> str:
        rate = f"{self.rate_name.upper()} {self.counts.error_rate:.2f}%"
        return f"<Score: {rate} of {self.counts.words} {self.unit}s>"

    @property
    def rate_name(self) -> str:
        return f"{self.unit[0]}er"

    @cached_property
    def _counts(self) -> list[Counts]:
        return [each.alignment.counts for each in self.utterances]

    @cached_property
    def counts(self) -> Counts:
        return Counts.total(self._counts)

    @cached_property
    def confidences(self) -> tuple[Floats, Bools]:
        """Each confidence that the hypothesis gives, and whether its word is correct."""
        rated = [each for each in self.utterances if each.confidences]
        values = np.array([value for each in rated for value in each.confidences or ()], float)
        steps = "".join(each.alignment.steps for each in rated)
        given = ~np.isnan(values)
        return values[given], WordAlignment((), (), steps).hypothesis_correct[given]

    def figures(self) -> dict[str, Any]:
        wrong = sum(counts.errors > 0 for counts in self._counts)
        figures: dict[str, Any] = {
            self.rate_name: self.counts.error_rate,
            f"{self.unit}s": self.counts.words,
            **self.counts._asdict(),
            "utterances": len(self.utterances),
            "ser": 100 * wrong / max(len(self.utterances), 1),
        }
        values, correct = self.confidences
        if len(values):
            threshold = confidence.best_threshold(values, correct)
            probabilities = values.min() >= 0 and values.max() <= 1.001  # allow for rounding
            figures |= {
                "nce": confidence.normalized_cross_entropy(values, correct),
                "calibration_error": confidence.calibration_error(values, correct),
                "equal_error_rate": confidence.equal_error_rate(values, correct),
                "baseline_error_rate": confidence.baseline_error_rate(correct),
                "best_threshold": threshold,
                "confidence_error_rate": confidence.confidence_error_rate(
                    values, correct, threshold
                ),
            }
            if not probabilities:
                figures |= {"nce": None, "calibration_error": None}
        return figures

    def by_speaker(self) -> dict[str, "Score"]:
        groups = defaultdict(list)
        for each in self.utterances:
            groups[each.speaker].append(each)
        return {speaker: Score(groups[speaker], self.unit) for speaker in sorted(groups)}

    def confusions(self) -> list[tuple[str | None, str | None, int]]:
        """(said, heard, count), commonest first. None marks an insertion or a deletion."""
        tally: Counter[tuple[str | None, str | None]] = Counter()
        for each in self.utterances:
            tally.update((said, heard) for step, said, heard in each.alignment.rows if step != "C")
        return [(said, heard, count) for (said, heard), count in tally.most_common()]

    def interval(self, sample: Sample = "utterance") -> tuple[float, float] | None:
        """The 95% interval of the error rate; None if there is only one sample."""
        return error_interval(self._samples(sample))

    def compare(self, other: "Score", sample: Sample = "utterance") -> PairedComparison:
        if [each.id for each in self.utterances] != [each.id for each in other.utterances]:
            raise InputError("two systems can be compared only on the same reference")
        return compare_samples(self._samples(sample), other._samples(sample))

    def _samples(self, sample: Sample) -> Ints:
        counts = self._counts
        if sample == "speaker":
            counts = [score.counts for score in self.by_speaker().values()]
        return np.array([(each.errors, each.words) for each in counts])
