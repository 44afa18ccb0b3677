"""Aligning one speaker's passages: adapting to the voice, checking the text, and timing it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.align.alignment import AlignedPhone, AlignedWord, PlacedWord
from asr.align.boundaries import refine_boundaries
from asr.align.goodness import ScoredAudio, phone_goodness
from asr.align.passages import Passage
from asr.align.repair import Comparison, Part, is_suspect, suspect_stretches
from asr.align.tools import Tools
from asr.base.types import Floats, Ints
from asr.frontend.online import slice_cepstra
from asr.lexicon.written import NOISE_WORD
from asr.recognize.adaptation import StatePosteriors
from asr.recognize.forced import force, is_repetitive
from asr.recognize.model import Model
from asr.recognize.speaker import Speaker
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import Vocabulary
from asr.speech.groups import Mapper

_ADAPTATION_FRAMES = 3000


class _Judged(NamedTuple):
    passage: Passage
    part: Part
    goodness: Floats  # of each phone
    rival: Ints


def align_passages(
    passages: Sequence[Passage], tools: Tools, mapper: Mapper
) -> list[list[PlacedWord]]:
    """The timed words and untranscribed stretches of each passage."""
    speaker = tools.new_speaker([each.segment for each in passages])
    vocabulary = tools.vocabulary(word for each in passages for word in each.words)
    if speaker.settings.adaptation.method != "none":
        speaker.adapt(list(_first_pass(passages, speaker, vocabulary)))
    judged = list(mapper(partial(_judge, tools, speaker, vocabulary), passages))
    aligned = [
        (part.forced, slice_cepstra(passage.segment.cepstra, part.frames.start, part.frames.stop))
        for parts in judged
        for passage, part, _, _ in parts
        if part.forced
    ]
    firsts = (forced.first_frame for forced, _ in aligned)
    boundaries = iter(refine_boundaries(aligned, tools.model) if tools.options.refine else firsts)
    return [
        [w for each in parts for w in _timed(each, boundaries, tools.model)] for parts in judged
    ]


def _first_pass(
    passages: Sequence[Passage], speaker: Speaker, vocabulary: Vocabulary
) -> Iterator[StatePosteriors]:
    """Align the first speech unadapted. Stretches where the text seems wrong do not count."""
    acoustic, speech = speaker.acoustic_model, 0
    for passage in (each for each in passages if each.words):
        features = speaker.features(cepstra := passage.segment.cepstra)
        if forced := force(passage.words, features, acoustic, vocabulary):
            costs = ScoredAudio.of(features, acoustic).gop_costs(forced.states)
            state = forced.states[frame := np.flatnonzero(~is_suspect(costs))]
            yield StatePosteriors(cepstra, frame, state, np.ones(len(frame), np.float32))
            if (speech := speech + acoustic.is_speech[state].sum()) >= _ADAPTATION_FRAMES:
                return


def _judge(
    tools: Tools, speaker: Speaker, vocabulary: Vocabulary, passage: Passage
) -> list[_Judged]:
    """The whole passage as one part if its text stands, or else cut at the text's faults."""
    audio = ScoredAudio.of(speaker.features(passage.segment.cepstra), speaker.acoustic_model)
    words, frames = passage.words, slice(0, len(audio.features))

    def judged(part: Part) -> _Judged:
        if not (part.forced and part.words):
            return _Judged(passage, part, np.zeros(0), np.zeros(0, int))
        scores = phone_goodness(part.forced, audio.part(part.frames), tools.model.constants)
        return _Judged(passage, part, *scores)

    def compare(words: Sequence[str], at: slice) -> Comparison:
        part, loudness = audio.part(at), passage.segment.cepstra.loudness[at]
        heard = tools.decoder().expecting(words)(part.features, part.model)
        known = tools.vocabulary([*words, *heard.words, NOISE_WORD])
        return Comparison(words, heard, part, loudness, known)

    seen, model = audio.features, audio.model
    if is_repetitive(words) and NOISE_WORD not in words:  # a neural network miscounts far less
        seen, model = speaker.search_features(passage.segment.cepstra), speaker.search_model
    forced = force(words, seen, model, vocabulary)
    whole = judged(Part(range(len(words)), frames, "ok", forced))
    if forced and (tools.options.check == "none" or passage.is_right):
        return [whole]
    if forced and tools.options.check == "suspect" and passage.is_right is None:
        # Most suspicions are false, and searching just their stretch shows that cheaply.
        stretches = suspect_stretches(forced, audio.gop_costs(forced.states), whole.goodness)
        if not any(compare(words[own], at).faults() for own, at in stretches):
            return [whole]
    comparison = compare(words, frames)
    faults = comparison.faults()
    return [*map(judged, comparison.parts(faults))] if faults or not forced else [whole]


def _timed(judged: _Judged, boundaries: Iterator[Floats], model: Model) -> Iterator[PlacedWord]:
    """A part that is aligned takes the next of `boundaries`. Times are whole milliseconds."""
    passage, (places, frames, status, forced, heard), goodness, rival = judged
    first = frames.start + next(boundaries) if forced else np.array([frames.start, frames.stop])
    within = np.minimum(first * model.acoustics.front_end.mfcc.step, passage.duration)
    times = (np.floor((passage.segment.start + within) * 1000 + 1e-6) / 1000).tolist()
    if forced is None:
        yield None, AlignedWord("", times[0], times[1], 0.0, status, " ".join(heard))
        return
    names, rows = model.acoustics.model.phones.names, np.flatnonzero(forced.word != PAUSE)
    phones: list[list[AlignedPhone]] = [[] for _ in places]
    columns = rows, forced.word[rows], forced.contexts.phone[rows], goodness.round(3), rival
    for row, word, phone, score, other in zip(*(each.tolist() for each in columns), strict=True):
        phones[word].append(
            AlignedPhone(names[phone], times[row], times[row + 1], score, names[other])
        )
    shares = pairwise(-(-n * len(heard) // max(len(phones), 1)) for n in range(len(phones) + 1))
    for place, text, own, share in zip(places, forced.words, phones, shares, strict=True):
        guess = " ".join(heard[slice(*share)])
        timed = AlignedWord(text, own[0].start, own[-1].end, 0.0, status, guess, tuple(own))
        yield passage.first_word + place, timed
