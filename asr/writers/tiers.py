"""An alignment as the tiers of a TextGrid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

from asr.align.alignment import AlignedWord, Alignment
from asr.base.spelling import fold, strip_punctuation
from asr.base.types import Seconds
from asr.corpus.textgrid import Interval, Tier
from asr.writers.sentences import is_speech, sentences, with_speakers

_MARK: Seconds = 0.01  # shows an unspoken word


@dataclass
class _Track:
    """What one speaker said, in the order of time."""

    items: list[AlignedWord] = field(default_factory=list)
    utterances: list[Interval] = field(default_factory=list)
    end: Seconds = 0.0


def alignment_tiers(alignments: Sequence[Alignment], duration: Seconds) -> list[Tier]:
    """Each speaker's words, phones and mismatches, and then each one's utterances and readings."""
    tracks, first, second = _tracks(alignments), [], []
    for speaker, track in tracks.items():
        prefix, items = f"{speaker} - " * (len(tracks) > 1), track.items
        words = [Interval(item.start, item.end, item.text) for item in items if item.text]
        phones = [Interval(p.start, p.end, p.name) for item in items for p in item.phones]
        first += [Tier(f"{prefix}words", words), Tier(f"{prefix}phones", phones)]
        if marks := _marks(items, duration):
            first.append(Tier(f"{prefix}mismatches", marks))
        second.append(Tier(f"{prefix}utterances", track.utterances))
        if readings := [Interval(w.start, w.end, w.reading) for w in items if _is_telling(w)]:
            second.append(Tier(f"{prefix}readings", readings))
    return first + second


def _tracks(alignments: Sequence[Alignment]) -> dict[str, _Track]:
    """A tier cannot hold overlaps, so a speaker's utterance that overlaps another gets its own."""
    tracks: dict[str, _Track] = {}
    order: dict[str, str] = {}
    for each in sorted(alignments, key=lambda each: each.utterance.start):
        own: dict[str, _Track] = defaultdict(_Track)
        for speaker, item in with_speakers(each):
            own[speaker].items.append(item)
        for sentence in sentences(each):
            own[sentence.speaker].utterances.append(
                Interval(sentence.start, sentence.end, sentence.text)
            )
        for speaker, new in own.items():
            timed = [item for item in new.items if item.text and item.start < item.end]
            names = (f"{speaker} ({n})" if n > 1 else speaker for n in count(1))
            name = next(
                name
                for name in names
                if name not in tracks or not timed or tracks[name].end < timed[0].start + _MARK
            )
            track = tracks.setdefault(name, _Track())
            track.items += new.items
            track.utterances += new.utterances
            track.end = max([track.end, *(item.end for item in timed)])
            order[name] = min(order.get(name, each.utterance.id), each.utterance.id)
    return {name: tracks[name] for name in sorted(tracks, key=order.__getitem__)}


def _is_telling(word: AlignedWord) -> bool:
    """Whether its reading is more than the word without its punctuation and capitals."""
    plain = (strip_punctuation(fold(text)).replace("-", " ") for text in (word.text, word.reading))
    return is_speech(word) and bool(word.reading) and len(set(plain)) > 1


def _marks(items: Sequence[AlignedWord], duration: Seconds) -> list[Interval]:
    """An unspoken word has no time of its own, so it shares the mark that begins at its place."""
    marks: dict[float, tuple[float, list[str]]] = {}
    for item in items:
        if item.status != "ok":
            start = max(min(item.start, duration - _MARK), 0)
            end, notes = marks.get(start, (start + _MARK, []))
            if item.status == "unspoken" and notes and notes[0].startswith("unspoken"):
                notes.append(item.text)
            else:
                notes.append(f"{item.status}: {item.text or item.heard}")
            marks[start] = max(end, item.end), notes
    return [Interval(start, end, " ".join(notes)) for start, (end, notes) in marks.items()]
