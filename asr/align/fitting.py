"""Aligning one voice's pieces of speech, each with its share of a text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from asr.acoustic.statistics import Frames
from asr.align.alignment import AlignedPhone, Spoken
from asr.align.anchors import share_text
from asr.align.biased import Listener
from asr.align.repair import Slot, reconcile
from asr.align.suspects import is_suspect, suspect_stretches
from asr.align.written import Written, read_written
from asr.base.types import Floats
from asr.recognize.adaptation import Adaptation, Adapter, Speaker
from asr.recognize.forced import Forced, force, gop_costs
from asr.recognize.model import Model
from asr.recognize.recognizer import Mapper
from asr.recognize.transcripts import normalizer_for
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import Vocabulary, transcript_vocabulary
from asr.transcribe.hearing import Piece, batches

Check = Literal["all", "suspect", "none"]

ONE_VOICE = 40.0  # seconds of a long recording that are adapted to together; its speaker may change

_ADAPTATION_FRAMES = 3000
_HALF_GOOD = 5.0  # the misfit that makes goodness 0.5


class Passage(NamedTuple):
    piece: Piece
    words: Sequence[str]
    first_token: int = 0  # of its words in the whole text
    was_heard: bool | None = None  # whether a search has found just these words; None if none ran


class Fitter:
    def __init__(self, model: Model, language: str | None, check: Check) -> None:
        self._normalizer, self._check = normalizer_for(model.lexicon(), language), check
        self.model, self._front_end = model, model.acoustics.front_end
        self._adapter = Adapter(model.acoustics, Adaptation(method="fmllr"))

    def read(self, text: str) -> Written:
        return read_written(text, self.model.lexicon(), self._normalizer)

    def passages(
        self, pieces: list[Piece], words: Sequence[str], listener: Listener, mapper: Mapper
    ) -> list[Passage]:
        """Find the text's place in a long recording by recognising it."""
        hear = partial(listener.expecting(words).hear, model=self._adapter.unadapted.model)
        heard = [
            found[0]
            for batch in batches(pieces, [piece.duration for piece in pieces], ONE_VOICE)
            for found in mapper(hear, self._features(batch))
        ]
        first = share_text(words, heard).tolist()
        return [
            Passage(piece, words[start:end], start, list(words[start:end]) == found)
            for piece, found, start, end in zip(pieces, heard, first, first[1:], strict=False)
        ]

    def fit(
        self,
        passages: Sequence[Passage],
        listener: Callable[[], Listener],
        mapper: Mapper,
    ) -> list[list[Spoken]]:
        features = self._features([passage.piece for passage in passages])
        vocabulary = self._vocabulary([word for passage in passages for word in passage.words])
        speaker = self._adapt(passages, features, vocabulary)

        def fit_one(number: int) -> list[Spoken]:
            passage, heard = passages[number], speaker.hear(features[number])
            slots = [Slot(word, token) for token, word in enumerate(passage.words)]
            is_trusted = self._check == "none" or passage.was_heard
            is_doubted = self._check == "all" or passage.was_heard is False
            if (is_trusted or not is_doubted) and (
                forced := force(passage.words, heard, speaker.model, vocabulary)
            ):
                loss = gop_costs(forced.states, heard, speaker.model)
                if is_trusted or all(
                    self._is_upheld(passage.words[words], heard[frames], speaker, listener())
                    for words, frames in suspect_stretches(forced, loss)
                ):
                    return self._timed(passage, slots, forced, loss)
            return self._repair(passage, heard, speaker, listener())

        return list(mapper(fit_one, range(len(passages))))

    def _is_upheld(
        self, words: Sequence[str], features: Floats, speaker: Speaker, listener: Listener
    ) -> bool:
        """Most suspicions are false, and searching just their stretch shows that cheaply."""
        slots, _ = self._reconciled(words, features, speaker, listener)
        return slots == [Slot(word, token) for token, word in enumerate(words)]

    def _reconciled(
        self, words: Sequence[str], features: Floats, speaker: Speaker, listener: Listener
    ) -> tuple[list[Slot], Vocabulary]:
        heard = listener.expecting(words).hear(features, speaker.model)
        vocabulary = self._vocabulary([*words, *heard[0]])
        return reconcile(words, heard, features, speaker.model, vocabulary), vocabulary

    def _repair(
        self, passage: Passage, features: Floats, speaker: Speaker, listener: Listener
    ) -> list[Spoken]:
        slots, vocabulary = self._reconciled(passage.words, features, speaker, listener)
        forced = force([slot.word for slot in slots], features, speaker.model, vocabulary)
        if forced is None:
            return []
        return self._timed(
            passage, slots, forced, gop_costs(forced.states, features, speaker.model)
        )

    def _features(self, pieces: Sequence[Piece]) -> list[Floats]:
        normalise = self._front_end.normalisation([p.cepstra for p in pieces])
        return [self._front_end(normalise(piece.cepstra)) for piece in pieces]

    def _vocabulary(self, words: Sequence[str]) -> Vocabulary:
        return transcript_vocabulary(words, self.model.lexicon(), self.model.acoustics.model.phones)

    def _adapt(
        self, passages: Sequence[Passage], features: list[Floats], vocabulary: Vocabulary
    ) -> Speaker:
        """On the first speech, less the stretches where the text seems to be wrong."""
        speaker, speech, frames = self._adapter.unadapted, [], 0
        for passage, heard in zip(passages, features, strict=True):
            if frames >= _ADAPTATION_FRAMES:
                break
            if passage.words and (forced := force(passage.words, heard, speaker.model, vocabulary)):
                weight = ~is_suspect(gop_costs(forced.states, heard, speaker.model))
                speech.append(Frames(heard, forced.states, weight.astype(np.float32)))
                frames += int(speaker.model.is_speech[forced.states[weight]].sum())
        return self._adapter.adapt(speech, speaker)

    def _timed(
        self, passage: Passage, slots: list[Slot], forced: Forced, loss: Floats
    ) -> list[Spoken]:
        (start, duration, _), first = passage.piece, forced.first_frame
        names = self.model.acoustics.model.phones.names
        times = start + np.minimum(first * self._front_end.mfcc.step, duration)
        times = (np.floor(times * 1000 + 1e-6) / 1000).tolist()
        means = np.add.reduceat(loss, first[:-1]) / np.diff(first)
        goodness = (0.5 ** (means / _HALF_GOOD)).round(3).tolist()
        phones: list[list[AlignedPhone]] = [[] for _ in slots]
        for row, (token, phone) in enumerate(
            zip(forced.token.tolist(), forced.contexts.phone, strict=True)
        ):
            if token != PAUSE:
                phones[token].append(
                    AlignedPhone(names[phone], times[row], times[row + 1], goodness[row])
                )
        return [
            Spoken(word, token if token is None else passage.first_token + token, tuple(sounds))
            for (word, token), sounds in zip(slots, phones, strict=True)
        ]
