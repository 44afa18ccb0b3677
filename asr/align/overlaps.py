"""Keeping the words of people who speak at once."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from asr.align.alignment import PlacedWord
from asr.align.fitting import align_passages
from asr.align.passages import Passage, segment_part
from asr.align.tools import Tools
from asr.base.types import Seconds
from asr.corpus.utterance import Utterance
from asr.lexicon.words import Written
from asr.lexicon.written import NOISE_WORD
from asr.speech.segments import SpeechSegment

_LEAST_OVERLAP: Seconds = 0.2
_REACH, _REACH_PER_WORD = 1.2, 0.35  # seconds into the other speaker's turn
_MOST_WORDS = 40
_AUDIBLE = 0.95  # the goodness above which overlapped words are not in doubt


def overlapping(utterances: Sequence[Utterance]) -> set[str]:
    """The ids of timed utterances that share some of their audio with another speaker's."""
    signals, found = defaultdict(list), set()
    for each in utterances:
        if each.end is not None:
            signals[each.recording, each.channel].append(
                (each.start, each.end, each.speaker, each.id)
            )
    for spans in signals.values():
        latest: dict[str, tuple[Seconds, str]] = {}  # by speaker
        for start, end, speaker, name in sorted(spans):
            latest = {who: last for who, last in latest.items() if last[0] > start + _LEAST_OVERLAP}
            found |= {n for who, last in latest.items() if who != speaker for n in (name, last[1])}
            latest[speaker] = max(latest.get(speaker, (end, name)), (end, name))
    return found


def with_overlapped_words(
    written: Written, placed: list[PlacedWord], segments: Sequence[SpeechSegment], tools: Tools
) -> list[PlacedWord]:
    """Words at a change of speaker that found no room are looked for under the other's speech."""
    step, placed = tools.model.acoustics.front_end.mfcc.step, list(placed)
    tools = tools._replace(options=tools.options._replace(check="none", adapt="none"))
    for run, start, end in list(_lost_runs(written, placed)):
        segment = max(segments, key=lambda s: min(s.start + s.duration, end) - max(s.start, start))
        first, stop = (max(round((time - segment.start) / step), 0) for time in (start, end))
        part = segment_part(segment, first, stop, step)
        words = [NOISE_WORD, *written.spoken[run.start : run.stop], NOISE_WORD]
        if not len(part.cepstra.values):
            continue
        (found,) = align_passages([Passage(part, words, run.start - 1, None, True)], tools, map)
        if len(found := [(place, word) for place, word in found if place in run]) == len(run):
            scores = [phone.goodness for _, word in found for phone in word.phones]
            if sum(scores) < _AUDIBLE * len(scores):
                found = [(place, word._replace(status="wrong")) for place, word in found]
            start, end = found[0][1].start, found[-1][1].end
            placed = [
                (n, w)
                for n, w in placed
                if n is not None or not start < (w.start + w.end) / 2 < end
            ]
            at = next((i for i, (n, _) in enumerate(placed) if n and n >= run.stop), len(placed))
            placed[at:at] = found
    return placed


def _lost_runs(
    written: Written, placed: Sequence[PlacedWord]
) -> Iterator[tuple[range, Seconds, Seconds]]:
    """Words of one speaker that lack a place beside another's, and the times to search."""
    timed = {place: word for place, word in placed if place is not None}
    places, speakers = list(timed), [written.words[owner].speaker for owner in written.owner]
    for (is_timed, speaker), group in groupby(
        range(len(speakers)), lambda n: (n in timed, speakers[n])
    ):
        run = list(group)
        if is_timed or not timed or len(run) > _MOST_WORDS:
            continue
        at, reach = bisect_left(places, run[0]), _REACH + _REACH_PER_WORD * len(run)
        before, after = places[max(at - 1, 0)], places[min(at, len(places) - 1)]
        follows, precedes = (speakers[place] != speaker for place in (before, after))
        start = timed[before].end if at else timed[after].start
        end = timed[after].start if at < len(places) else start
        if follows or precedes:  # but nobody overlaps their own words
            ends = (
                timed[n].end
                for n in reversed(places[max(at - _MOST_WORDS, 0) : at])
                if speakers[n] == speaker
            )
            starts = (
                timed[n].start for n in places[at : at + _MOST_WORDS] if speakers[n] == speaker
            )
            start, end = max(start - reach, next(ends, 0)), min(end + reach, next(starts, math.inf))
            yield range(run[0], run[-1] + 1), start, end
