"""Stretches of long recordings, each with the part of its text that it may hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.base.ragged import offsets_of
from asr.base.types import Bools, Floats, Ints, Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance, script_of
from asr.frontend.mfcc import BLANK, MfccSettings
from asr.frontend.normalisation import estimate_normalisation
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.words import Written
from asr.lexicon.written import TextReader
from asr.speech.groups import or_skipped
from asr.speech.segments import SpeechSegment, find_segments
from asr.speech.sources import AudioSource

FRAME: Seconds = 0.03  # a coarse frame, of which a phone has two or three
DIMENSIONS = 13

_TOTAL: Seconds = 1800.0  # of all excerpts
_SHORTEST, _LONGEST = 150.0, 900.0  # seconds from one recording's start or end
_LOUD_RANGE = 30.0  # decibels below the loud frames
_PAUSE_FRAMES = 3  # kept on each side of speech


class Excerpt(NamedTuple):
    utterance: Utterance
    written: Written  # the whole text
    phones: list[Sequence[str]]  # of each of its spoken words
    features: Floats  # of coarse frames, without the middles of long pauses
    is_loud: Bools
    times: Floats  # at which the frames begin
    # For each frame, how many of the text's phones are expected before it: by the text's time
    # stamps, if it has any, and last by an even rate of speech.
    guesses: list[Floats]
    rate: float  # phones for each loud frame


class _Frames(NamedTuple):
    features: Floats
    is_loud: Bools
    times: Floats
    progress: Floats  # the share of the recording's loud frames that come before
    rate: float  # the share that one loud frame makes up


def find_excerpts(
    sources: Sequence[AudioSource],
    lexicon: Lexicon,
    language: str | None,
    mfcc: MfccSettings,
    workers: Workers,
) -> list[Excerpt]:
    """Half an hour at most, from the recordings' ends, where the place in the text is surest."""
    chosen = _spread(sources)
    length = _length(chosen)
    with_tails = len(chosen) == 1
    found = workers.map(
        partial(_read, mfcc, length, with_tails), [each.utterance.anchored() for each in chosen]
    )
    reader, excerpts = TextReader(lexicon, language), list[Excerpt]()
    texts = [reader.read(script_of(each.utterance)) for each in chosen]
    known = lexicon.pronounce(word for text in texts for word in text.spoken)
    for source, written, parts in zip(chosen, texts, found, strict=True):
        if not isinstance(parts, Skipped) and written.spoken:
            excerpts += (_excerpt(source.utterance, written, known, part) for part in parts)
    return excerpts


def _spread(sources: Sequence[AudioSource]) -> list[AudioSource]:
    count = min(len(sources), int(_TOTAL / min(_SHORTEST, *(each.duration for each in sources))))
    return [sources[number * len(sources) // count] for number in range(count)]


def _length(sources: Sequence[AudioSource]) -> Seconds:
    """The longest excerpt with which all together stay within the total."""
    lengths = np.linspace(_LONGEST, 0, 100, endpoint=False)
    totals = np.minimum.outer(lengths, [each.duration for each in sources]).sum(axis=1)
    return float(lengths[np.argmax(totals <= _TOTAL)])


def _read(
    mfcc: MfccSettings, length: Seconds, with_tail: bool, utterance: Utterance
) -> list[_Frames] | Skipped:
    find = partial(find_segments, mfcc=mfcc, surely_speech=True, speakers="auto")
    segments = or_skipped(utterance, lambda: find(AudioSource.of(utterance)))
    if isinstance(segments, Skipped):
        return segments
    features, is_loud, times = _coarse_frames(segments, mfcc)
    if is_loud.sum() < 2:
        return []
    progress, in_head = np.cumsum(is_loud) / is_loud.sum(), times < times[0] + length
    parts = [in_head, with_tail & ~in_head & (times > times[-1] - length)]
    return [
        _Frames(
            _standardised(features[part], is_loud[part]),
            is_loud[part],
            times[part],
            progress[part],
            1 / is_loud.sum(),
        )
        for part in parts
        if is_loud[part].sum() > 1
    ]


def _coarse_frames(
    segments: Sequence[SpeechSegment], mfcc: MfccSettings
) -> tuple[Floats, Bools, Floats]:
    """Each voice's mean is removed, since one Gaussian for a phone must serve them all."""
    hop, rows, step = max(round(FRAME / mfcc.step), 1), [], mfcc.step
    centred = replace(mfcc, normalise="mean", normalise_over="loud")
    normalise = {
        voice: estimate_normalisation(centred, [s.cepstra for s in segments if s.voice == voice])
        for voice in {each.voice for each in segments}
    }
    for segment in segments:
        values, loudness = normalise[segment.voice](segment.cepstra)
        times = segment.start + step * np.arange(len(values))
        count = len(values) // hop
        table = np.column_stack([times - step * (hop - 1) / 2, loudness, values[:, :DIMENSIONS]])
        rows.append(table[: count * hop].reshape(count, hop, table.shape[1]).mean(axis=1))
    table = np.concatenate(rows) if rows else np.zeros((0, 3))
    if not (sounding := table[:, 1] > BLANK).any():
        return table[:0, 2:], sounding[:0], table[:0, 0]
    floor, peak = np.percentile(table[sounding, 1], [3, 95])
    is_loud = table[:, 1] > max(peak - _LOUD_RANGE, floor + 0.3 * (peak - floor))
    near = np.convolve(is_loud, np.ones(2 * _PAUSE_FRAMES + 1))[_PAUSE_FRAMES:-_PAUSE_FRAMES] > 0
    return table[near, 2:], is_loud[near], table[near, 0]


def _standardised(features: Floats, is_loud: Bools) -> Floats:
    loud = features[is_loud]
    scaled = (features - loud.mean(axis=0)) / (loud.std(axis=0) + 1e-3)
    return scaled.clip(-5, 5).astype(np.float32)  # digital silence lies far outside


def _excerpt(
    utterance: Utterance,
    written: Written,
    known: Mapping[str, tuple[Pronunciation, ...]],
    frames: _Frames,
) -> Excerpt:
    """A word that has no pronunciation is one phone of its own kind."""
    phones: list[Sequence[str]] = [
        known[w][0].phones if w in known else "?" for w in written.spoken
    ]
    first = offsets_of([len(each) for each in phones])
    guesses = [*_by_stamps(written, first, frames.times), frames.progress * first[-1]]
    return Excerpt(utterance, written, phones, *frames[:3], guesses, frames.rate * first[-1])


def _by_stamps(written: Written, first_phone: Ints, times: Floats) -> list[Floats]:
    """Nothing if the text has no stamps to speak of."""
    stamps: dict[Seconds, int] = {}
    for place, owner in enumerate(written.owner):
        if stamp := written.script.turns[written.words[owner].turn].times:
            stamps.setdefault(stamp[0], first_phone[place])
    if len(stamps) < 3:
        return []
    return [np.interp(times, np.maximum.accumulate([*stamps]), [*stamps.values()])]
