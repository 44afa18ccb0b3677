"""Aligning one speaker's passages: adapting to the voice, checking the text, and timing it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from asr.align.alignment import AlignedPhone, AlignedWord, PlacedWord
from asr.align.passages import Passage
from asr.align.repair import Comparison, Part, frame_costs, is_suspect, suspect_stretches
from asr.align.tools import Tools
from asr.base.types import Floats
from asr.lexicon.written import NOISE_WORD
from asr.recognize.forced import force, gop_costs
from asr.recognize.speaker import StatePosteriors
from asr.search.phone_graph import PAUSE
from asr.speech.groups import Mapper

_ADAPTATION_FRAMES = 3000
_HALF_GOOD = 5.0  # the GOP cost that makes goodness 0.5


def align_passages(
    passages: Sequence[Passage], tools: Tools, mapper: Mapper
) -> list[list[PlacedWord]]:
    """The timed words and untranscribed stretches of each passage."""
    fitter = _Fitter(passages, tools)
    return list(mapper(fitter.fit, passages))


class _Fitter:
    def __init__(self, passages: Sequence[Passage], tools: Tools) -> None:
        self._tools, self._speaker = tools, tools.new_speaker([each.segment for each in passages])
        self._vocabulary = self._tools.vocabulary(
            [word for each in passages for word in each.words]
        )
        if tools.adapt != "none":
            self._speaker.adapt(list(self._first_pass(passages)))

    def fit(self, passage: Passage) -> list[PlacedWord]:
        features = self._speaker.features(passage.segment.cepstra)
        parts = self._parts(passage, features)
        return [word for part in parts for word in self._timed(passage, part, features)]

    def _first_pass(self, passages: Sequence[Passage]) -> Iterator[StatePosteriors]:
        """Align the first speech unadapted. Stretches where the text seems wrong do not count."""
        acoustic, speech = self._speaker.acoustic_model, 0
        for passage in (each for each in passages if each.words):
            features = self._speaker.features(cepstra := passage.segment.cepstra)
            if forced := force(passage.words, features, acoustic, self._vocabulary):
                frame = np.flatnonzero(~is_suspect(frame_costs(forced, features, acoustic)))
                state = forced.states[frame]
                yield StatePosteriors(cepstra, frame, state, np.ones(len(frame), np.float32))
                if (speech := speech + acoustic.is_speech[state].sum()) >= _ADAPTATION_FRAMES:
                    return

    def _parts(self, passage: Passage, features: Floats) -> list[Part]:
        words, acoustic = passage.words, self._speaker.acoustic_model
        forced = force(words, features, acoustic, self._vocabulary)
        whole = [Part(range(len(words)), slice(0, len(features)), "ok", forced)] if forced else []
        if forced and (self._tools.check == "none" or passage.was_recognised):
            return whole
        if forced and self._tools.check == "suspect" and passage.was_recognised is None:
            # Most suspicions are false, and searching just their stretch shows that cheaply.
            stretches = suspect_stretches(forced, frame_costs(forced, features, acoustic))
            if not any(self._compare(words[w], features[f]).faults() for w, f in stretches):
                return whole
        comparison = self._compare(words, features)
        faults = comparison.faults()
        return comparison.parts(faults) if faults or not forced else whole

    def _compare(self, words: Sequence[str], features: Floats) -> Comparison:
        acoustic = self._speaker.acoustic_model
        heard = self._tools.decoder().expecting(words)(features, acoustic)
        vocabulary = self._tools.vocabulary([*words, *heard.words, NOISE_WORD])
        return Comparison(words, heard, features, acoustic, vocabulary)

    def _timed(self, passage: Passage, part: Part, features: Floats) -> Iterator[PlacedWord]:
        forced, acoustic = part.forced, self._speaker.acoustic_model
        if forced is None:
            start, end = self._times(passage, np.array([part.frames.start, part.frames.stop]))
            yield None, AlignedWord("", start, end, 0.0, part.status, " ".join(part.heard))
            return
        first, names = forced.first_frame, acoustic.phones.names
        times = self._times(passage, part.frames.start + first)
        costs = np.add.reduceat(
            gop_costs(forced.states, features[part.frames], acoustic), first[:-1]
        )
        goodness = (0.5 ** (costs / np.diff(first) / _HALF_GOOD)).astype(float).round(3).tolist()
        phones: list[list[AlignedPhone]] = [[] for _ in part.words]
        for row, (word, phone) in enumerate(
            zip(forced.word.tolist(), forced.contexts.phone.tolist(), strict=True)
        ):
            if word != PAUSE:
                phones[word].append(
                    AlignedPhone(names[phone], times[row], times[row + 1], goodness[row])
                )
        shares = pairwise(-(-n * len(part.heard) // len(phones)) for n in range(len(phones) + 1))
        for place, word, own in zip(part.words, forced.words, phones, strict=True):
            heard = " ".join(part.heard[slice(*next(shares))])
            timed = AlignedWord(word, own[0].start, own[-1].end, 0.0, part.status, heard, (*own,))
            yield passage.first_word + place, timed

    def _times(self, passage: Passage, frames: Floats) -> list[float]:
        """On the recording's clock, in whole milliseconds."""
        within = np.minimum(
            frames * self._tools.model.acoustics.front_end.mfcc.step, passage.duration
        )
        return (np.floor((passage.segment.start + within) * 1000 + 1e-6) / 1000).tolist()
