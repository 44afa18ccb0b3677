"""From recordings of any length to words with times and confidence."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike

from numpy.typing import ArrayLike

from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.lattice.folder import lattice_path
from asr.lattice.slf_writer import write_slf
from asr.lexicon.lexicon import Pronunciation
from asr.lm.automaton import LanguageModel
from asr.lm.files import load_lm
from asr.lm.grammar import phrase_lm
from asr.recognize.model import Model
from asr.recognize.recognizer import Hypothesis, Mapper, Settings
from asr.recognize.rejection import LEAST_MATCH
from asr.recognize.transcripts import spoken_words
from asr.transcribe.bands import Bands
from asr.transcribe.engine import Engine
from asr.transcribe.hearing import (
    Piece,
    Source,
    Tracker,
    attempt,
    batches,
    by_speaker,
    hear,
    one_source,
)
from asr.transcribe.stream import PAUSE, Stream
from asr.transcribe.transcript import Segment, Transcript

Words = Iterable[str] | Mapping[str, tuple[Pronunciation, ...]]


class Transcriber:
    """Load once, then call from any number of threads.

    `model` defaults to the bundled one. `lm` (an n-gram model or a grammar) or `phrases` replace
    its LM, and `words` are added to it. Under a grammar or phrases, speech that matches with a
    probability below `least_match` is rejected.
    """

    def __init__(
        self,
        model: StrPath | Model | None = None,
        *,
        lm: StrPath | LanguageModel | None = None,
        phrases: Iterable[str] | None = None,
        words: Words = (),
        least_match: float = LEAST_MATCH,
        settings: Settings | None = None,
        jobs: int | None = None,
    ) -> None:
        if lm is not None and phrases is not None:
            raise InputError("give an LM or phrases, not both")
        if isinstance(phrases, str) or isinstance(words, str):
            raise InputError("phrases and words are lists of strings, not one string")
        language = load_lm(lm) if isinstance(lm, str | PathLike) else lm
        listed = None if phrases is None else list(phrases)
        added = words if isinstance(words, Mapping) else dict.fromkeys(words, ())

        def prepare(loaded: Model) -> Engine:
            loaded = _customised(loaded, language, listed, added)
            return Engine(loaded, settings or Settings(), least_match)

        self._engines, self._workers = Bands(model, prepare), Workers(jobs)

    def transcribe(self, audio: StrPath | ArrayLike, rate: int | None = None) -> Transcript:
        """An audio file, or an array of samples with its rate."""
        (result,) = self._transcribe_group(None, [one_source(audio, rate)], self._workers.map)
        if isinstance(result, Skipped):
            raise InputError(result.reason)
        return result

    def transcribe_corpus(
        self, corpus: StrPath | Corpus, graphs: StrPath | None = None
    ) -> Iterator[Transcript | Skipped]:
        """Results come a speaker at a time. `graphs` is a folder for each segment's word graph."""
        corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
        yield from corpus.skipped
        work, is_narrow = partial(self._transcribe_group, graphs), self._engines.is_narrow
        yield from by_speaker(work, corpus.utterances, is_narrow, self._workers, "transcribing")

    def stream(self, rate: int, pause: Seconds = PAUSE) -> Stream:
        """For live audio of one signal. A pause of this length ends a segment."""
        return Stream(self._engines[rate], rate, pause)

    @one_blas_thread()
    def _transcribe_group(
        self, graphs: StrPath | None, sources: list[Source], mapper: Mapper, tracker: Tracker = iter
    ) -> list[Transcript | Skipped]:
        engine = self._engines[sources[0].rate]
        listen = partial(hear, mfcc=engine.mfcc)
        heard = list(mapper(lambda source: attempt(listen, source, source.utterance), sources))
        pieces = [
            (source.utterance, piece)
            for source, found in zip(sources, heard, strict=True)
            if not isinstance(found, Skipped)
            for piece in found
        ]

        def finish(pair: tuple[tuple[Utterance, Piece], Hypothesis]) -> Segment:
            (utterance, piece), hypothesis = pair
            if graphs is not None and (graph := hypothesis.graph):
                shift = round(piece.start / graph.frame_step)  # to the recording's clock
                name = f"{utterance.id}-{round(100 * piece.start):08d}"
                graph, weights = replace(graph, time=graph.time + shift), engine.model.decision[0]
                write_slf(lattice_path(graphs, name), graph, weights, name)
            return engine.segment(piece, hypothesis)

        segments: dict[str, list[Segment]] = {source.utterance.id: [] for source in sources}
        for batch in tracker(batches(pieces, [piece.duration for _, piece in pieces])):
            hypotheses = engine.recognize([piece for _, piece in batch], mapper)
            finished = mapper(finish, zip(batch, hypotheses, strict=True))
            for (utterance, _), segment in zip(batch, finished, strict=True):
                if segment.words or segment.rejected:
                    segments[utterance.id].append(segment)
        return [
            found if isinstance(found, Skipped) else Transcript(each, length, (*segments[each.id],))
            for (each, length, *_), found in zip(sources, heard, strict=True)
        ]


def _customised(
    model: Model,
    lm: LanguageModel | None,
    phrases: list[str] | None,
    words: Mapping[str, tuple[Pronunciation, ...]],
) -> Model:
    if phrases is not None:
        if not any(sentences := spoken_words(phrases, model.lexicon())):
            raise InputError("the phrases hold no words")
        lm = phrase_lm(sentences)
    if lm is not None:
        model = model.with_language(lm)
    return model.with_words(words) if words else model
