"""Finding the speech in a recording of any length, or in a stream, and cutting it at pauses."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from asr.base.types import Bools, Floats, Seconds
from asr.speech.classifier import FUTURE, PAST, speech_odds
from asr.speech.spectra import LEVEL, STEP, SpectrumAnalyser, nearby_maximum, smoothed

LONGEST: Seconds = 30.0
PAUSE: Seconds = 0.7
RECENT: Seconds = 4.0  # what a stream's detector looks back on

_POSSIBLE = -1.0  # log odds, above which a frame may be speech
_LIKELY = 1.0  # log odds, above which a frame is evidence
# The evidence that a stretch needs, in log odds times seconds. It needs more for each second of
# other sound as loud nearby, since now and then a moment of a chainsaw or a tune is like a word.
_ENOUGH, _PER_RIVAL = 0.1, 1.0
_NEARBY, _AS_LOUD = 100, 10.0  # frames; decibels
_FADED, _FADING = 35.0, 10  # decibels under the loudest of the frames on either side; those frames
_FAR_BELOW, _LEAST_QUIET = 22.0, 1.5  # decibels under the loudest frame; seconds of such speech
_MARGIN = 15  # frames kept around speech, for its faint start and end

Span = tuple[int, int]  # the first frame, and the one after the last


def detect_speech(frames: Floats, is_expected: bool = False) -> Bools:
    """By frame. A stretch between pauses is speech if enough of it surely is.

    Where speech `is_expected`, whatever may be speech counts.
    """
    return _decide(judge(frames), frames[:, LEVEL].astype(np.float32), is_expected)


def judge(frames: Floats, first: int = 0) -> Floats:
    """The log odds of speech from this frame on. Neighbours are alike, so one in two is judged."""
    return speech_odds(frames, np.arange(first, len(frames), 2)).repeat(2)[: len(frames) - first]


class LiveDetector:
    """The same for a stream. It revises its view of the last 0.3 s as more is heard."""

    def __init__(self, rate: int) -> None:
        self._analyser = SpectrumAnalyser(rate)
        self._frames = self._analyser.feed(np.zeros(0, np.float32))
        self._odds = np.zeros(0, np.float32)
        self.recent_speech = self._frames  # the frames of the last speech that was heard

    def feed(self, samples: Floats) -> Bools:
        """Which of the recent frames, up to the newest, hold speech."""
        new, settled = self._analyser.feed(samples), max(len(self._frames) - FUTURE, 0)
        frames, kept = np.concatenate([self._frames, new]), max(round(RECENT / STEP), PAST + FUTURE)
        odds = np.concatenate([self._odds[:settled], judge(frames, settled)])
        self._frames, self._odds = frames[-kept:], odds[-kept:]
        speech = _decide(self._odds, self._frames[:, LEVEL].astype(np.float32), False)
        if speech.sum() >= len(self.recent_speech) or speech[-FUTURE:].any():
            self.recent_speech = self._frames[speech]
        return speech


def _decide(odds: Floats, level: Floats, is_expected: bool) -> Bools:
    speech = odds > _POSSIBLE
    for start, end in [] if is_expected else runs(speech, PAUSE):
        evidence = np.maximum(odds[start:end] - _LIKELY, 0).sum() * STEP
        nearby, own = slice(max(start - _NEARBY, 0), end + _NEARBY), level[start:end]
        is_loud = level[nearby] > own[speech[start:end]].max() - _AS_LOUD
        rivals = min(int(np.sum(is_loud & (odds[nearby] <= _POSSIBLE))), 2 * _NEARBY) * STEP
        if evidence < _ENOUGH + _PER_RIVAL * rivals:
            speech[start:end] = False
    return speech & (level > nearby_maximum(level, _FADING) - _FADED) if speech.any() else speech


def runs(marked: Bools, gap: Seconds = 0.0) -> list[Span]:
    """The stretches of marked frames, joined across gaps of up to this length."""
    frames = np.flatnonzero(marked)
    if not len(frames):
        return []
    breaks = np.flatnonzero(np.diff(frames) > 1 + round(gap / STEP))
    starts, ends = frames[np.r_[0, breaks + 1]], frames[np.r_[breaks, -1]] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def speech_spans(speech: Bools) -> list[Span]:
    """The stretches between pauses, each with a margin. They do not overlap."""
    return [
        (max(start - _MARGIN, 0), min(end + _MARGIN, len(speech)))
        for start, end in runs(speech, PAUSE)
    ]


def cut_span(frames: Floats, speech: Bools, span: Span, longest: Seconds = LONGEST) -> list[Span]:
    """Cut where speech goes on at another level, and what is too long at its quietest moments."""
    (start, end), most = span, int(longest / STEP)
    level, cuts = frames[start:end, LEVEL].astype(np.float32), [0]
    slow = smoothed(level, _MARGIN // 2)
    for jump in [*_level_jumps(level, speech[start:end]), end - start]:
        while jump - cuts[-1] > most:
            first, last = cuts[-1] + most // 6, min(cuts[-1] + most, jump - most // 6)
            cuts.append(first + int(slow[first:last].argmin()))
        cuts.append(jump)
    return [(start + first, start + last) for first, last in pairwise(cuts)]


def _level_jumps(level: Floats, speech: Bools) -> Iterator[int]:
    """The quietest frame at each end of a stretch of speech that stays far below the rest."""
    for start, end in runs(level < level.max() - _FAR_BELOW):
        if np.count_nonzero(speech[start:end]) * STEP >= _LEAST_QUIET:
            if start > _MARGIN:
                yield start + int(level[start : start + _MARGIN].argmin())
            if end < len(level) - _MARGIN:
                yield end - _MARGIN + int(level[end - _MARGIN : end].argmin())
