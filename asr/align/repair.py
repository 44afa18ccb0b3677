"""Finding where a text and its audio disagree, and aligning the text around those faults."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.align.alignment import Status
from asr.align.anchors import match_words
from asr.align.biased import Recognised
from asr.align.goodness import ScoredAudio
from asr.base.types import Bools, Floats
from asr.frontend.normalisation import loud_frames
from asr.lexicon.written import NOISE_WORD
from asr.recognize.forced import Forced, TextToken, force, forced_costs
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import Vocabulary

_SUSPECT = 10.0  # a mean GOP cost over _WINDOW frames
_SUSPECT_RATIO, _SURELY_SUSPECT = 4.0, 17.0  # it rises with the mean cost of all speech, up to this
_WINDOW = 20
_HARMLESS = 3.0, 8.0  # the GOP cost of a frame in a pause, and in a word, that raises no doubt
_PER_WRONG_PHONE, _LEAST_DOUBT = 150.0, 240.0  # less seldom proves to be a fault
_REACH = 20  # frames on each side, as a fault pushes its neighbours about

# The acoustic cost by which recognised words must win. They were picked for their fit, so some is
# due, and more on speech that no words fit well: a share of its mean GOP cost for each frame.
_MARGIN, _MARGIN_PER_WORD, _MARGIN_PER_COST = 50.0, 10.0, 0.52
_NO_ROOM = 1.6  # margins by which leaving words out must win, or they are timed and marked
_LAST_BEAM = 3000.0  # a long sound that is unlike speech can hold a narrower one in the wrong word
_WORD_FRAMES, _ABOVE_NOISE = 12, 15.0  # the frames of sound that a word needs, and their decibels
_BY_CHANCE = 3  # words
_SQUEEZE = 3  # a phone's usual least frames


class Fault(NamedTuple):
    words: range  # of the text
    heard: Sequence[str]  # what was said in their place

    @property
    def is_crowded(self) -> bool:
        """Whether the text has far more words than were said."""
        return len(self.words) > 2 * len(self.heard) + bool(self.heard)


class Part(NamedTuple):
    """Some frames of a passage, and the alignment of some of its words with them."""

    words: range
    frames: slice
    status: Status
    forced: Forced | None = None  # of just these words and frames; None if untranscribed
    heard: Sequence[str] = ()


def nearby_sum(values: Floats | Bools, width: int) -> Floats:
    return np.convolve(values, np.ones(width))[width // 2 :][: len(values)]


def is_suspect(costs: Floats, limit: float = _SUSPECT) -> Bools:
    """By frame, whether the audio around it fits so badly that the text may be wrong."""
    return nearby_sum(costs, _WINDOW) >= limit * min(_WINDOW, len(costs))


def suspect_stretches(
    forced: Forced, costs: Floats, goodness: Floats
) -> Iterator[tuple[slice, slice]]:
    """The words and frames that are worth a search, by GOP costs and goodness. No word is cut."""
    word = np.repeat(forced.word, np.diff(forced.first_frame))
    usual = costs[word != PAUSE].mean() if forced.words else 0
    limit = np.clip(_SUSPECT_RATIO * usual, _SUSPECT, _SURELY_SUSPECT)
    doubt = np.maximum(costs - np.where(word == PAUSE, *_HARMLESS), 0)
    doubt[forced.first_frame[:-1][forced.word != PAUSE]] += _PER_WRONG_PHONE * (1 - goodness)
    near = nearby_sum(is_suspect(costs, limit), 2 * _REACH) > 0
    near |= np.isin(word, word[near]) & (word != PAUSE)
    for start, end in np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2):
        if doubt[start:end].sum() >= _LEAST_DOUBT:
            first, last = (word[:frame].max(initial=PAUSE) + 1 for frame in (start, end))
            yield slice(first, last), slice(start, end)


class Comparison(NamedTuple):
    """A text, and what a search has recognised in its audio."""

    text: Sequence[str]
    heard: Recognised
    audio: ScoredAudio
    loudness: Floats
    vocabulary: Vocabulary  # of both, and of NOISE_WORD

    def faults(self) -> list[Fault]:
        """The differences in which the audio clearly supports the recognised words."""
        text, words = self.text, self.heard.words
        pairs = [(-1, -1), *match_words(text, words), (len(text), len(words))]
        gaps = ((range(i + 1, k), range(j + 1, m)) for (i, j), (k, m) in pairwise(pairs))
        if not (differences := [(ours, theirs) for ours, theirs in gaps if ours or theirs]):
            return []
        trials = [trial for difference in differences for trial in self._trials(*difference)]
        costs = forced_costs(
            trials, self.audio.features, self.audio.model, self.vocabulary
        ).tolist()
        due, faults = self._due_by_frame(), []
        for n, (ours, theirs) in enumerate(differences):
            margin = _MARGIN + _MARGIN_PER_WORD * len(theirs) + due[slice(*trials[2 * n][1:])].sum()
            own, other = costs[2 * n : 2 * n + 2]
            if own <= other + margin < np.inf:
                continue
            is_close = not theirs and own <= other + _NO_ROOM * margin < np.inf
            is_crowded = Fault(ours, words[theirs.start : theirs.stop]).is_crowded
            if is_close or (is_crowded and own < np.inf and self._has_room(ours, theirs)):
                faults.append(Fault(ours, text[ours.start : ours.stop]))  # timed, but marked
            else:
                faults += self._narrowed(ours, theirs)
        return self._merged(faults)

    def parts(self, faults: Sequence[Fault]) -> list[Part]:
        """Align the text, each word with its own phones. Words that have no room are left out.

        What was really said holds each fault's place first, so that no neighbour is pushed aside.
        """
        runs: list[tuple[Status, Fault]] = []
        done = 0
        for fault in [*faults, Fault(range(len(self.text), len(self.text)), [])]:
            runs.append(
                ("ok", Fault(range(done, fault.words.start), self.text[done : fault.words.start]))
            )
            runs.append(("wrong", fault))
            done = fault.words.stop
        runs = [run for run in runs if run[1].heard]
        forced = self._force([word for _, run in runs for word in run.heard], slice(None))
        if forced is None or not runs:
            return []
        (starts, ends), after = forced.word_frames(), np.cumsum([len(run.heard) for _, run in runs])
        starts, ends = starts[[0, *after[:-1]]], ends[after - 1]
        cuts = [0, *(ends[:-1] + starts[1:]) // 2, len(self.audio.features)]
        spoken, rooms = map(slice, starts, ends), map(slice, cuts, cuts[1:])
        return [
            Part(run.words, room, status, forced.part(room))
            if status == "ok"
            else self._part(run, said, room)
            for (status, run), said, room in zip(runs, spoken, rooms, strict=True)
        ]

    def _has_room(self, ours: range, theirs: range) -> bool:
        """Whether there is enough sound for the words between their recognised neighbours."""
        _, starts, ends = self.heard
        gap = slice(
            ends[theirs.start - 1] if theirs.start else 0, next(iter(starts[theirs.stop :]), None)
        )
        is_sound = loud_frames(self.loudness) & (
            self.loudness > np.percentile(self.loudness, 5) + _ABOVE_NOISE
        )
        return bool(is_sound[gap].sum() >= _WORD_FRAMES * len(ours))

    def _merged(self, faults: list[Fault]) -> list[Fault]:
        """Join words that lack room with surplus speech nearby: a few words match by chance."""
        merged: list[Fault] = []
        for fault in faults:
            if merged and 0 < fault.words.start - (last := merged[-1]).words.stop <= _BY_CHANCE:
                pair = sorted((last, fault), key=lambda each: len(each.heard) - len(each.words))
                if pair[0].is_crowded and len(pair[1].heard) > len(pair[1].words):
                    heard = [
                        *last.heard,
                        *self.text[last.words.stop : fault.words.start],
                        *fault.heard,
                    ]
                    fault = Fault(range(merged.pop().words.start, fault.words.stop), heard)
            merged.append(fault)
        return merged

    def _part(self, run: Fault, spoken: slice, room: slice) -> Part:
        words = self.text[run.words.start : run.words.stop]
        frames = spoken if run.is_crowded else room
        forced = self._force(words, frames) if words else None
        if words and not forced and not run.is_crowded:
            forced = self._squeeze(words, frames)
        if forced is None:
            return Part(range(0), spoken, "untranscribed", None, run.heard)
        return Part(run.words, frames, "wrong", forced, run.heard if run.heard != words else ())

    def _trials(self, ours: range, theirs: range) -> list[tuple[list[str], int, int]]:
        """The text's words and the recognised ones, each between the same matching neighbours."""
        words, starts, ends = self.heard
        before, after = words[max(theirs.start - 1, 0) : theirs.start], words[theirs.stop :][:1]
        start = starts[theirs.start - 1] if before else 0
        end = ends[theirs.stop] if after else len(self.audio.features)
        rivals = self.text[ours.start : ours.stop], words[theirs.start : theirs.stop]
        return [([*before, *each, *after], start, end) for each in rivals]

    def _due_by_frame(self) -> Floats:
        forced = self._force(self.heard.words, slice(None)) if self.heard.words else None
        if forced is None:
            return np.zeros(len(self.audio.features))
        is_word = np.repeat(forced.word != PAUSE, np.diff(forced.first_frame))
        return is_word * _MARGIN_PER_COST * self.audio.gop_costs(forced.states)[is_word].mean()

    def _narrowed(self, ours: range, theirs: range) -> list[Fault]:
        """A few words in the place of much speech get the piece of it that suits them best."""
        own = slice(theirs.start, theirs.stop)
        words, starts, ends = self.heard.words[own], self.heard.starts[own], self.heard.ends[own]
        if not ours or len(theirs) <= 2 * len(ours) + 1:
            return [Fault(ours, words)]
        noise: TextToken = [((), 0.0), ((NOISE_WORD,), 0.0)]
        tokens = [noise, *self.text[ours.start : ours.stop], noise]
        forced = force(
            tokens, self.audio.features[starts[0] : ends[-1]], self.audio.model, self.vocabulary
        )
        if forced is None:
            return [Fault(ours, words)]
        rows = np.flatnonzero((forced.token > 0) & (forced.token <= len(ours)))
        begin, end = starts[0] + forced.first_frame[[rows[0], rows[-1] + 1]]
        first, last = np.searchsorted(ends, begin, "right"), np.searchsorted(starts, end)
        before, after = range(ours.start, ours.start), range(ours.stop, ours.stop)
        faults = (
            Fault(before, words[:first]),
            Fault(ours, words[first:last]),
            Fault(after, words[last:]),
        )
        return [fault for fault in faults if fault.words or fault.heard]

    def _force(self, words: Sequence[str], frames: slice) -> Forced | None:
        inputs = words, self.audio.features[frames], self.audio.model, self.vocabulary
        return force(*inputs) or force(*inputs, _LAST_BEAM)

    def _squeeze(self, words: Sequence[str], frames: slice) -> Forced | None:
        """Align with phones as short as one frame."""
        slowed = self.audio.features[frames].repeat(_SQUEEZE, axis=0)
        forced = force(words, slowed, self.audio.model, self.vocabulary)
        if forced is None or not np.diff(first := forced.first_frame // _SQUEEZE).all():
            return None
        return forced._replace(first_frame=first, states=forced.states[_SQUEEZE - 1 :: _SQUEEZE])
