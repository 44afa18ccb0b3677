"""What the last alignment says about the training data."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from asr.base.spelling import fold
from asr.confidence.coverage import Coverage, triphone_keys
from asr.corpus.utterance import Skipped
from asr.search.phone_graph import PAUSE
from asr.search.viterbi import UNALIGNED
from asr.train.shards import Example, Shard
from asr.train.steps.state import TrainingState

_TRUSTED = 0.5  # the least weight of a word that counts
_LEAST_UTTERANCES = 5  # of a speaker whose own median is the yardstick


class UtteranceFit(NamedTuple):
    example: Example
    excess: float  # its alignment's cost for each frame, above the usual for its speaker


class Amounts(NamedTuple):
    """Of the speech that was aligned. Altered copies do not count."""

    hours: float
    speakers: int
    utterances: int
    words: int


def count_amounts(state: TrainingState) -> Amounts:
    frames, speakers, utterances, words = 0, set(), 0, 0
    for shard in _aligned_originals(state):
        rows = zip(shard.examples, shard.aligned().cost, np.diff(shard.first_frame()), strict=True)
        for example, cost, length in rows:
            if np.isfinite(cost) and example.words:
                speakers.add(example.utterance.speaker)
                frames, utterances = frames + int(length), utterances + 1
                words += len(example.words)
    hours = round(frames * state.front_end.mfcc.step / 3600, 4)
    return Amounts(hours, len(speakers), utterances, words)


def count_coverage(state: TrainingState) -> Coverage:
    """How often each word and triphone was aligned. Altered copies do not count."""
    words, triphones = Counter[str](), Counter[int]()
    for shard in _aligned_originals(state):
        (graph, weight), alignment = shard.phone_graph(), shard.aligned()
        units = np.setdiff1d(alignment.unit, UNALIGNED)
        units = units[(graph.token[units] != PAUSE) & (weight[units] >= _TRUSTED)]
        triphones.update(triphone_keys(graph.contexts.take(units), state.model.phones).tolist())
        for example, cost in zip(shard.examples, alignment.cost, strict=True):
            if np.isfinite(cost):
                trust = zip(example.words, example.word_weights(), strict=True)
                words.update(fold(word) for word, weight in trust if weight >= _TRUSTED)
    keys, counts = np.array(sorted(triphones.items()), np.int64).reshape(-1, 2).T
    return Coverage(dict(sorted(words.items())), keys, counts)


def rank_fits(state: TrainingState) -> list[UtteranceFit]:
    """The aligned utterances, the likeliest to be wrongly transcribed first."""
    by_speaker = defaultdict(list)
    for shard in _aligned_originals(state):
        costs = shard.aligned().cost / np.maximum(np.diff(shard.first_frame()), 1)
        for example, cost in zip(shard.examples, costs.tolist(), strict=True):
            if np.isfinite(cost):
                by_speaker[example.utterance.speaker].append((example, cost))
    overall = np.median([cost for spoken in by_speaker.values() for _, cost in spoken] or 0)
    fits = []
    for spoken in by_speaker.values():
        own = np.median([cost for _, cost in spoken])
        usual = own if len(spoken) >= _LEAST_UTTERANCES else overall
        fits += [UtteranceFit(example, float(cost - usual)) for example, cost in spoken]
    return sorted(fits, key=lambda fit: -fit.excess)


def unaligned(state: TrainingState) -> list[Skipped]:
    """The utterances whose words do not fit their audio, the most words a second first."""
    failures = []
    for shard in _aligned_originals(state):
        seconds = np.diff(shard.first_frame()) * state.front_end.mfcc.step
        failed = np.flatnonzero(np.isinf(shard.aligned().cost) & (seconds > 0))
        examples = shard.examples if len(failed) else []
        for number in failed:
            utterance, words, _ = examples[number]
            reason = f"its {len(words)} words do not fit its {seconds[number]:.1f} s of audio"
            failures.append((-len(words) / seconds[number], Skipped(utterance.id, reason)))
    return [skipped for _, skipped in sorted(failures)]


def _aligned_originals(state: TrainingState) -> list[Shard]:
    return [shard for shard in state.originals if shard.alignment]
