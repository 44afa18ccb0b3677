"""How far to trust each word of the pool's automatic transcripts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.train.selftraining.captions import Caption
from asr.train.selftraining.labels import LabelledShard, PoolLabel, all_labels
from asr.train.shards import Example, Shard, Trust

Method = Literal["none", "speech", "threshold", "soft", "phone", "captions"]
# Takes all the pool's labels, and gives for each a weight for each word, or a list for its phones.
Selector = Callable[[Iterable[PoolLabel]], Iterable[Sequence[Trust]]]


@dataclass(frozen=True)
class Selection:
    """A built-in way to weigh the words. docs/self-training.md explains each method."""

    method: Method = "soft"
    threshold: float = 0.3  # for words or phones, and for a piece that has no caption

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"the selection is one of: {', '.join(get_args(Method))}")
        if not (isinstance(self.threshold, int | float) and 0 <= self.threshold <= 1):
            raise InputError("the threshold is a probability, from 0 to 1")


class Selected(NamedTuple):
    shards: list[Shard]
    hours: float  # of the words and the pauses that are kept, by their weights
    mean_confidence: float | None  # of all recognised words, kept or not


def select(labelled: Sequence[LabelledShard], selector: Selector) -> Selected:
    """Give the pool's shards their automatic words, with the selector's weights."""
    trusts = iter(selector(all_labels(labelled)))
    shards, seconds, words, confidence = [], 0.0, 0, 0.0
    for each in labelled:
        examples = []
        for label in each.labels():
            example = _example(label, next(trusts, None))
            seconds += _kept_seconds(label, example.word_weights()) if example.words else 0
            examples.append(example)
            words += len(label.words)
            confidence += sum(word.confidence for word in label.words)
        remaining = iter(examples)
        speakers = [[next(remaining) for _ in speaker] for speaker in each.shard.speakers]
        shards.append(each.shard.retold(speakers))
    return Selected(shards, seconds / 3600, confidence / words if words else None)


def _example(label: PoolLabel, given: Sequence[Trust] | None) -> Example:
    """A piece in which nothing is trusted gets no words."""
    values = [np.asarray(each, float) for each in (() if given is None else given)]
    in_range = all(each.size and ((each >= 0) & (each <= 1)).all() for each in values)
    if given is None or len(values) != len(label.words) or not in_range:
        name = label.utterance.id
        raise InputError(f"the selection must give each word of {name} a weight from 0 to 1")
    if not any(each.any() for each in values):
        return Example(label.utterance, (), ())
    texts = tuple(word.text for word in label.words)
    return Example(label.utterance, texts, tuple(each.tolist() for each in values))


def weigh(
    selection: Selection, captions: Mapping[str, str], labels: Iterable[PoolLabel]
) -> Iterator[Sequence[Trust]]:
    """With its first two arguments, the `Selector` of a built-in method."""
    parse = lru_cache(maxsize=8)(Caption)  # a recording's pieces come together
    for label in labels:
        if selection.method == "captions" and (caption := captions.get(label.source)):
            yield parse(caption).confirms([word.text for word in label.words]).tolist()
        else:
            yield trust(label, selection)


def trust(label: PoolLabel, selection: Selection) -> tuple[Trust, ...]:
    """The weights of a piece's words by their confidence."""
    words, method, threshold = label.words, selection.method, selection.threshold
    if method in ("none", "speech"):
        return (1.0,) * len(words)
    if method == "soft":
        return tuple(word.confidence for word in words)
    if method == "phone":
        return tuple([float(phone >= threshold) for phone in word.phones] for word in words)
    return tuple(float(word.confidence >= threshold) for word in words)


def _kept_seconds(label: PoolLabel, weights: list[float]) -> Seconds:
    times = [time for word in label.words for time in (word.start, word.end)]
    lengths, padded = np.diff([0, *times, label.duration]), np.pad(weights, 1, "edge")
    return float(lengths[1::2] @ weights + lengths[::2] @ np.minimum(padded[:-1], padded[1:]))
