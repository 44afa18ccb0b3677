"""Finding where a long text is spoken, with no acoustic model.

The usual flat start shares an utterance's frames evenly among its phones. Over minutes of speech
that is wrong by many seconds, and Viterbi training never recovers. Here each phone is one Gaussian,
and Baum-Welch weighs all paths near that even share. It needs a hint to set off: vowels are louder
than consonants, and a text shows which are which, since the two kinds tend to alternate.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.base.blas import one_blas_thread
from asr.base.progress import track
from asr.base.ragged import offsets_of
from asr.base.types import Bools, Floats, Ints
from asr.base.workers import Workers
from asr.train.long.clips import TextWord
from asr.train.long.excerpts import DIMENSIONS, FRAME, Excerpt
from asr.train.long.trellis import Chain, forward_backward

log = logging.getLogger(__name__)

_PAUSE = 0  # its number among the phones
_PAUSE_STAYS, _PAUSE_FOLLOWS, _PAUSE_FOLLOWS_SENTENCE = 0.75, 0.15, 0.6
_BAND = 800  # states, or about a minute of speech
_WIDER = 4  # times, once the phones are roughly known
_JUMP = 1e-15
_ITERATIONS, _LAST_ITERATIONS = 9, 3
_WORST = -12.0  # a log likelihood against the frame's best, so that no one frame forces a jump
_TRIED_FRAMES = 150_000  # summed over starts; little speech needs more starts, and affords them
_FEWEST_STARTS = 3
_CLEAR_GAIN, _FEW_JUMPS = 0.25, 0.008  # for each frame
_JUMP_COST = 100.0  # a wrong alignment may gain likelihood by fitting noise, but it jumps more
_LONGEST_STEP = 12  # states; the likeliest ones are no path, and may waver by a word or two
_LEAST_RUN = 12  # words between jumps; a shorter run fits by chance


class _Start(NamedTuple):
    """One way to set off. Any may end in a wrong alignment, which has a far lower likelihood."""

    hint: float  # how much likelier a vowel is in the louder frames; negative if kinds are swapped
    sharpness: float  # the scale of log likelihoods
    dimensions: int
    guess: int = 0  # which of an excerpt's guesses the band follows


_STARTS = [
    _Start(0.25, 1.0, DIMENSIONS),
    _Start(0.4, 1.3, 8),
    _Start(-0.25, 1.0, DIMENSIONS),
    _Start(0.5, 1.0, 5),
    _Start(0.5, 0.7, DIMENSIONS),
    _Start(0.15, 1.3, DIMENSIONS),
    _Start(-0.4, 1.3, 8),
    _Start(0.5, 1.0, DIMENSIONS),
    _Start(0.25, 1.0, 6),
    _Start(0.25, 1.6, 8),
    _Start(0.7, 0.7, 8),
    _Start(-0.5, 1.0, 5),
]


class _Task(NamedTuple):
    excerpt: Excerpt
    chain: Chain
    word: Ints  # of each state; a pause belongs to the word before it


class _Fit(NamedTuple):
    posteriors: Floats  # [the frames of all excerpts, phones]
    states: list[Ints]  # by excerpt and frame
    log_likelihood: float  # for each frame

    @property
    def jumps(self) -> float:
        """For each frame."""
        return sum(len(_jumps(each)) for each in self.states) / len(self.posteriors)


@one_blas_thread()
def place_words(excerpts: Sequence[Excerpt], workers: Workers) -> list[list[TextWord]]:
    """For each excerpt, the words found in it, in order of time. Doubtful ones are "wrong"."""
    names = sorted({phone for each in excerpts for word in each.phones for phone in word})
    numbers = {name: number for number, name in enumerate(names, _PAUSE + 1)}
    tasks = [_task(each, numbers) for each in excerpts]
    is_vowel = guess_vowels([task.chain.phone for task in tasks], len(names) + 1)
    fit, start = _best_fit(tasks, is_vowel, Workers(workers.jobs))
    for _ in range(_LAST_ITERATIONS):
        fit = _iterate(tasks, fit.posteriors, _Start(0, 1, DIMENSIONS, start.guess), _WIDER * _BAND)
    return [[*_words(task, states)] for task, states in zip(tasks, fit.states, strict=True)]


def guess_vowels(texts: Sequence[Ints], phones: int) -> Bools:
    """Split the phones into the two kinds that alternate most. The smaller kind are the vowels."""
    pairs = np.zeros((phones, phones))
    for text in texts:
        spoken = text[text != _PAUSE]
        np.add.at(pairs, (spoken[:-1], spoken[1:]), 1)
    pairs += pairs.T
    np.fill_diagonal(pairs, 0)
    counts = pairs.sum(axis=1)
    side = np.linalg.eigh(pairs / np.sqrt(np.outer(counts + 1, counts + 1)))[1][:, 0] > 0
    is_common = counts > 0.002 * counts.sum()
    return (side if side[is_common].sum() < (~side[is_common]).sum() else ~side) & (counts > 0)


def _task(excerpt: Excerpt, numbers: dict[str, int]) -> _Task:
    """A state for each phone, and after each word a pause that may be skipped."""
    phone = np.array(
        [n for word in excerpt.phones for n in (*map(numbers.get, word), _PAUSE)], np.int32
    )
    word = np.repeat(np.arange(len(excerpt.phones)), [len(each) + 1 for each in excerpt.phones])
    sentence = np.array([excerpt.written.words[n].sentence for n in excerpt.written.owner])
    ends_sentence = np.diff(sentence, append=-1) != 0
    pause = np.where(ends_sentence, _PAUSE_FOLLOWS_SENTENCE, _PAUSE_FOLLOWS)[word]
    is_pause, leaves = phone == _PAUSE, np.clip(excerpt.rate, 0.15, 0.7)
    stay = np.where(is_pause, _PAUSE_STAYS, 1 - leaves)
    step = np.roll(1 - stay, 1) * np.where(is_pause, pause, 1)
    skip = np.roll(is_pause * (1 - pause), 1) * leaves
    return _Task(excerpt, Chain(phone, *(a.astype(np.float32) for a in (stay, step, skip))), word)


def _best_fit(tasks: Sequence[_Task], is_vowel: Bools, workers: Workers) -> tuple[_Fit, _Start]:
    """Try a few starts, and the others too unless one has clearly found the text."""
    count = max(_TRIED_FRAMES // sum(len(task.excerpt.times) for task in tasks), _FEWEST_STARTS)
    guesses = range(max(len(task.excerpt.guesses) for task in tasks))
    tried: list[tuple[_Fit, _Start]] = []
    for batch in (_STARTS[:count], _STARTS[count:]):
        starts = [start._replace(guess=guess) for start in batch for guess in guesses]
        fits = workers.map(partial(_fit_from, tasks, is_vowel), starts)
        tried += zip(track(fits, "flat start", len(starts)), starts, strict=True)
        tried.sort(key=lambda pair: _JUMP_COST * pair[0].jumps - pair[0].log_likelihood)
        best, worst = tried[0][0], tried[-1][0]
        if best.log_likelihood - worst.log_likelihood > _CLEAR_GAIN and best.jumps < _FEW_JUMPS:
            break
    return tried[0]


def _fit_from(tasks: Sequence[_Task], is_vowel: Bools, start: _Start) -> _Fit:
    """The last iteration is the same for all starts, so that their likelihoods compare."""
    level = np.concatenate([task.excerpt.features[:, 0] for task in tasks])
    is_loud = np.concatenate([task.excerpt.is_loud for task in tasks])
    agrees = (level > np.median(level[is_loud]))[:, None] == is_vowel
    posteriors = is_loud[:, None] * np.where(agrees, 1 + start.hint, 1 - start.hint) / len(is_vowel)
    posteriors[:, _PAUSE] = ~is_loud
    for _ in range(_ITERATIONS - 1):
        posteriors = _iterate(tasks, posteriors, start, _BAND).posteriors
    fit = _iterate(tasks, posteriors, start._replace(sharpness=1, dimensions=DIMENSIONS), _BAND)
    log.debug("%s: log likelihood %.3f, %.4f jumps", start, fit.log_likelihood, fit.jumps)
    return fit


def _iterate(tasks: Sequence[_Task], posteriors: Floats, start: _Start, band: int) -> _Fit:
    features = np.concatenate([task.excerpt.features[:, : start.dimensions] for task in tasks])
    scores = start.sharpness * _log_likelihoods(features, posteriors.astype(np.float32, copy=False))
    best = scores.max(axis=1, keepdims=True)
    likelihoods = np.exp(np.maximum(scores - best, _WORST), dtype=np.float32)
    first = offsets_of([len(task.excerpt.times) for task in tasks])
    results = [
        forward_backward(task.chain, own, *_band(task, start.guess, band), _JUMP)
        for task, own in zip(tasks, np.split(likelihoods, first[1:-1]), strict=True)
    ]
    total = sum(each.log_likelihood for each in results) + best.sum(dtype=float)
    phones = np.concatenate([each.phones for each in results])
    return _Fit(phones, [each.state for each in results], total / len(features))


def _log_likelihoods(features: Floats, posteriors: Floats) -> Floats:
    """Of each frame under each phone's Gaussian. They share a full covariance."""
    counts, size = posteriors.sum(axis=0), features.shape[1]
    means = posteriors.T @ features / (counts[:, None] + 5)
    covariance = (features.T @ features - (means.T * counts) @ means) / len(features)
    precision = np.linalg.inv(covariance + 1e-3 * np.eye(size)).astype(np.float32)
    weights = precision @ means.T
    shared = np.linalg.slogdet(precision)[1] - ((features @ precision) * features).sum(axis=1)
    return features @ weights + (shared[:, None] - (means.T * weights).sum(axis=0)) / 2


def _band(task: _Task, guess: int, width: int) -> tuple[Ints, int]:
    """Each frame's first state, and how many it has."""
    guesses, states = task.excerpt.guesses, len(task.word)
    width, spoken = min(width, states), np.flatnonzero(task.chain.phone != _PAUSE)
    centre = spoken.take(guesses[min(guess, len(guesses) - 1)].astype(int), mode="clip")
    return np.maximum.accumulate(centre - width // 2).clip(0, states - width), width


def _jumps(states: Ints) -> Ints:
    """The frames that a jump leads to."""
    return np.flatnonzero(np.abs(np.diff(states)) > _LONGEST_STEP) + 1


def _words(task: _Task, states: Ints) -> Iterator[TextWord]:
    """An untranscribed stretch of no length marks each jump."""
    excerpt, spoken = task.excerpt, task.excerpt.written.spoken
    for frames in np.split(np.arange(len(states)), _jumps(states)):
        frames = frames[task.chain.phone[states[frames]] != _PAUSE]
        if not len(frames):
            continue
        word, times = np.maximum.accumulate(task.word[states[frames]]), excerpt.times[frames]
        yield TextWord("", times[0], times[0], "untranscribed")
        places = np.arange(word[0], word[-1] + 1)
        first, after = (np.searchsorted(word, places, side) for side in ("left", "right"))
        status = "ok" if len(places) >= _LEAST_RUN else "wrong"
        for place, start, end in zip(places, times[first], times[after - 1] + FRAME, strict=True):
            written = excerpt.written.words[excerpt.written.owner[place]]
            yield TextWord(
                spoken[place], start, max(start, end), status, spoken[place], "", written.speaker
            )
