"""Sharing a text out among a recording's segments of speech, and choosing each word's reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.align.anchors import is_anchored, share_text
from asr.align.goodness import ScoredAudio
from asr.align.repair import nearby_sum
from asr.align.tools import Tools
from asr.base.ragged import offsets_of
from asr.base.types import Bools, Floats, Ints, Seconds
from asr.frontend.online import slice_cepstra
from asr.lexicon.words import Written, WrittenWord
from asr.recognize.forced import WIDE_BEAM, Forced, force, is_repetitive
from asr.recognize.model import Model
from asr.search.phone_graph import PAUSE
from asr.speech.groups import Mapper, even_runs
from asr.speech.segments import SpeechSegment

ONE_VOICE: Seconds = 40.0  # how much of a long recording is taken to be by one speaker

_LOST = 12.0  # a mean GOP cost over _WINDOW frames of sound, at which an alignment has gone astray
_WINDOW = 100
_LOST_RATIO = 3.3  # to the usual cost, which sets the limit where all speech fits badly
_FASTEST = 5  # frames for a word, on average
_NOTE_COST = 4.0  # or a note would take the ragged edge of a word for its noise
_MOSTLY_LOST = 0.3  # a share of the frames, beyond which the others fit by chance


@dataclass(frozen=True, eq=False)
class Passage:
    """Speech of one speaker that is aligned in one go, with its share of the text."""

    segment: SpeechSegment
    words: list[str]
    first_word: int  # the place of its words in the whole text
    speaker: str | None  # the text's label
    is_right: bool | None  # whether its words are known to stand, or to be in doubt

    @property
    def duration(self) -> Seconds:
        return self.segment.duration


class _Stretch(NamedTuple):
    """What forcing some written words onto several segments at once has shown."""

    readings: list[int]
    first_words: dict[int, int]  # by segment, where the alignment is sound
    gaps: dict[int, tuple[int, int]]  # by spoken word: the segment and the frame before it


def find_passages(
    written: Written,
    segments: list[SpeechSegment],
    tools: Tools,
    mapper: Mapper,
) -> tuple[Written, list[Passage]]:
    """Returns the text as it was said, and passages that hold all its words in order.

    Several segments are recognised, which anchors the text. Between anchors, forced alignment
    settles what recognition cannot: readings, turns, repeated words and speech that is unclear.
    """
    if not segments or (len(segments) == 1 and not _has_choices(written.words)):
        said = written.as_said([0] * len(written.words))
        label = said.words[0].speaker if said.words else None
        return said, [Passage(segment, said.spoken, 0, label, None) for segment in segments]
    voices = ([s for s in segments if s.voice == voice] for voice in {s.voice for s in segments})
    runs = (run for voice in voices for run in even_runs(voice, ONE_VOICE))
    by_start = {s.start: each for run in runs for each in [tools.new_speaker(run)] for s in run}
    speakers = [by_start[segment.start] for segment in segments]

    def features(number: int) -> Floats:
        return speakers[number].features(segments[number].cepstra)

    heard: list[list[str]] = [[]]
    if len(segments) > 1:
        search, acoustic = tools.decoder().expecting(written.spoken), speakers[0].acoustic_model
        heard = list(mapper(lambda n: search(features(n), acoustic).words, range(len(segments))))
    first = share_text(written.spoken, heard)
    places = offsets_of([len(word.readings[0].words) for word in written.words])
    anchored = np.flatnonzero(is_anchored(written.spoken, heard, first) & np.isin(first, places))
    cuts = [
        (0, 0),
        *((int(n), written.owner[first[n]]) for n in anchored),
        (len(heard), len(written.words)),
    ]

    def settle(ends: tuple[tuple[int, int], tuple[int, int]]) -> _Stretch:
        (low, start), (high, stop) = ends
        words, own = written.words[start:stop], range(low, high)
        is_clear = all(written.spoken[first[n] : first[n + 1]] == heard[n] for n in own)
        if (is_clear or len(own) == 1) and not _has_choices(words):
            return _Stretch([0] * len(words), {}, {})
        counter, spoken = None, written.spoken[places[start] : places[stop]]
        if is_repetitive(spoken) and all(word.kind == "word" for word in words):
            seen = [speakers[n].search_features(segments[n].cepstra) for n in own]
            counter = np.concatenate(seen), speakers[low].search_model
        parts = [features(n) for n in own]
        return _force_stretch(words, parts, speakers[low].acoustic_model, tools, counter)

    stretches = list(mapper(settle, pairwise(cuts)))
    chosen = [reading for stretch in stretches for reading in stretch.readings]
    lengths = [len(w.readings[n].words) for w, n in zip(written.words, chosen, strict=True)]
    said, new_places = written.as_said(chosen), offsets_of(lengths)
    first = np.rint(np.interp(first, places, new_places)).astype(int)
    sure = {n: new_places[start] for n, start in cuts}
    gaps: dict[int, tuple[int, int]] = {}
    for (low, start), stretch in zip(cuts, stretches, strict=False):
        sure |= {low + n: new_places[start] + word for n, word in stretch.first_words.items()}
        gaps |= {new_places[start] + word: (low + n, at) for word, (n, at) in stretch.gaps.items()}
    for low, high in pairwise(sorted(sure)):
        first[low : high + 1] = (
            sure[low],
            *first[low + 1 : high].clip(sure[low], sure[high]),
            sure[high],
        )
    return said, [*_passages(said, segments, first, gaps, heard, tools.model)]


def segment_part(segment: SpeechSegment, first: int, stop: int, step: Seconds) -> SpeechSegment:
    """The part of a segment between two of its frames."""
    end = segment.duration if stop >= len(segment.cepstra.values) else stop * step
    cepstra, start = slice_cepstra(segment.cepstra, first, stop), first * step
    return segment._replace(start=segment.start + start, duration=end - start, cepstra=cepstra)


def _has_choices(words: Sequence[WrittenWord]) -> bool:
    return any(len(word.readings) > 1 or word.speaker != words[0].speaker for word in words)


def _force_stretch(
    words: Sequence[WrittenWord],
    parts: list[Floats],
    acoustic: Decodable,
    tools: Tools,
    counter: tuple[Floats, Decodable] | None = None,
) -> _Stretch:
    """A `counter` aligns in the mixtures' place: a neural network miscounts far less."""
    tokens = [
        [
            (said, cost + _NOTE_COST * bool(said and word.kind == "note"))
            for said, cost in word.readings
        ]
        for word in words
    ]
    features = np.concatenate(parts)
    spoken = (each for word in words for reading in word.readings for each in reading.words)
    inputs = tokens, *(counter or (features, acoustic)), tools.vocabulary(spoken)
    forced = force(*inputs, WIDE_BEAM) if _FASTEST * len(words) < len(features) else None
    if forced is None:
        return _Stretch([0] * len(words), {}, {})
    is_sound = _is_sound(forced, _gop_costs(forced, parts, acoustic))
    readings = forced.readings(tokens)
    astray = set(np.repeat(forced.token, np.diff(forced.first_frame))[~is_sound].tolist())
    if doubtful := {n for n in astray - {PAUSE} if readings[n] and words[n].kind != "word"}:
        # A note or a label needs better evidence than this to be taken as said.
        kept = [
            w._replace(readings=w.readings[:1]) if n in doubtful else w for n, w in enumerate(words)
        ]
        return _force_stretch(kept, parts, acoustic, tools)
    (starts, ends), edges = forced.word_frames(), offsets_of([len(part) for part in parts])
    first_words = np.searchsorted((starts + ends) / 2, edges).tolist()
    gaps = (ends[:-1] + starts[1:]) // 2
    segment = np.searchsorted(edges, gaps, "right") - 1
    places = zip(segment.tolist(), (gaps - edges[segment]).tolist(), strict=True)
    return _Stretch(
        readings,
        {n: first_words[n] for n in range(1, len(parts)) if is_sound[edges[n]]},
        {word + 1: place for word, place in enumerate(places) if is_sound[gaps[word]]},
    )


def _gop_costs(forced: Forced, parts: list[Floats], acoustic: Decodable) -> Floats:
    """A segment at a time, which bounds the memory."""
    states = np.split(forced.states, offsets_of([len(part) for part in parts])[1:-1])
    pairs = zip(parts, states, strict=True)
    return np.concatenate([ScoredAudio.of(x, acoustic).gop_costs(own) for x, own in pairs])


def _is_sound(forced: Forced, costs: Floats) -> Bools:
    """By frame, whether the alignment fits for a second of sound on either side."""
    is_word = np.repeat(forced.word != PAUSE, np.diff(forced.first_frame))
    counted = np.flatnonzero(is_word | (costs > _LOST / 2))  # silence fits any text
    if not len(counted):
        return np.ones(len(costs), bool)
    means = nearby_sum(costs[counted], _WINDOW) / min(_WINDOW, len(counted))
    is_lost = means > max(_LOST, _LOST_RATIO * np.median(means))
    is_sound = (nearby_sum(is_lost, 2 * _WINDOW) == 0) & (np.mean(means > _LOST) < _MOSTLY_LOST)
    return is_sound[np.searchsorted(counted[:-1], np.arange(len(costs)))]


def _passages(
    said: Written,
    segments: list[SpeechSegment],
    first: Ints,
    gaps: dict[int, tuple[int, int]],
    heard: list[list[str]],
    model: Model,
) -> Iterator[Passage]:
    """A passage for each segment, or several where its speaker changes."""
    step = model.acoustics.front_end.mfcc.step
    labels = [said.words[owner].speaker for owner in said.owner] or [None]
    for number, (segment, (low, high)) in enumerate(
        zip(segments, pairwise(first.tolist()), strict=True)
    ):
        is_right = said.spoken[low:high] == heard[number] if len(segments) > 1 else None
        turns = [n for n in range(low + 1, high) if labels[n] != labels[n - 1] and n in gaps]
        cuts = [(n, gaps[n][1]) for n in turns if gaps[n][0] == number]
        ends = [(low, 0), *cuts, (high, len(segment.cepstra.values))]
        for (start, begin), (stop, end) in pairwise(ends):
            part = segment_part(segment, begin, end, step)
            label = labels[min((start + stop) // 2, len(labels) - 1)]
            yield Passage(part, said.spoken[start:stop], start, label, is_right)
