"""Who speaks when: cluster short stretches by voice, then place each change of speaker."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Ints, Seconds
from asr.corpus.utterance import Utterance
from asr.speech.clustering import Voices, group_stretches, join_voices
from asr.speech.detection import Span
from asr.speech.embeddings import Band, is_audible, voice_features, voice_model
from asr.speech.quality import is_narrowband
from asr.speech.spectra import LEVEL, STEP, nearby_maximum, smoothed

SpeakerCount = Literal["auto"] | int

_BLOCK = 12  # frames, on average, between the places where the speaker may change
_STRETCH: Seconds = 1.5  # of speech, in what is clustered
_PART = 2500  # blocks that are clustered together, about ten minutes; this keeps the work linear
_PER_GROUP, _MOST_GROUPS = 5, 60  # stretches in each of the first clusters; those clusters
_SHARPNESS = 4.0  # from a second's embedding, along a voice's direction, to a log likelihood
_CHANGE, _CHANGE_IN_PAUSE = 12.0, 1.5  # the costs of a change of speaker
_PAUSE_DEPTH, _NEARBY = 30.0, 25  # decibels under the loudest of these frames on either side
_LEAST_SPEECH: Seconds = 4.0  # in which to look for several voices
# A voice needs this many stretches or, in a short recording, one in this many of them.
_FEWEST, _FEWEST_SHARE = 8, 15
_BATCH = 256  # blocks


class VoiceSpan(NamedTuple):
    start: int
    end: int
    voice: int  # from 0, in the order of their first words


class _Blocks(NamedTuple):
    """Short pieces that cover the spans of speech. Each has one speaker."""

    start: Ints
    end: Ints
    embedding: Floats  # times the seconds, so that those of several blocks add up
    seconds: Floats  # of audible speech
    pause: Floats  # from 0 to 1: how clear a pause there is at the start


def check_speaker_count(speakers: SpeakerCount) -> SpeakerCount:
    is_count = isinstance(speakers, int | np.integer) and not isinstance(speakers, bool)
    if not (1 <= int(speakers) <= _MOST_GROUPS if is_count else speakers == "auto"):
        raise InputError(
            f"speakers is auto, or a number from 1 to {_MOST_GROUPS}; not {speakers!r}"
        )
    return speakers


def speakers_to_find(utterance: Utterance, asked: SpeakerCount) -> SpeakerCount:
    """An utterance whose speaker the corpus names has one voice, unless a number is asked for."""
    is_named = utterance.speaker not in (utterance.id, utterance.recording.id)
    return 1 if is_named and asked == "auto" else asked


def diarize(
    frames: Floats, speech: Bools, spans: list[Span], speakers: SpeakerCount
) -> list[VoiceSpan]:
    """Split these spans where the speaker changes, and number the voices."""
    least, most = (1, np.inf) if speakers == "auto" else (speakers, speakers)
    if most == 1 or (speakers == "auto" and speech.sum() * STEP < _LEAST_SPEECH):
        return [VoiceSpan(*span, 0) for span in spans]
    blocks = _blocks(frames, speech, spans)
    count = -(-len(blocks.start) // _PART)
    parts = [*map(_Blocks._make, zip(*(np.array_split(e, count) for e in blocks), strict=True))]
    known = _find_voices(parts[0], least)
    for part in parts[1:]:
        known = join_voices(known + _find_voices(part, 1), least)
    for _ in range(2):
        known = join_voices(_reassigned(parts, known, least), least, most)
    labels = np.concatenate([_resegment(part, known.total) for part in parts])
    return _spans(blocks, labels, [start for start, _ in spans])


def _find_voices(blocks: _Blocks, least: int) -> Voices:
    """Make too many clusters, move their edges, and join those of one voice."""
    stretches, _ = _stretches(blocks, np.zeros(len(blocks.start), int))
    groups = max(min(len(stretches) // _PER_GROUP + 2, _MOST_GROUPS), least)
    voices = Voices.of(stretches, group_stretches(stretches, groups))
    return join_voices(_reassigned([blocks], voices, least), least)


def _reassigned(parts: list[_Blocks], voices: Voices, least: int) -> Voices:
    """The voices again, from the speech that fits each best. Those with too little are dropped."""
    found = [_stretches(part, _resegment(part, voices.total)) for part in parts]
    stretches, labels = map(np.concatenate, zip(*found, strict=True))
    counts = np.bincount(labels)
    kept = counts[labels] >= min(_FEWEST, len(labels) / _FEWEST_SHARE, counts.max())
    names, labels = np.unique(labels[kept], return_inverse=True)
    return Voices.of(stretches[kept], labels) if len(names) >= least else voices


def _stretches(blocks: _Blocks, labels: Ints) -> tuple[Floats, Ints]:
    """Embeddings of length 1, and labels, for stretches that keep within each label."""
    firsts, seconds, previous = [], 0.0, -1
    rows = zip(blocks.seconds.tolist(), blocks.pause.tolist(), labels.tolist(), strict=True)
    for block, (length, pause, label) in enumerate(rows):
        if label != previous or seconds >= (_STRETCH / 2 if pause > 0.7 else _STRETCH):
            firsts.append(block)
            seconds, previous = 0.0, label
        seconds += length
    lengths = np.add.reduceat(blocks.seconds, firsts)
    kept = lengths >= min(_STRETCH / 2, lengths.max())  # the scraps at the ends of turns say little
    stretches = _directions(np.add.reduceat(blocks.embedding, firsts)[kept])
    return stretches, labels[firsts][kept]


def _directions(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _resegment(blocks: _Blocks, voices: Floats) -> Ints:
    """The likeliest of these embeddings for each block, by the Viterbi algorithm."""
    if len(voices) == 1:
        return np.zeros(len(blocks.start), int)
    scores = _SHARPNESS * blocks.embedding @ _directions(voices).T
    costs = _CHANGE + blocks.pause * (_CHANGE_IN_PAUSE - _CHANGE)
    for before, row, cost in zip(scores, scores[1:], costs[1:].tolist(), strict=False):
        row += np.maximum(before - before.max(), -cost)
    best, behind = scores.argmax(axis=1), scores.max(axis=1, keepdims=True) - scores
    for block in range(len(best) - 1, 0, -1):
        if behind[block - 1, best[block]] <= costs[block]:
            best[block - 1] = best[block]
    return best


def _blocks(frames: Floats, speech: Bools, spans: list[Span]) -> _Blocks:
    level, slow = (smoothed(frames[:, LEVEL], reach) for reach in (2, 8))
    edges = [_edges(level, *span) for span in spans]
    start, end = (np.concatenate([each[s] for each in edges]) for s in (np.s_[:-1], np.s_[1:]))
    depths = (nearby_maximum(level, _NEARBY) - [level, slow])[:, start] / _PAUSE_DEPTH
    silence = smoothed(~speech, _NEARBY // 2)[start]  # a long pause counts for more than a deep one
    pause = (np.minimum(depths, 1).sum(axis=0) + silence) / 3
    pause[np.isin(start, [first for first, _ in spans])] = 1
    counted = np.flatnonzero(speech & is_audible(frames))
    sample = frames[speech.nonzero()[0][:: int(speech.sum()) // 30000 + 1]]
    band: Band = "narrow" if is_narrowband(sample) else "wide"
    model, places = voice_model(band), np.searchsorted(counted, np.append(start, end[-1]))
    sums = np.empty((len(start), len(model.centre)), np.float32)
    for first in range(0, len(start), _BATCH):
        own = places[first : first + _BATCH + 1]
        features = voice_features(frames[counted[own[0] : own[-1]]], band)
        supervectors = model.supervectors(features, own[:-1] - own[0])
        sums[first : first + _BATCH] = supervectors @ model.projection
    seconds = (np.diff(places) * STEP).astype(np.float32)
    return _Blocks(start, end, sums * STEP - np.outer(seconds, model.centre), seconds, pause)


def _edges(level: Floats, start: int, end: int) -> Ints:
    """A span's ends, and between them the quietest frame of each block's length."""
    first, count = start + _BLOCK, max((end - start) // _BLOCK - 2, 0)
    quietest = level[first : first + count * _BLOCK].reshape(count, _BLOCK).argmin(axis=1)
    return np.r_[start, first + _BLOCK * np.arange(count) + quietest, end]


def _spans(blocks: _Blocks, labels: Ints, starts: list[int]) -> list[VoiceSpan]:
    numbers = {label: n for n, label in enumerate(dict.fromkeys(labels.tolist()))}
    is_first = np.diff(labels, prepend=-1).astype(bool) | np.isin(blocks.start, starts)
    return [
        VoiceSpan(int(blocks.start[first]), int(blocks.end[last - 1]), numbers[labels[first]])
        for first, last in pairwise([*np.flatnonzero(is_first), len(labels)])
    ]
