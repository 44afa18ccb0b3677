"""Moving the boundaries of a forced alignment to where the sound changes.

An HMM sees 40 ms to each side of a frame, so its words swell into pauses, and training can leave
all its boundaries late. Here each boundary gets a distribution over nearby frames, from the cepstra
alone and from a prior around its first place. Its mean is the new time, finer than a frame.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.base.types import Floats, Ints
from asr.frontend.mfcc import BLANK, Cepstra, MfccSettings
from asr.recognize.forced import Forced
from asr.recognize.model import Model
from asr.search.phone_graph import PAUSE

# Times are in frames of 10 ms, and levels in decibels. See tools/benchmark_boundaries.py.
_OFFSETS = np.arange(-6, 6)
_NEAR = np.arange(-4, 3)
_PRIOR_BOUNDARIES = 400  # what the lateness that is expected of a model is worth
_SPREAD = 1.5  # of the prior
_PER_LAST_STATE, _USUAL_LAST_STATE = 1.2, 2.2  # a long one has taken frames from the next phone
_EVIDENCE = 2.0
_SLIGHT = 4.0  # a spectral difference that says little
_SHORTEST = 1.0
_SHORT_PAUSE = 7  # no longer than a stop's closure, so it is treated as a phone


class _Edge(NamedTuple):
    """How a word meets a pause."""

    inwards: int  # the direction of time, from the pause into the word
    swelling: float  # the prior's mean offset in quiet
    spread: float
    faint: float  # a sound this far below the word's loudest is no part of it


_EDGES = _Edge(1, 2.4, 2.5, 32.0), _Edge(-1, 3.5, 3.5, 26.0)
_BELOW_PHONE = 4.0, 22.0  # but that level stays within this range below the outer phone's loudest
_EDGE_OFFSETS = np.arange(-3, 22)  # into the word
_NOISY_TO_QUIET = 20.0, 42.0  # a word's peak over the noise, which hides its edges
_ABOVE_NOISE, _SOFTNESS, _EDGE_EVIDENCE = 2.0, 4.0, 1.5


def can_refine(model: Model) -> bool:
    """Whether its features are the cepstra that the method was made for."""
    mfcc = model.acoustics.front_end.mfcc
    return mfcc.kind == "mfcc" and 0.008 <= mfcc.step <= 0.0125


def refine_boundaries(aligned: Sequence[tuple[Forced, Cepstra]], model: Model) -> list[Floats]:
    """A new `first_frame`, in fractions of a frame, for each alignment of one speaker."""
    mfcc = model.acoustics.front_end.mfcc
    spectra = [_spectra(cepstra, mfcc) for _, cepstra in aligned]
    lateness = _lateness(
        [forced for forced, _ in aligned], spectra, model.constants.boundary_lateness / mfcc.step
    )
    refined = []
    for (forced, cepstra), spectrum in zip(aligned, spectra, strict=True):
        first, levels = (
            forced.first_frame.astype(float),
            np.stack([cepstra.loudness, spectrum[:, 0]]),
        )
        edges = [_edges(forced, levels, edge) for edge in _EDGES if forced.words]
        for places, offsets in *edges, _joints(forced, spectrum, lateness):
            first[places] = forced.first_frame[places] + offsets
        refined.append(_in_order(first, forced))
    return refined


def _spectra(cepstra: Cepstra, mfcc: MfccSettings) -> Floats:
    """Cepstra whose distances are those of log spectra, in decibels. The first is the level."""
    order = np.arange(mfcc.cepstra)
    lifter = 1 + mfcc.lifter / 2 * np.sin(np.pi * order / (mfcc.lifter or 1))
    decibels = (10 if mfcc.spectrum == "power" else 20) / np.log(10) / np.sqrt(mfcc.filters)
    scale = decibels / lifter
    if mfcc.energy:
        scale[0] = 10 / np.log(10)
    return cepstra.values[:, : mfcc.cepstra] * scale.astype(np.float32)


def _lateness(alignments: Sequence[Forced], spectra: Sequence[Floats], expected: float) -> float:
    """By how much the boundaries trail the fastest change of the spectrum, on average."""
    change, count = np.zeros(len(_NEAR)), 0
    for forced, spectrum in zip(alignments, spectra, strict=True):
        at = forced.first_frame[1:-1][np.minimum(forced.word[:-1], forced.word[1:]) != PAUSE]
        speed = np.linalg.norm(np.diff(spectrum, axis=0, prepend=spectrum[:1]), axis=1)
        change, count = (
            change + speed.take(at[:, None] + _NEAR, mode="clip").sum(axis=0),
            count + len(at),
        )
    top = int(change[1:-1].argmax()) + 1
    before, peak, after = change[top - 1 : top + 2]
    if not before < peak > after:
        return expected
    seen = -_NEAR[top] - (before - after) / (before - 2 * peak + after) / 2  # a parabola's vertex
    return (count * seen + _PRIOR_BOUNDARIES * expected) / (count + _PRIOR_BOUNDARIES)


def _joints(forced: Forced, spectra: Floats, lateness: float) -> tuple[Ints, Floats]:
    """Which boundaries lie between two phones, and their offsets.

    A place is the likelier, the more frames it puts with the phone that they are more like.
    """
    first, length = forced.first_frame, np.diff(forced.first_frame)
    is_sound = (forced.word != PAUSE) | (length <= _SHORT_PAUSE)
    is_sound[[0, -1]] = forced.word[[0, -1]] != PAUSE
    row = np.flatnonzero(is_sound[:-1] & is_sound[1:]) + 1
    at, sums = first[row], np.cumsum(np.vstack([spectra[:1] * 0, spectra]), axis=0, dtype=float)

    def mean(start: Ints, end: Ints) -> Floats:
        start = (start - round(lateness)).clip(0, len(spectra) - 1)
        end = (end - round(lateness)).clip(start + 1, len(spectra))
        return (sums[end] - sums[start]) / (end - start)[:, None]

    left, right = length[row - 1], length[row]
    before = mean(at - np.minimum(left * 3 // 4, 7), at - np.minimum(left // 4, 2))
    after = mean(at + np.minimum(right // 4, 2), at + np.minimum(right * 3 // 4 + 1, 7))
    change = after - before
    size = np.linalg.norm(change, axis=1, keepdims=True)
    near = (
        spectra[(at[:, None] + _OFFSETS).clip(0, len(spectra) - 1)] - (before + after)[:, None] / 2
    )
    direction = change / ((size + 1e-6) * (size + _SLIGHT))
    likeness = np.einsum("jod,jd->jo", near, direction).clip(-0.5, 0.5)  # to the second phone
    entered = np.flatnonzero(np.diff(forced.states, prepend=-1))
    last_state = at - entered[np.searchsorted(entered, at) - 1]
    expected = -lateness - _PER_LAST_STATE * np.log(last_state / _USUAL_LAST_STATE)
    prior = ((_OFFSETS - expected[:, None]) / _SPREAD) ** 2 / 2
    return row, _mean(_OFFSETS, _EVIDENCE * (likeness - likeness.cumsum(axis=1)) - prior)


def _edges(forced: Forced, levels: Floats, edge: _Edge) -> tuple[Ints, Floats]:
    """Which boundaries are such edges, and their offsets. `levels` has a row for each measure.

    A word lasts as long as it can be heard. Frames at the level of the noise say nothing.
    """
    first, is_word, is_end = forced.first_frame, forced.word != PAUSE, edge.inwards < 0
    rows = np.flatnonzero(is_word & ~np.roll(np.pad(is_word, 1, "edge"), edge.inwards)[1:-1])
    frames = np.arange(levels.shape[1])
    is_inner = frames < np.repeat(np.maximum(first[1:] - 2, first[:-1] + 1), np.diff(first))
    by_phone = np.maximum.reduceat(np.where(is_inner, levels, -np.inf), first[:-1], axis=1)
    by_word = np.maximum.reduceat(levels, forced.word_frames()[0], axis=1)
    limits = (by_phone[:, rows] - below for below in reversed(_BELOW_PHONE))
    faint = (by_word[:, forced.word[rows]] - edge.faint).clip(*limits)[:, :, None]
    sounding = levels[:, levels[0] >= min(BLANK, levels[0].max())]
    noise = np.sort(sounding)[:, sounding.shape[1] // 20, None, None] + _ABOVE_NOISE
    near = first[rows + is_end, None] - is_end + edge.inwards * _EDGE_OFFSETS
    level = levels[:, near.clip(0, frames[-1])]
    audible = np.minimum(level - faint, np.maximum(level - noise, 0)).max(axis=0) / _SOFTNESS
    within = np.maximum.accumulate(audible.clip(-1, 1), axis=1)  # a closure is part of its stop
    scores = _EDGE_EVIDENCE * (within - within.cumsum(axis=1))
    quiet = np.interp(by_word[0, forced.word[rows]] - noise[0, 0], _NOISY_TO_QUIET, (0, 1))
    scores -= ((_EDGE_OFFSETS - edge.swelling * quiet[:, None]) / edge.spread) ** 2 / 2
    scores[np.diff(first)[rows, None] - 2 < _EDGE_OFFSETS] = -np.inf
    return rows + is_end, edge.inwards * _mean(_EDGE_OFFSETS, scores)


def _mean(values: Ints, scores: Floats) -> Floats:
    """The mean of `values` under each row of unnormalised log probabilities."""
    weight = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weight @ values / weight.sum(axis=1)


def _in_order(first: Floats, forced: Forced) -> Floats:
    """Keep every phone and the whole within bounds. Boundaries that cross meet halfway."""
    least = np.append(0, np.cumsum((forced.word != PAUSE) * _SHORTEST))
    slack = (first - least).clip(0, forced.first_frame[-1] - least[-1])
    return least + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
