"""The multi-pass recogniser: search, adapt to the speaker, search again, rescore, decide."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

from asr.base.errors import InputError
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lm.ngrams import is_ngram
from asr.recognize.given import Given, GivenScoresSpeaker
from asr.recognize.model import Model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.recognize.transcript import Segment, Transcript
from asr.speech.diarization import SpeakerCount, speakers_to_find
from asr.speech.groups import Mapper, SpeakerGroup, by_speaker, even_runs, or_skipped
from asr.speech.quality import HEAVILY_CLIPPED, warn_of_clipping
from asr.speech.segments import SpeechSegment, find_segments
from asr.speech.sources import AudioSource

log = logging.getLogger(__name__)

_WARNINGS = 3  # of one kind in a run


class Request(NamedTuple):
    """What a caller wants of each utterance, beyond its words."""

    cut: bool = True  # whether long utterances are cut at pauses, and silent ones passed over
    keep: Literal["words", "graph", "evidence"] = "words"  # each includes those before it
    finish: Callable[[Transcript], Any] | None = None  # its result replaces the transcript
    given: Given = Given()
    speakers: SpeakerCount = "auto"  # how many voices to tell apart in an utterance that is cut


class Recognizer:
    """A model with its settings. Any number of threads may share it."""

    def __init__(self, model: Model, settings: Settings | None = None) -> None:
        if not (isinstance(model, Model) and isinstance(settings, Settings | None)):
            raise InputError("a Recognizer takes a Model, from `load_model`, and then Settings")
        self.model, self.settings = model, settings or Settings().suited_to(model.lm)

    def __repr__(self) -> str:
        return f"<Recognizer of {self.model!r}>"

    def recognize(
        self,
        corpus: Corpus,
        workers: Workers | None = None,
        request: Request = Request(),  # noqa: B008
    ) -> Iterator[Transcript | Skipped]:
        """A transcript for each utterance, a speaker at a time, or the reason why it has none."""
        if not isinstance(corpus, Corpus):
            raise InputError("a corpus is what `read_corpus` returns")
        workers = workers or Workers()
        if workers.remote:
            _ = self.model.decoder  # built here, so that the workers share it
        yield from corpus.skipped
        work = partial(self.recognize_group, request=request)
        results = by_speaker(work, corpus.utterances, self.model.for_rate, workers, "recognising")
        yield from _with_warnings(results)

    def recognize_group(
        self,
        group: SpeakerGroup,
        request: Request = Request(),  # noqa: B008
    ) -> list[Transcript | Skipped]:
        """The same for the audio of one speaker, or of one recording with all its voices."""

        def read(source: AudioSource) -> list[SpeechSegment] | Skipped:
            return or_skipped(source.utterance, partial(_read, source, self.model, request))

        found, voices = list(group.map(read, group.sources)), defaultdict(list)
        for each in (each for parts in found if not isinstance(parts, Skipped) for each in parts):
            voice = each.voice and (each.utterance.id, each.voice)
            voices[self.model.for_rate(each.rate), voice].append(each)
        runs = [(model, run) for (model, _), speech in voices.items() for run in even_runs(speech)]
        segments = {
            id(speech): segment
            for model, run in group.track(runs)
            for speech, segment in zip(
                run, self._recognize_run(model, run, group.map, request), strict=True
            )
        }
        transcripts = [
            _transcript(source, parts, [segments[id(each)] for each in parts], request)
            for source, parts in zip(group.sources, found, strict=True)
            if not isinstance(parts, Skipped)
        ]
        finished = group.map(request.finish, transcripts) if request.finish else transcripts
        return [*(each for each in found if isinstance(each, Skipped)), *finished]

    def new_speaker(self, model: Model, speech: Sequence[SpeechSegment]) -> Speaker:
        """The speaker of these segments. A study can override this to adapt in another way."""
        return Speaker(model, self.settings)

    def _recognize_run(
        self, model: Model, speech: list[SpeechSegment], mapper: Mapper, request: Request
    ) -> list[Segment]:
        if request.given.scores:
            speaker: Speaker = GivenScoresSpeaker(model, self.settings)
        else:
            speaker = self.new_speaker(model, speech)
        cepstra, graphs = [each.cepstra for each in speech], [each.graph for each in speech]

        def decide(pair: tuple[SpeechSegment, Hypothesis]) -> Segment:
            segment = speaker.decide(*pair)
            graph = None if request.keep == "words" else segment.graph
            evidence = segment.evidence if request.keep == "evidence" else None
            return replace(segment, speaker=pair[0].speaker, graph=graph, evidence=evidence)

        found = run_passes(speaker, cepstra, mapper, graphs)
        return list(mapper(decide, zip(speech, found, strict=True)))


def sort_results(results: Iterable[Transcript | Skipped]) -> tuple[list[Transcript], list[Skipped]]:
    """The transcripts and what was skipped, each by id. To have no transcript is an error."""
    results = list(results)
    skipped = sorted(each for each in results if isinstance(each, Skipped))
    done = [each for each in results if isinstance(each, Transcript)]
    if not done:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"found no usable audio{first}")
    return sorted(done, key=lambda each: each.utterance.id), skipped


def _read(source: AudioSource, model: Model, request: Request) -> list[SpeechSegment]:
    given = request.given
    if given.scores:  # they are for the states of the variant that the file's rate chooses
        mfcc = model.mfcc_for(source.rate)
        (whole,) = find_segments(source, mfcc, math.inf, surely_speech=True)
        whole = whole._replace(rate=source.rate)
    elif request.cut and given == Given():
        is_grammar = not is_ngram(model.lm)
        speakers = speakers_to_find(source.utterance, request.speakers)
        return find_segments(source, model.mfcc_for, speakers=speakers, one_sentence=is_grammar)
    else:
        (whole,) = find_segments(source, model.mfcc_for, math.inf, surely_speech=True)
    return [given.attach(whole, model.for_rate(whole.rate))]


def _transcript(
    source: AudioSource, speech: list[SpeechSegment], segments: list[Segment], request: Request
) -> Transcript:
    seconds = sum(each.duration for each in speech) or 1
    clipped = sum(each.clipped * each.duration for each in speech) / seconds
    transcript = Transcript(source.utterance, source.duration, tuple(segments), clipped)
    return transcript.without_graphs() if request.keep == "words" else transcript


def _with_warnings(results: Iterable[Transcript | Skipped]) -> Iterator[Transcript | Skipped]:
    """Clipping is reported here, as a worker's log may be on another machine."""
    count = 0
    for each in results:
        if isinstance(each, Transcript) and each.clipped >= HEAVILY_CLIPPED:
            count += 1
            if count <= _WARNINGS:
                warn_of_clipping(each.utterance.id, each.clipped)
        yield each
    if count > _WARNINGS:
        log.warning("%d more utterances are heavily clipped", count - _WARNINGS)
