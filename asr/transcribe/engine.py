"""A recogniser that gives segments: what files and streams have in common."""

from collections.abc import Sequence
from functools import cached_property

from asr.lm.ngrams import is_ngram
from asr.recognize.model import Model
from asr.recognize.recognizer import Hypothesis, Mapper, Recognizer, Settings
from asr.recognize.words import decide_words, timed_words
from asr.transcribe.cache import cached_decoder
from asr.transcribe.hearing import Piece
from asr.transcribe.rejection import match_probability
from asr.transcribe.transcript import Segment


class Engine:
    def __init__(self, model: Model, settings: Settings, least_match: float) -> None:
        self.model, self.least_match = model, least_match
        self.analysis, self.is_grammar = model.acoustics.front_end.analysis, not is_ngram(model.lm)
        self.settings = settings.suited_to(model.lm)

    @cached_property
    def recognizer(self) -> Recognizer:
        return Recognizer(self.model, self.settings, cached_decoder(self.model))

    def recognize(self, pieces: Sequence[Piece], mapper: Mapper = map) -> list[Hypothesis]:
        cepstra = [piece.cepstra for piece in pieces]
        return self.recognizer.recognize_speaker(cepstra, mapper=mapper)

    def segment(self, piece: Piece, hypothesis: Hypothesis) -> Segment:
        start, duration, cepstra = piece
        times = round(start, 3), round(start + duration, 3)
        if not self.is_grammar:
            return Segment(*times, tuple(timed_words(hypothesis, self.model, start, duration)))
        spoken = [word.text for word in decide_words(hypothesis, self.model)[0]]
        match = match_probability(spoken, hypothesis.evidence, cepstra.loudness, self.model)
        if match < self.least_match:
            return Segment(*times, (), match)
        words = timed_words(hypothesis, self.model, start, duration, "maximum")
        return Segment(
            *times, tuple(w._replace(confidence=w.confidence * match) for w in words), match
        )
