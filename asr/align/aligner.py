"""From recordings and their texts, of any length and however faulty, to word and phone times."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from asr.align.alignment import Alignment, Spoken, as_written
from asr.align.biased import Listener
from asr.align.fitting import ONE_VOICE, Check, Fitter, Passage
from asr.align.written import Written
from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Pronunciation
from asr.recognize.model import Model
from asr.recognize.recognizer import Mapper
from asr.transcribe.bands import Bands
from asr.transcribe.hearing import (
    ADAPTED_TOGETHER,
    Source,
    Tracker,
    attempt,
    batches,
    by_speaker,
    hear,
    one_source,
)


class Aligner:
    """Load once, then call from any number of threads.

    `model` defaults to the bundled one, and `words` add to its lexicon. `language` says how numbers
    are read. A text is searched for faults where it fits badly; `check` can make that everywhere,
    or only where it does not fit at all.
    """

    def __init__(
        self,
        model: StrPath | Model | None = None,
        *,
        words: Mapping[str, tuple[Pronunciation, ...]] | None = None,
        language: str | None = None,
        check: Check = "suspect",
        jobs: int | None = None,
    ) -> None:
        def prepare(loaded: Model) -> Fitter:
            if words:
                lexicon = loaded.lexicon()
                lexicon = lexicon.extended({lexicon.find(w) or w: words[w] for w in words})
                loaded = replace(loaded, lexicon=lambda: lexicon)
            return Fitter(loaded, language, check)

        self._fitters, self._workers = Bands(model, prepare), Workers(jobs)

    def align(self, audio: StrPath | ArrayLike, text: str, rate: int | None = None) -> Alignment:
        """An audio file, or an array of samples with its rate, and the text as it is written."""
        source = one_source(audio, rate)
        source = source._replace(utterance=replace(source.utterance, text=text))
        (result,) = self._align_group(Listeners([text]), [source], self._workers.map)
        if isinstance(result, Skipped):
            raise InputError(result.reason)
        return result

    def align_corpus(self, corpus: StrPath | Corpus) -> Iterator[Alignment | Skipped]:
        """Results come a speaker at a time."""
        corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
        yield from corpus.skipped
        work = partial(
            self._align_group, Listeners([each.text or "" for each in corpus.utterances])
        )
        is_narrow = self._fitters.is_narrow
        yield from by_speaker(work, corpus.utterances, is_narrow, self._workers, "aligning")

    @one_blas_thread()
    def _align_group(
        self, listeners: "Listeners", sources: list[Source], mapper: Mapper, tracker: Tracker = iter
    ) -> list[Alignment | Skipped]:
        fitter = self._fitters[sources[0].rate]
        listener = partial(listeners.get, fitter)
        mfcc = fitter.model.acoustics.front_end.mfcc

        def prepare(source: Source) -> tuple[Written, list[Passage]]:
            written = fitter.read(source.utterance.text or "")
            if not written.spoken:
                raise InputError("it has no transcript, or one without words")
            pieces = hear(source, mfcc, surely_speech=True, whole=ONE_VOICE)
            if source.duration <= ONE_VOICE or not pieces:
                return written, [Passage(piece, written.spoken) for piece in pieces]
            inner = mapper if len(sources) == 1 else map
            return written, fitter.passages(pieces, written.spoken, listener(), inner)

        prepared = list(mapper(lambda each: attempt(prepare, each, each.utterance), sources))
        passages = [
            (number, passage)
            for number, found in enumerate(prepared)
            if not isinstance(found, Skipped)
            for passage in found[1]
        ]
        spoken: list[list[Spoken]] = [[] for _ in sources]
        seconds = [passage.piece.duration for _, passage in passages]
        is_long = any(source.duration > ONE_VOICE for source in sources)
        for batch in tracker(
            batches(passages, seconds, ONE_VOICE if is_long else ADAPTED_TOGETHER)
        ):
            fitted = fitter.fit([passage for _, passage in batch], listener, mapper)
            for (number, _), words in zip(batch, fitted, strict=True):
                spoken[number] += words

        def finish(source: Source, written: Written, words: list[Spoken]) -> Alignment:
            items = tuple(as_written(written, words, source.utterance.start))
            unlisted = tuple(w for w in written.spoken if not fitter.model.lexicon().find(w))
            return Alignment(source.utterance, source.duration, items, unlisted)

        return [
            found if isinstance(found, Skipped) else finish(source, found[0], words)
            for source, found, words in zip(sources, prepared, spoken, strict=True)
        ]


class Listeners:
    """The search for some texts' words, built only when one of them needs it."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts, self._lock = texts, threading.Lock()
        self._built: dict[Fitter, Listener] = {}

    def get(self, fitter: Fitter) -> Listener:
        with self._lock:
            if fitter not in self._built:
                words = {word for text in self._texts for word in fitter.read(text).spoken}
                self._built[fitter] = Listener(fitter.model, words)
            return self._built[fitter]
