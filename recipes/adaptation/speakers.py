"""Ways to adapt that only a study can use: with the reference, or on less speech than there is."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from asr.base.types import Seconds
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.frontend.mfcc import Cepstra
from asr.lattice.graph import NO_WORD
from asr.lattice.paths import best_path
from asr.recognize.adaptation import StatePosteriors
from asr.recognize.forced import force
from asr.recognize.model import Model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.recognize.transcripts import spoken_words
from asr.search.edges import align_edges
from asr.search.vocabulary import transcript_vocabulary
from asr.speech.segments import SpeechSegment

Method = Literal["oracle", "supervised"]


class StudyRecognizer(Recognizer):
    """Adapts by a `method` that reads the transcripts, or else on `most_speech` of each speaker."""

    def __init__(
        self,
        model: Model,
        settings: Settings | None = None,
        method: Method | None = None,
        most_speech: Seconds = np.inf,
    ) -> None:
        super().__init__(model, settings)
        self.method, self.most_speech = method, most_speech

    def new_speaker(self, model: Model, speech: Sequence[SpeechSegment]) -> Speaker:
        if self.method is None:
            return LimitedSpeaker(model, self.settings, speech, self.most_speech)
        kind = OracleSpeaker if self.method == "oracle" else SupervisedSpeaker
        return kind(model, self.settings, speech)


class LimitedSpeaker(Speaker):
    """Adapts on the first `seconds` of the audio only. The cepstral mean still comes from all."""

    def __init__(
        self, model: Model, settings: Settings, speech: Sequence[SpeechSegment], seconds: Seconds
    ) -> None:
        super().__init__(model, settings)
        left, self._usable = seconds / model.acoustics.front_end.mfcc.step, {}
        for segment in speech:
            self._usable[id(segment.cepstra)] = left
            left -= len(segment.cepstra.values)

    def state_posteriors(self, cepstra: Cepstra, found: Hypothesis) -> StatePosteriors | None:
        usable = self._usable[id(cepstra)]
        if usable <= 0 or not (aligned := super().state_posteriors(cepstra, found)):
            return None
        return aligned._replace(weight=aligned.weight * (aligned.frame < usable))


class OracleSpeaker(Speaker):
    """Adapts on the pauses and the right words of the best path: a perfect confidence measure."""

    def __init__(self, model: Model, settings: Settings, speech: Sequence[SpeechSegment]) -> None:
        super().__init__(model, settings)
        self._words = _reference_words(model, speech)

    def state_posteriors(self, cepstra: Cepstra, found: Hypothesis) -> StatePosteriors | None:
        if (graph := found.graph) is None:
            return None
        edges = best_path(graph, graph.costs(self.model.decision.weights))
        reference, weights = plain_words(" ".join(self._words[id(cepstra)])), np.ones(len(edges))
        weights[graph.word[edges] != NO_WORD] = recognized_correctly(reference, graph.spell(edges))
        acoustic, features = self.search_model, found.evidence.features
        aligned = align_edges(graph, edges, features, acoustic, self.model.vocabulary)
        return StatePosteriors(cepstra, *aligned.state_posteriors(acoustic, weights))


class SupervisedSpeaker(Speaker):
    """Adapts on the forced alignment of the transcripts.

    An utterance that was cut at pauses is left out, since its segments have no text of their own.
    """

    def __init__(self, model: Model, settings: Settings, speech: Sequence[SpeechSegment]) -> None:
        super().__init__(model, settings)
        segments = Counter(each.utterance.id for each in speech)
        self._words = _reference_words(model, [s for s in speech if segments[s.utterance.id] == 1])
        spoken = (word for words in self._words.values() for word in words)
        self._vocabulary = transcript_vocabulary(
            spoken, model.lexicon(), self.acoustic_model.phones
        )

    def state_posteriors(self, cepstra: Cepstra, found: Hypothesis) -> StatePosteriors | None:
        words, features = self._words.get(id(cepstra)), found.evidence.features
        if not (words and (forced := force(words, features, self.search_model, self._vocabulary))):
            return None
        frames = np.arange(len(features), dtype=np.int32)
        return StatePosteriors(cepstra, frames, forced.states, np.ones(len(frames), np.float32))


def _reference_words(model: Model, speech: Sequence[SpeechSegment]) -> dict[int, tuple[str, ...]]:
    """The words of each segment's utterance, by the `id` of the segment's cepstra."""
    texts = [each.utterance.text or "" for each in speech]
    spoken = spoken_words(texts, model.lexicon(), model.language)
    return {id(each.cepstra): words for each, words in zip(speech, spoken, strict=True)}
