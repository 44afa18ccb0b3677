"""Each frame's tied state, phone, features and weight, for training other kinds of model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.lanes import LANES
from asr.base.types import Floats, Ints, StrPath
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.recognize.adaptation import StatePosteriors
from asr.recognize.forced import Forced, TextToken, force
from asr.recognize.model import Model, load_model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.speaker import Speaker
from asr.recognize.transcript import Transcript
from asr.recognize.transcripts import spoken_readings
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import transcript_vocabulary
from asr.speech.groups import SpeakerGroup, by_speaker, or_skipped
from asr.speech.segments import SpeechSegment, find_segments
from asr.speech.sources import AudioSource

_FMLLR_ROUNDS = 2


@dataclass(frozen=True, eq=False, repr=False)
class FrameAlignment:
    """One utterance, with a row for each frame."""

    utterance: Utterance
    states: Ints  # int32: tied states, from 0
    phones: Ints  # int32: places in `phone_names`
    features: Floats  # float32[frames, dimensions]
    weights: Floats  # float32: 1 under a transcript, and else the recognised word's confidence
    _model: Decodable

    @property
    def phone_names(self) -> tuple[str, ...]:
        return self._model.phones.labels

    def log_likelihoods(self) -> Floats:
        """The model's score for each tied state, as float32[frames, states]."""
        frames, states = len(self.features), len(self._model.loop)
        padded = np.pad(self.features, ((0, -frames % LANES), (0, 0)))
        table = self._model.score_all(padded.reshape(LANES, -1, padded.shape[1]))
        return table[:, :states].transpose(2, 0, 1).reshape(-1, states)[:frames]

    def __repr__(self) -> str:
        return f"<FrameAlignment of {self.utterance.id}, {len(self.states)} frames>"


def align_frames(
    model: StrPath | Model | None,
    corpus: StrPath | Corpus,
    *,
    fmllr: bool = True,
    workers: Workers | None = None,
) -> Iterator[FrameAlignment | Skipped]:
    """Align each utterance with its transcript or, if it has none, with what is recognised.

    With `fmllr`, the features are adapted to each speaker. Results come a speaker at a time.
    """
    loaded = load_model(model)
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    yield from corpus.skipped
    variant = loaded.for_rate(_commonest_rate(corpus)) if loaded.narrowband else loaded
    work = partial(_align_group, replace(variant, narrowband=None), fmllr)
    yield from by_speaker(work, corpus.utterances, bool, workers or Workers(), "aligning")


def _commonest_rate(corpus: Corpus) -> int:
    """One variant serves the whole corpus, since each numbers its states in its own way."""
    sample = corpus.utterances[:: len(corpus.utterances) // 20 + 1]
    sources = (or_skipped(each, partial(AudioSource.of, each)) for each in sample)
    return int(np.median([s.rate for s in sources if not isinstance(s, Skipped)] or 16000))


def _align_group(model: Model, fmllr: bool, group: SpeakerGroup) -> list[FrameAlignment | Skipped]:
    mfcc = model.acoustics.front_end.mfcc

    def read(source: AudioSource) -> SpeechSegment | Skipped:
        return or_skipped(source.utterance, lambda: find_segments(source, mfcc, math.inf, True)[0])

    found = list(group.map(read, group.sources))
    results: list[FrameAlignment | Skipped] = [each for each in found if isinstance(each, Skipped)]
    if not (speech := [each for each in found if isinstance(each, SpeechSegment)]):
        return results
    texts = _texts(model, [each.utterance for each in speech], group)
    words = (word for tokens, _ in texts for token in tokens for word in _words_of(token))
    vocabulary = transcript_vocabulary(words, model.lexicon(), model.acoustics.model.phones)
    speaker = Speaker(model, Settings(adaptation=Adaptation(method="fmllr")))
    speaker.normalise([each.cepstra for each in speech])

    def align(number: int) -> tuple[FrameAlignment | None, StatePosteriors | None]:
        (tokens, trust), (utterance, _, _, cepstra, *_) = texts[number], speech[number]
        features, acoustic = speaker.features(cepstra), speaker.acoustic_model
        if not tokens or not (forced := force(tokens, features, acoustic, vocabulary)):
            return None, None
        phones = np.repeat(forced.contexts.phone, np.diff(forced.first_frame))
        states, weights = forced.states, _frame_weights(forced, trust)
        aligned = FrameAlignment(utterance, states, phones, features, weights, acoustic)
        return aligned, StatePosteriors(cepstra, np.arange(len(states)), states, weights)

    for _ in range(_FMLLR_ROUNDS * fmllr):
        speaker.adapt([posteriors for _, posteriors in group.map(align, range(len(speech)))])
    for segment, (aligned, _) in zip(speech, group.map(align, range(len(speech))), strict=True):
        reason = "it has no words, or they do not fit its audio"
        results.append(aligned or Skipped(segment.utterance.id, reason))
    return results


def _texts(
    model: Model, utterances: Sequence[Utterance], group: SpeakerGroup
) -> list[tuple[Sequence[TextToken], list[float]]]:
    """Each utterance's tokens, and the trust in each."""
    written = spoken_readings([u.text or "" for u in utterances], model.lexicon(), model.language)
    texts: dict[str, tuple[Sequence[TextToken], list[float]]] = {
        each.id: (tokens, [1.0] * len(tokens))
        for each, tokens in zip(utterances, written, strict=True)
    }
    if raw := [source for source in group.sources if source.utterance.text is None]:
        for each in Recognizer(model).recognize_group(group._replace(sources=raw)):
            if isinstance(each, Transcript):
                words = each.words
                texts[each.utterance.id] = [w.text for w in words], [w.confidence for w in words]
    return [texts[each.id] for each in utterances]


def _words_of(token: TextToken) -> list[str]:
    return [token] if isinstance(token, str) else [word for words, _ in token for word in words]


def _frame_weights(forced: Forced, trust: list[float]) -> Floats:
    """A pause is trusted no more than the words on either side of it."""
    padded, before = np.pad(trust, 1, "edge"), np.maximum.accumulate(forced.token) + 1
    pauses = np.minimum(padded[before], padded[before + 1])
    weights = np.where(forced.token == PAUSE, pauses, padded[forced.token + 1])
    return np.repeat(weights, np.diff(forced.first_frame)).astype(np.float32)
