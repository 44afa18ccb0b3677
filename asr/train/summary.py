"""What the last alignment says about the training data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import PhoneSet
from asr.base.spelling import fold
from asr.confidence.coverage import Coverage, triphone_keys
from asr.search.phone_graph import PAUSE
from asr.search.viterbi import UNALIGNED
from asr.train.shards import Example, Shard

_TRUSTED = 0.5  # the least weight of a word that counts
_LEAST_UTTERANCES = 5  # of a speaker whose own median is the yardstick


class Fit(NamedTuple):
    example: Example
    excess: float  # its alignment's cost for each frame, above the usual for its speaker


def count_coverage(shards: Sequence[Shard], phones: PhoneSet) -> Coverage:
    """Altered copies of the audio do not count."""
    words, triphones = Counter[str](), Counter[int]()
    for shard in _aligned_originals(shards):
        (graph, weight), alignment = shard.phone_graph(), shard.aligned()
        units = np.setdiff1d(alignment.unit, UNALIGNED)
        units = units[(graph.token[units] != PAUSE) & (weight[units] >= _TRUSTED)]
        triphones.update(triphone_keys(graph.contexts.take(units), phones).tolist())
        for example, cost in zip(shard.examples, alignment.cost, strict=True):
            if np.isfinite(cost):
                trust = zip(example.words, example.word_weights(), strict=True)
                words.update(fold(word) for word, weight in trust if weight >= _TRUSTED)
    keys, counts = np.array(sorted(triphones.items()), np.int64).reshape(-1, 2).T
    return Coverage(dict(sorted(words.items())), keys, counts)


def rank_fits(shards: Sequence[Shard]) -> list[Fit]:
    """The aligned utterances, the likeliest to be wrongly transcribed first."""
    by_speaker = defaultdict(list)
    for shard in _aligned_originals(shards):
        costs = shard.aligned().cost / np.maximum(np.diff(shard.first_frame()), 1)
        for example, cost in zip(shard.examples, costs.tolist(), strict=True):
            if np.isfinite(cost):
                by_speaker[example.utterance.speaker].append((example, cost))
    overall = np.median([cost for spoken in by_speaker.values() for _, cost in spoken] or 0)
    fits = []
    for spoken in by_speaker.values():
        own = np.median([cost for _, cost in spoken])
        usual = own if len(spoken) >= _LEAST_UTTERANCES else overall
        fits += [Fit(example, float(cost - usual)) for example, cost in spoken]
    return sorted(fits, key=lambda fit: -fit.excess)


def _aligned_originals(shards: Sequence[Shard]) -> list[Shard]:
    return [shard for shard in shards if shard.alignment and not shard.augmentation]
