"""Cutting an aligned recording into clips whose text matches their audio."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

from asr.align.alignment import AlignedWord
from asr.base.types import Seconds
from asr.corpus.listing import as_id
from asr.corpus.utterance import Utterance

LONGEST_CLIP: Seconds = 15.0

_PAUSE: Seconds = 0.1  # the shortest gap between words that counts as one
_LONG_PAUSE: Seconds = 1.0  # it ends a clip, since it may hold music or other noise
_MARGIN: Seconds = 0.3  # of a pause, kept at each end of a clip
_LONG_NOTE: Seconds = 2.0
_SENTENCE_END: Seconds = 0.5  # what a sentence's end adds to a pause, as a place to cut
_SHORTEST_REST: Seconds = 1.5
_NEAR = 2  # words from a mismatch, within which a pause is worth going back to
_LEAST_WORDS = 4  # in a row beside a mismatch; fewer may agree by chance
_REASONS = {
    "wrong": "other words were spoken",
    "unspoken": "the text was not spoken",
    "untranscribed": "the text lacks this speech",
}


class TextWord(NamedTuple):
    """What cutting needs of an `AlignedWord`, in plain values."""

    text: str
    start: Seconds
    end: Seconds
    status: str = "ok"
    reading: str = ""
    heard: str = ""
    speaker: str | None = None
    sentence: int = 0
    is_note: bool = False

    @classmethod
    def of(cls, item: AlignedWord) -> "TextWord":
        word = item.written
        place = (word.speaker, word.sentence, word.kind == "note") if word else (None, 0, False)
        return cls(item.text, item.start, item.end, item.status, item.reading, item.heard, *place)


class Clip(NamedTuple):
    utterance: Utterance  # a part of the long one's recording, with its text as written
    words: tuple[str, ...]  # as they were spoken
    source: Utterance  # the long one


class LeftOut(NamedTuple):
    """A stretch of audio or of text, or of both, that is in no clip."""

    id: str  # of the long utterance
    start: Seconds
    end: Seconds
    reason: str
    text: str
    heard: str  # a rough guess at what was said instead
    words: tuple[str, ...]  # the text as it would be spoken


def cut_words(
    utterance: Utterance,
    duration: Seconds,
    words: Sequence[TextWord],
    longest: Seconds = LONGEST_CLIP,
    only_at_pauses: bool = False,
) -> tuple[list[Clip], list[LeftOut]]:
    """Clips of one speaker each, and what lies between them.

    Beside a mismatch, a clip ends at the nearest pause. Unless `only_at_pauses`, it ends between
    two words where that pause is far off, which keeps much more of a faulty text.
    """
    gaps = _gaps(words, utterance.start, utterance.start + duration)
    runs = (_trimmed(run, words, gaps, only_at_pauses) for run in _runs(words, gaps))
    pieces = [piece for run in runs if run for piece in _split(run, words, gaps, longest)]
    clips, digits = [], max(4, len(str(len(pieces))))
    for number, piece in enumerate(pieces, 1):
        own, label = words[piece.start : piece.stop], words[piece.start].speaker
        part = replace(
            utterance,
            id=f"{utterance.id}-{number:0{digits}}",
            speaker=as_id(f"{utterance.speaker}-{label}") if label else utterance.speaker,
            text=_text(own),
            start=round(own[0].start - min(gaps[piece.start] / 2, _MARGIN), 3),
            end=round(own[-1].end + min(gaps[piece.stop] / 2, _MARGIN), 3),
            script=None,
        )
        clips.append(Clip(part, _spoken(own), utterance))
    kept = {number for piece in pieces for number in piece}
    groups = groupby(range(len(words)), kept.__contains__)
    rests = ([words[n] for n in numbers] for is_kept, numbers in groups if not is_kept)
    return clips, [left_out_stretch(utterance, rest) for rest in rests]


def _gaps(words: Sequence[TextWord], start: Seconds, end: Seconds) -> list[Seconds]:
    """The silence before each word, and after the last. At the ends, both halves are the word's."""
    is_timed = [word.status != "unspoken" for word in words]
    timed = [word for word, has_time in zip(words, is_timed, strict=True) if has_time]
    if not timed:
        return [0.0] * (len(words) + 1)
    ends = [2 * start - timed[0].start, *(word.end for word in timed)]
    starts = [*(word.start for word in timed), 2 * end - timed[-1].end]
    places = accumulate(is_timed, initial=0)
    return [max(starts[place] - ends[place], 0.0) for place in places]


def _matches(word: TextWord) -> bool:
    return word.status == "ok" and not (word.is_note and word.end - word.start > _LONG_NOTE)


def _runs(words: Sequence[TextWord], gaps: Sequence[Seconds]) -> Iterator[range]:
    """Matching words of one speaker, with no long pause between them."""
    first = 0
    for number, word in enumerate(words):
        if not _matches(word):
            yield range(first, number)
            first = number + 1
        elif gaps[number] > _LONG_PAUSE or word.speaker != words[first].speaker:
            yield range(first, number)
            first = number
    yield range(first, len(words))


def _trimmed(
    run: range, words: Sequence[TextWord], gaps: Sequence[Seconds], only_at_pauses: bool
) -> range:
    """Where no pause sets it off, the word beside a mismatch may hold a piece of that."""
    beside = [words[n] for n in (run.start - 1, run.stop) if 0 <= n < len(words)]
    if len(run) < _LEAST_WORDS and any(word.status != "ok" for word in beside):
        return range(0)
    places = range(run.start, run.stop + 1)
    pauses = [n for n in places if gaps[n] >= _PAUSE - 1e-6 or n in (0, len(words))]
    first, last = (pauses[0], pauses[-1]) if pauses else (run.stop, run.start)
    if not only_at_pauses:
        first = first if first - run.start <= _NEAR else run.start + 1
        last = last if run.stop - last <= _NEAR else run.stop - 1
    return range(0) if all(word.is_note for word in words[first:last]) else range(first, last)


def _split(
    run: range, words: Sequence[TextWord], gaps: Sequence[Seconds], longest: Seconds
) -> Iterator[range]:
    """Cut at the longest pauses, and by preference where a sentence ends."""
    first, end, room = run.start, words[run.stop - 1].end, longest - 2 * _MARGIN

    def merit(place: int) -> tuple[bool, bool, float]:
        lengths = words[place - 1].end - words[first].start, end - words[place].start
        is_even = lengths[0] >= room / 4 and lengths[1] >= _SHORTEST_REST
        ends_sentence = words[place].sentence != words[place - 1].sentence
        return gaps[place] >= _PAUSE, is_even, gaps[place] + _SENTENCE_END * ends_sentence

    while end - words[first].start > room and run.stop - first > 1:
        last = first + 1
        while last + 1 < run.stop and words[last].end - words[first].start <= room:
            last += 1
        place = max(range(last, first, -1), key=merit)
        yield range(first, place)
        first = place
    yield range(first, run.stop)


def left_out_stretch(utterance: Utterance, words: Sequence[TextWord]) -> LeftOut:
    """The record of these words, which are in no clip."""
    reasons = dict.fromkeys(_REASONS[word.status] for word in words if word.status != "ok")
    is_noise = any(word.is_note for word in words)
    reason = "; ".join(reasons) or ("noise" if is_noise else "no pause sets it off")
    heard = " ".join(filter(None, (w.reading if w.status == "ok" else w.heard for w in words)))
    times = words[0].start, words[-1].end
    return LeftOut(utterance.id, *times, reason, _text(words), heard, _spoken(words))


def _text(words: Sequence[TextWord]) -> str:
    return " ".join(word.text for word in words if word.text)


def _spoken(words: Sequence[TextWord]) -> tuple[str, ...]:
    return tuple(each for word in words for each in word.reading.split())
