"""From recordings and their texts, of any length and however faulty, to word and phone times."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, get_args

from numpy.typing import ArrayLike

from asr.align.alignment import Alignment, PlacedWord, as_written
from asr.align.biased import BiasedDecoder
from asr.align.boundaries import can_refine
from asr.align.fitting import align_passages
from asr.align.overlaps import overlapping, with_overlapped_words
from asr.align.passages import ONE_VOICE, Passage, find_passages
from asr.align.tools import Adapt, Check, Options, Tools, with_garbage_model
from asr.base.blas import one_blas_thread
from asr.base.errors import InputError
from asr.base.lazy import Lazy, locked_property
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Skipped, Utterance, script_of
from asr.foreign.opening import open_model
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.words import Written
from asr.lexicon.written import NOISE_WORD, TextReader
from asr.recognize.given import FrameScores, Given
from asr.recognize.model import Model
from asr.speech.diarization import speakers_to_find
from asr.speech.groups import (
    ADAPTED_TOGETHER,
    Mapper,
    SpeakerGroup,
    by_speaker,
    even_runs,
    or_skipped,
)
from asr.speech.segments import SpeechSegment, find_segments
from asr.speech.sources import AudioSource, open_sources


class Aligner:
    """Load once, then call from any number of threads.

    `model` defaults to the bundled one, and `words` add to its lexicon. `language` says how numbers
    are read. A text is searched for faults where it fits badly; `check` can make that everywhere,
    or only where it does not fit at all. `workers`, such as a cluster, replace `jobs`.
    `scores` give each utterance's log likelihoods, in place of the model's mixtures.

    With its `lexicon`, `model` may be an MFA zip or a Kaldi folder. `adapt` says whether to adapt
    to each speaker. The default does, except with a model of MFA, whose own aligner does not.
    `refine` says whether to refine boundaries. The default does, except with an imported model.
    """

    def __init__(
        self,
        model: StrPath | Model | None = None,
        *,
        lexicon: Lexicon | StrPath | None = None,
        words: Mapping[str, tuple[Pronunciation, ...]] | None = None,
        language: str | None = None,
        check: Check = "suspect",
        adapt: Adapt | None = None,
        refine: bool | None = None,
        scores: FrameScores | None = None,
        jobs: int | None = None,
        workers: Workers | None = None,
    ) -> None:
        if check not in get_args(Check):
            raise InputError(f"check is one of: {', '.join(get_args(Check))}; not {check!r}")
        if adapt not in (None, *get_args(Adapt)):
            raise InputError(f"adapt is one of: {', '.join(get_args(Adapt))}; not {adapt!r}")
        if not isinstance(words, Mapping | None):
            raise InputError("words map each word to its pronunciations, as a Lexicon's entries do")

        def prepare(band: Model) -> Model:
            own = band.lexicon()
            if words:
                own = own.extended({own.find(w) or w: words[w] for w in words})
            return replace(band, lexicon=lambda: own, language=language or band.language)

        self.model = open_model(model, lexicon).in_each_band(prepare)
        source = str(self.model.training_data.get("imported_from", ""))
        is_refinable = can_refine(self.model) and not scores
        if refine and not is_refinable:
            raise InputError(
                "refining boundaries needs MFCCs at about 10 ms, and no outside scores"
            )
        adapt = adapt or ("none" if source.startswith("MFA") else "fmllr")
        refine = is_refinable and not source if refine is None else refine
        with_garbage = Lazy(partial(self.model.in_each_band, _with_garbage))
        self._new_job = partial(
            _Job, self.model, with_garbage, Options(check, adapt, refine, Given(scores=scores))
        )
        self._workers = workers or Workers(jobs)

    def __repr__(self) -> str:
        return f"<Aligner of {self.model!r}>"

    @one_blas_thread()
    def align(self, audio: StrPath | ArrayLike, text: str, rate: int | None = None) -> Alignment:
        """Align an audio file, or an array of samples with its rate, with a written text."""
        if not isinstance(text, str):
            raise InputError(f"the text must be a string, not {type(text).__name__}")
        (source,) = open_sources(audio, rate, "mix")
        source = source._replace(utterance=replace(source.utterance, text=text))
        job = self._new_job([source.utterance])
        (result,) = job.align_group(SpeakerGroup([source], Workers(self._workers.jobs).map))
        if isinstance(result, Skipped):
            raise InputError(result.reason)
        return result

    def align_corpus(self, corpus: StrPath | Corpus) -> Iterator[Alignment | Skipped]:
        """A result for each utterance, a speaker at a time."""
        corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
        yield from corpus.skipped
        work = self._new_job(corpus.utterances).align_group
        yield from by_speaker(
            work, corpus.utterances, self.model.for_rate, self._workers, "aligning"
        )


class _Job:
    """The alignment of some utterances. They share a decoder, which is built if one needs it."""

    def __init__(
        self,
        model: Model,
        with_garbage: Lazy[Model],
        options: Options,
        utterances: Sequence[Utterance],
    ) -> None:
        self._model, self._with_garbage, self._options = model, with_garbage, options
        self._utterances, self._overlapping = utterances, overlapping(utterances)
        self._texts: dict[tuple[str, str | None], Written] = {}
        self._decoders: dict[Model, Lazy[BiasedDecoder]] = {}

    def align_group(self, group: SpeakerGroup) -> list[Alignment | Skipped]:
        sources = group.sources
        texts = [self._read(each.utterance) for each in sources]
        tools_for = cache(partial(self._tools, texts))
        prepare = partial(self._prepare, tools_for, group.map if len(sources) == 1 else map)
        results = list(group.map(lambda s: or_skipped(s.utterance, partial(prepare, s)), sources))
        bands, placed = defaultdict(list), dict[Passage, list[PlacedWord]]()
        for each in (each for each in results if isinstance(each, _Prepared)):
            bands[each.tools].extend(each.passages)
        for tools, passages in bands.items():
            for run in group.track(_adapted_together(passages, sources)):
                placed.update(zip(run, align_passages(run, tools, group.map), strict=True))
        return [each if isinstance(each, Skipped) else _finish(each, placed) for each in results]

    def _prepare(
        self, tools_for: Callable[[int], Tools], mapper: Mapper, source: AudioSource
    ) -> "_Prepared":
        if not (written := self._read(source.utterance)).words:
            raise InputError("it has no transcript, or one without words")
        given, is_labelled = self._options.given, any(word.speaker for word in written.words)
        if given.scores:  # they are for the variant that the file's rate chooses
            found = find_segments(source, self._model.mfcc_for(source.rate), math.inf, True)
        else:
            speakers = 1 if is_labelled else speakers_to_find(source.utterance, "auto")
            found = find_segments(source, self._model.mfcc_for, ONE_VOICE, True, speakers=speakers)
        tools = tools_for(found[0].rate if found and not given.scores else source.rate)
        segments = [given.attach(segment, tools.model) for segment in found]
        said, passages = find_passages(written, segments, tools, mapper)
        if source.utterance.id in self._overlapping:  # a bad fit is then the other voice
            passages = [replace(each, is_right=True) for each in passages]
        return _Prepared(source, said, segments, passages, tools)

    def _tools(self, texts: Iterable[Written], rate: int) -> Tools:
        model = self._model.for_rate(rate)
        decoder = self._decoders.setdefault(model, Lazy(partial(self._build_decoder, model)))
        if any(word.kind == "note" or word.speaker for text in texts for word in text.words):
            model = self._with_garbage().for_rate(rate)
        return Tools(model, decoder, self._options)

    def _read(self, utterance: Utterance) -> Written:
        key = utterance.id, utterance.text
        if key not in self._texts:
            self._texts[key] = self._reader.read(script_of(utterance))
        return self._texts[key]

    @locked_property
    def _reader(self) -> TextReader:
        return TextReader(self._model.lexicon(), self._model.language)

    def _build_decoder(self, model: Model) -> BiasedDecoder:
        texts = (self._read(each) for each in self._utterances)
        readings = (reading for text in texts for word in text.words for reading in word.readings)
        return BiasedDecoder(model, {NOISE_WORD, *(w for each in readings for w in each.words)})


class _Prepared(NamedTuple):
    source: AudioSource
    said: Written
    segments: list[SpeechSegment]
    passages: list[Passage]
    tools: Tools


def _finish(prepared: _Prepared, placed: Mapping[Passage, list[PlacedWord]]) -> Alignment:
    (utterance, duration, *_), said, segments, passages, tools = prepared
    words = [word for passage in passages for word in placed[passage]]
    if any(word.speaker for word in said.words):
        words = with_overlapped_words(said, words, segments, tools)
    spoken = (w for each in said.words if each.kind == "word" for w in each.readings[0].words)
    unlisted = tuple(word for word in spoken if not tools.model.lexicon().find(word))
    items = tuple(as_written(said, words, utterance.start))
    return Alignment(utterance, duration, items, unlisted, said.script)


def _with_garbage(model: Model) -> Model:
    return replace(model, acoustics=with_garbage_model(model.acoustics))


def _adapted_together(passages: list[Passage], sources: list[AudioSource]) -> list[list[Passage]]:
    """Each speaker or voice apart. Without labels, a change of speaker may have been missed."""
    voices = defaultdict(list)
    for passage in passages:
        label, voice = passage.speaker, 0 if passage.speaker else passage.segment.voice
        voices[label, voice, (label or voice) and passage.segment.utterance.id].append(passage)
    is_long = any(source.duration > ONE_VOICE for source in sources)
    return [
        run
        for (label, *_), own in voices.items()
        for run in even_runs(own, ONE_VOICE if is_long and not label else ADAPTED_TOGETHER)
    ]
