"""How far to trust each word of the pool's automatic transcripts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Seconds
from asr.train.selftraining.captions import Caption
from asr.train.selftraining.labels import Label, LabelledShard
from asr.train.shards import Example, Shard, Trust

Method = Literal["none", "speech", "threshold", "soft", "phone", "captions", "oracle"]

# Read speech has about 12 phones a second and a ratio of 2; music about 5 and 0.3.
_LEAST_PHONES_A_SECOND, _LEAST_RATIO = 9.0, 1.2


@dataclass(frozen=True)
class Selection:
    method: Method = "soft"
    threshold: float = 0.3  # for words or phones, and for a piece that has no caption

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"the selection is one of: {', '.join(get_args(Method))}")
        if not 0 <= self.threshold <= 1:
            raise InputError("the threshold is a probability, from 0 to 1")


class Selected(NamedTuple):
    shards: list[Shard]
    hours: float  # of the words and the pauses that are kept, by their weights
    mean_confidence: float | None  # of all recognised words, kept or not


def select(
    labelled: Sequence[LabelledShard],
    selection: Selection,
    caption_of: Callable[[str], str | None],
    correct: Mapping[str, Bools],
) -> Selected:
    """`caption_of` and `correct` take a piece's id."""
    parse = lru_cache(maxsize=8)(Caption)  # a recording's pieces come together
    shards, seconds, words, confidence = [], 0.0, 0, 0.0
    for each in labelled:
        examples = []
        for label in each.labels():
            name, texts = label.utterance.id, tuple(word.text for word in label.words)
            confirmed = None
            if selection.method == "oracle":
                confirmed = correct.get(name, np.zeros(len(texts), bool))
            elif selection.method == "captions" and (caption := caption_of(name)):
                confirmed = parse(caption).confirms(texts)
            example = Example(label.utterance, texts, trust(label, selection, confirmed))
            if any(weights := example.word_weights()):
                seconds += _kept_seconds(label, weights)
            else:
                example = Example(label.utterance, (), ())
            examples.append(example)
            words += len(texts)
            confidence += sum(word.confidence for word in label.words)
        remaining = iter(examples)
        speakers = [[next(remaining) for _ in speaker] for speaker in each.shard.speakers]
        shards.append(each.shard.retold(speakers))
    return Selected(shards, seconds / 3600, confidence / words if words else None)


def trust(label: Label, selection: Selection, confirmed: Bools | None = None) -> tuple[Trust, ...]:
    """`confirmed` is the verdict of a caption or a reference, which outranks confidence."""
    words, method, threshold = label.words, selection.method, selection.threshold
    if confirmed is not None:
        return tuple(map(float, confirmed))
    if method != "none" and not is_speech(label):
        return (0.0,) * len(words)
    if method in ("none", "speech"):
        return (1.0,) * len(words)
    if method == "soft":
        return tuple(word.confidence for word in words)
    if method == "phone":
        return tuple([float(phone >= threshold) for phone in word.phones] for word in words)
    return tuple(float(word.confidence >= threshold) for word in words)


def is_speech(label: Label) -> bool:
    """Music gives confident words, but they are both drawn out and a poor fit to the sound."""
    if not label.words:
        return False
    lengths = [word.end - word.start for word in label.words]
    rate = sum(len(word.phones) for word in label.words) / sum(lengths)
    ratio = np.average([word.ratio for word in label.words], weights=lengths)
    return bool(rate >= _LEAST_PHONES_A_SECOND or ratio >= _LEAST_RATIO)


def _kept_seconds(label: Label, weights: list[float]) -> Seconds:
    times = [time for word in label.words for time in (word.start, word.end)]
    lengths, padded = np.diff([0, *times, label.duration]), np.pad(weights, 1, "edge")
    return float(lengths[1::2] @ weights + lengths[::2] @ np.minimum(padded[:-1], padded[1:]))
