"""Telling whether a start without a model has found the text.

A model that is trained on a wrong alignment learns it by heart, and then confirms it: on a minute
of speech it matches most of any text. So a part of the audio is kept from it, and must match too.
"""

import logging
from collections.abc import Sequence

import numpy as np

from asr.base.types import Bools, Floats, Seconds
from asr.train.long.aligning import AlignedText
from asr.train.long.clips import TextWord

log = logging.getLogger(__name__)

_PERIOD, _HELD = 40.0, 10.0  # seconds; the last part of each period is held out
_PLENTY: Seconds = 1800.0  # a small model cannot learn so much by heart
_LEAST_RATIO = 0.7  # of matching words a second, in the held-out audio and in the rest


def without_held_out(texts: Sequence[AlignedText]) -> list[AlignedText]:
    """The texts, with the words in held-out audio marked as wrong."""
    if _is_plenty(texts):
        return list(texts)

    def marked(word: TextWord, start: Seconds) -> TextWord:
        is_held = _is_held(np.array([word.start, word.end]) - start).any()
        return word._replace(status="wrong") if is_held else word

    return [t._replace(words=[marked(w, t.utterance.start) for w in t.words]) for t in texts]


def is_confirmed(texts: Sequence[AlignedText]) -> bool:
    """Whether most of some text matches, and about as well in the held-out audio."""
    found = [text for text in texts if text.matching > len(text.words) / 2]
    if not found or _is_plenty(texts):
        return bool(found)
    words = [w.start - t.utterance.start for t in found for w in t.words if w.status == "ok"]
    seconds = np.concatenate([np.arange(0, text.duration, 0.1) for text in found])
    held_words, held_time = _is_held(np.array(words)).mean(), _is_held(seconds).mean()
    ratio = held_words * (1 - held_time) / max(held_time * (1 - held_words), 1e-9)
    log.debug("held-out audio matches %.2f times as well as the rest", ratio)
    return bool(ratio >= _LEAST_RATIO)


def _is_plenty(texts: Sequence[AlignedText]) -> bool:
    return sum(text.duration for text in texts) >= _PLENTY


def _is_held(times: Floats) -> Bools:
    return times % _PERIOD >= _PERIOD - _HELD
