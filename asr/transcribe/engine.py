"""A recogniser that gives segments: what files and streams have in common."""

from collections.abc import Sequence
from functools import cached_property

from asr.recognize.model import Model
from asr.recognize.recognizer import Hypothesis, Mapper, Recognizer, Settings
from asr.recognize.words import timed_words
from asr.transcribe.hearing import Piece
from asr.transcribe.transcript import Segment


class Engine:
    def __init__(self, model: Model, settings: Settings, least_match: float) -> None:
        self.model, self.least_match = model, least_match
        self.mfcc = model.acoustics.front_end.mfcc
        self.settings = settings.suited_to(model.lm)

    @cached_property
    def recognizer(self) -> Recognizer:
        return Recognizer(self.model, self.settings, self.model.decoder)

    def recognize(self, pieces: Sequence[Piece], mapper: Mapper = map) -> list[Hypothesis]:
        cepstra = [piece.cepstra for piece in pieces]
        return self.recognizer.recognize_speaker(cepstra, mapper=mapper)

    def segment(self, piece: Piece, hypothesis: Hypothesis) -> Segment:
        start, duration, _ = piece
        words, match = timed_words(
            hypothesis, self.model, start, duration, least_match=self.least_match
        )
        return Segment(round(start, 3), round(start + duration, 3), tuple(words), match)
