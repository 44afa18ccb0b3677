"""The short way from recordings of any length to words with times and confidence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike

from numpy.typing import ArrayLike

from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import ChannelPolicy, Corpus, Skipped, Utterance
from asr.lm.automaton import LanguageModel
from asr.lm.files import load_lm
from asr.lm.grammar import phrase_lm
from asr.recognize.model import Model, load_model
from asr.recognize.model.model import NewWords
from asr.recognize.recognizer import Recognizer, Request
from asr.recognize.settings import Settings
from asr.recognize.stream import PAUSE, Stream
from asr.recognize.transcript import Segment, Transcript
from asr.recognize.transcripts import spoken_words
from asr.speech.diarization import SpeakerCount, check_speaker_count
from asr.speech.groups import SpeakerGroup
from asr.speech.quality import warn_of_clipping
from asr.speech.sources import open_sources
from asr.writers.graphs import transcribe_with_graphs


class Transcriber:
    """Load once, then call from any number of threads.

    `model` defaults to the bundled one. `lm` (an n-gram model or a grammar) or `phrases` replace
    its LM, and `words` are added to it. Under a grammar or phrases, speech that matches with a
    probability below `least_match` is rejected. `workers`, such as a cluster, replace `jobs`.
    """

    def __init__(
        self,
        model: StrPath | Model | None = None,
        *,
        lm: StrPath | LanguageModel | None = None,
        phrases: Iterable[str] | None = None,
        words: NewWords = (),
        least_match: float | None = None,
        settings: Settings | None = None,
        jobs: int | None = None,
        workers: Workers | None = None,
    ) -> None:
        if lm is not None and phrases is not None:
            raise InputError("give an LM or phrases, not both")
        if isinstance(phrases, str):
            raise InputError("phrases are a list of strings, not one string")
        model = load_model(model)
        if phrases is not None:
            if not any(sentences := spoken_words(list(phrases), model.lexicon(), model.language)):
                raise InputError("the phrases hold no words")
            lm = phrase_lm(sentences)
        if lm is not None:
            model = model.with_language(load_lm(lm) if isinstance(lm, str | PathLike) else lm)
        settings = Recognizer(model, settings).settings.suited_to(model.lm)
        if least_match is not None:
            settings = replace(settings, least_match=least_match)
        self.recognizer = Recognizer(model.with_words(words), settings)
        self._workers = workers or Workers(jobs)

    def __repr__(self) -> str:
        return f"<Transcriber of {self.recognizer.model!r}>"

    @one_blas_thread()
    def transcribe(
        self,
        audio: StrPath | ArrayLike,
        rate: int | None = None,
        channel: ChannelPolicy = "auto",
        *,
        speakers: SpeakerCount = "auto",
    ) -> Transcript:
        """An audio file, or an array of samples with its rate. A call's sides come interleaved.

        Its voices are told apart, and `speakers` can give their number.
        """
        request = Request(speakers=check_speaker_count(speakers))
        sides, threads = [], Workers(self._workers.jobs)
        for source in open_sources(audio, rate, channel):
            (side,) = self.recognizer.recognize_group(SpeakerGroup([source], threads.map), request)
            if isinstance(side, Skipped):
                raise InputError(side.reason)
            warn_of_clipping(side.utterance.id, side.clipped)
            sides.append(side)
        if len(sides) == 1:
            return sides[0]
        recording = sides[0].utterance.recording
        segments = sorted((each for side in sides for each in side.segments), key=_first_word)
        call = Utterance(recording.id, recording, recording.id)
        return Transcript(call, source.duration, (*segments,), max(s.clipped for s in sides))

    def transcribe_corpus(
        self,
        corpus: StrPath | Corpus,
        graphs: StrPath | None = None,
        *,
        speakers: SpeakerCount = "auto",
    ) -> Iterator[Transcript | Skipped]:
        """Results come a speaker at a time. `graphs` is a folder for each segment's word graph.

        Voices are told apart where the corpus names no speaker, or `speakers` gives their number.
        """
        request = Request(speakers=check_speaker_count(speakers))
        corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus, texts=False)
        if graphs is None:
            return self.recognizer.recognize(corpus, self._workers, request)
        return iter(transcribe_with_graphs(self.recognizer, corpus, graphs, self._workers, request))

    def stream(self, rate: int, pause: Seconds = PAUSE) -> Stream:
        """For live audio of one signal. A pause of this length ends a segment."""
        return Stream(self.recognizer, rate, pause)


def _first_word(segment: Segment) -> Seconds:
    return segment.words[0].start if segment.words else segment.start
