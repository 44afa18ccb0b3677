"""What each public call is timed on. A row prepares its arguments, and returns the call to time."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import soundfile

import asr
from asr.evaluate.transcripts import read_transcripts
from tools.measuring import RATE
from tools.timing import shapes as s
from tools.timing.inputs import KALDI_MODEL, Inputs

ONE = asr.Workers(1)


class Call(NamedTuple):
    label: str  # the names that it times, between commas
    shape: s.Shape
    prepare: Callable[[Inputs, int], Callable[[], object]]


@cache
def _transcriber() -> asr.Transcriber:
    return asr.Transcriber(jobs=1)


@cache
def _aligner() -> asr.Aligner:
    return asr.Aligner(jobs=1)


@cache
def _model() -> asr.Model:
    return asr.load_model(asr.bundled_model())


@cache
def _recognizer() -> asr.Recognizer:
    return asr.Recognizer(_model())


def _graph(i: Inputs, n: int) -> tuple[asr.WordGraph, asr.Weights]:
    lattice = asr.read_slf(i.graph(n))
    return lattice.graph, lattice.weights


def _speakers(i: Inputs, n: int) -> asr.Corpus:
    return asr.read_corpus(i.clips(n, 2, True))


def _words(i: Inputs, n: int) -> list[str]:
    return i.lexicon(n, "words.txt").read_text().split()


def _with_phrases(i: Inputs, n: int) -> Callable[[], object]:
    phrases, audio = [f"call {word}" for word in _words(i, n)], i.recording(5)
    return lambda: asr.Transcriber(phrases=phrases, jobs=1).transcribe(audio)


def _stream(i: Inputs, n: int) -> Callable[[], object]:
    samples = soundfile.read(i.recording(n), dtype="int16")[0]
    chunks = [samples[at : at + RATE // 50] for at in range(0, len(samples), RATE // 50)]
    return partial(list, _transcriber().stream(RATE).run(chunks))


def _align(i: Inputs, n: int) -> Callable[[], object]:
    samples, text = (
        soundfile.read(i.recording(n))[0],
        i.recording(n).with_suffix(".txt").read_text(),
    )
    return partial(_aligner().align, samples, text, RATE)


def _one_utterance(i: Inputs) -> asr.Utterance:
    return asr.read_corpus(i.recording(5)).utterances[0]


def _subtitles(i: Inputs, n: int) -> Callable[[], object]:
    words = tuple(asr.TimedWord("word", 0.3 * k, 0.3 * k + 0.3, 0.9) for k in range(n))
    transcript = asr.Transcript(_one_utterance(i), 0.3 * n, (asr.Segment(0, 0.3 * n, words),))
    return partial(asr.format_transcripts, transcript, "vtt")


def _textgrid(i: Inputs, n: int) -> Callable[[], object]:
    phones = [asr.AlignedPhone("AH0", 0.3 * k, 0.3 * k + 0.3, 0.9) for k in range(n)]
    words = tuple(asr.AlignedWord("a", *each[1:], phones=(each,)) for each in phones)
    return partial(asr.alignment_textgrid, asr.Alignment(_one_utterance(i), 0.3 * n, words))


def _train(i: Inputs, n: int) -> Callable[[], object]:
    data = asr.read_corpus(i.utterances(n)), asr.load_lexicon("cmudict"), i.out
    return partial(asr.train_model, *data, recipe=asr.load_recipe().until("tri"), workers=ONE)


def _self_train(i: Inputs, n: int) -> Callable[[], object]:
    data = asr.read_corpus(i.utterances(15)), _speakers(i, n), asr.load_lexicon("cmudict"), i.out
    plan = asr.Plan(rounds=1, recipe=asr.load_recipe().until("mono"))
    return partial(asr.self_train, *data, plan=plan, workers=ONE)


def _align_words(i: Inputs, n: int) -> Callable[[], object]:
    said, heard = (read_transcripts(i.decoded(n) / name).values() for name in ("reference", "text"))
    return partial(asr.align_words, *([w for each in side for w in each] for side in (said, heard)))


def _with_language(i: Inputs, n: int) -> Callable[[], object]:
    language = asr.load_lm(i.lexicon(n, "lm.bin")), asr.load_lexicon(i.lexicon(n))
    return partial(_model().with_language, *language)


def _by_length(sentences: list[str]) -> list[float]:
    return [-len(sentence) for sentence in sentences]


def _long_utterance(i: Inputs, n: int) -> asr.Utterance:
    return asr.read_corpus(i.recording(n)).utterances[0]


def _report(i: Inputs, n: int) -> Callable[[], object]:
    return partial(asr.write_report, _self_train(i, n)(), i.out / "report")


_FORMATTED = s.shape("{} words", 10, 10_000)

CALLS = [
    Call("bundled_model", s.fixed("none"), lambda i, n: asr.bundled_model),
    Call("Transcriber", s.shape("{} phrases, then a clip", 10, 2000), _with_phrases),
    Call(
        "Transcriber.transcribe",
        s.shape("an array of {} s", 5, 30),
        lambda i, n: partial(_transcriber().transcribe, *soundfile.read(i.recording(n))),
    ),
    Call(
        "Transcriber.transcribe_corpus",
        s.shape("{} speakers of two words", 2, 50),
        lambda i, n: partial(list, _transcriber().transcribe_corpus(_speakers(i, n))),
    ),
    Call("Transcriber.stream, Stream", s.shape("{} s in chunks of 20 ms", 5, 30), _stream),
    Call("format_transcripts", _FORMATTED, _subtitles),
    Call("Aligner", s.fixed("the bundled model"), lambda i, n: asr.Aligner),
    Call("Aligner.align", s.shape("an array of {} s", 5, 30), _align),
    Call(
        "Aligner.align_corpus",
        s.WORD_CLIPS,
        lambda i, n: partial(list, _aligner().align_corpus(i.clips(n, 1, False))),
    ),
    Call(
        "align_to_folder",
        s.SPEAKERS,
        lambda i, n: partial(asr.align_to_folder, _aligner(), _speakers(i, n), i.out),
    ),
    Call("alignment_textgrid, format_alignment", _FORMATTED, _textgrid),
    Call(
        "read_corpus", s.MANY_SPEAKERS, lambda i, n: partial(asr.read_corpus, i.clips(n, 2, True))
    ),
    Call("load_lexicon", s.HUGE_LEXICON, lambda i, n: partial(asr.load_lexicon, i.lexicon(n))),
    Call(
        "estimate_lm",
        s.TEXT,
        lambda i, n: partial(asr.estimate_lm, map(str.split, i.text(n).read_text().splitlines())),
    ),
    Call("load_lm", s.LM, lambda i, n: partial(asr.load_lm, i.lm(n))),
    Call(
        "save_lm", s.LM, lambda i, n: partial(asr.save_lm, asr.load_lm(i.lm(n)), i.out / "a.arpa")
    ),
    Call("probe", s.LONG_RECORDING, lambda i, n: partial(asr.probe, _long_utterance(i, n))),
    Call(
        "read_audio, read_blocks",
        s.LONG_RECORDING,
        lambda i, n: partial(asr.read_audio, _long_utterance(i, n), 8000),
    ),
    Call(
        "as_audio",
        s.LONG_RECORDING,
        lambda i, n: partial(asr.as_audio, *soundfile.read(i.recording(n)), 8000),
    ),
    Call(
        "align_frames",
        s.UTTERANCES,
        lambda i, n: partial(list, asr.align_frames(_model(), i.utterances(n), workers=ONE)),
    ),
    Call(
        "cut_corpus",
        s.LONG_RECORDING,
        lambda i, n: partial(
            asr.cut_corpus, asr.read_corpus(i.recording(n)), i.out, _model(), workers=ONE
        ),
    ),
    Call(
        "import_model",
        s.fixed("a tiny Kaldi model"),
        lambda i, n: partial(asr.import_model, KALDI_MODEL, KALDI_MODEL.with_name("lexicon.txt")),
    ),
    Call(
        "tune_model",
        s.shape("{} utterances", 2, 8),
        lambda i, n: partial(asr.tune_model, _model(), asr.read_corpus(i.utterances(n)), ONE),
    ),
    Call("write_report", s.shape("a pool of {} speakers of two words", 2, 20), _report),
    Call("read_record", s.fixed("a decode"), lambda i, n: partial(asr.read_record, i.decoded(2))),
    Call("rover", s.DECODED, lambda i, n: partial(asr.rover, [i.decoded(n)] * 2)),
    Call(
        "combine_graphs",
        s.DECODED,
        lambda i, n: partial(asr.combine_graphs, [i.decoded(n)] * 2, i.out),
    ),
    Call(
        "rescore_nbest",
        s.DECODED,
        lambda i, n: partial(asr.rescore_nbest, i.decoded(n), _by_length, i.out),
    ),
    Call(
        "tune_interpolation",
        s.DECODED,
        lambda i, n: partial(
            asr.tune_interpolation, i.decoded(n), _by_length, i.decoded(n) / "reference"
        ),
    ),
    Call("load_recipe", s.fixed("the default"), lambda i, n: asr.load_recipe),
    Call("train_model", s.shape("triphones on {} utterances", 2, 15), _train),
    Call(
        "self_train",
        s.shape("monophones, and a pool of {} speakers of two words", 2, 50),
        _self_train,
    ),
    Call(
        "adapt_model",
        s.UTTERANCES,
        lambda i, n: partial(
            asr.adapt_model, _model(), asr.read_corpus(i.utterances(n)), workers=ONE
        ),
    ),
    Call("load_model", s.HUGE_LEXICON, lambda i, n: partial(asr.load_model, i.model_of(n))),
    Call(
        "save_model",
        s.HUGE_LEXICON,
        lambda i, n: partial(asr.save_model, asr.load_model(i.model_of(n)), i.out),
    ),
    Call("Model.with_language", s.HUGE_LEXICON, _with_language),
    Call(
        "Model.with_words",
        s.shape("{} new words", 1, 2000),
        lambda i, n: partial(_model().with_words, {f"{w}ix": () for w in _words(i, n)}),
    ),
    Call(
        "Recognizer",
        s.HUGE_LEXICON,
        lambda i, n: partial(asr.Recognizer, asr.load_model(i.model_of(n))),
    ),
    Call(
        "decode_corpus",
        s.SENTENCE_SPEAKERS,
        lambda i, n: partial(
            asr.decode_corpus, _recognizer(), asr.read_corpus(i.clips(n, 10, True)), i.out, ONE
        ),
    ),
    Call(
        "decode_corpus",
        s.shape("one utterance of {} s", 5, 60),
        lambda i, n: partial(
            asr.decode_corpus, _recognizer(), asr.read_corpus(i.recording(n)), i.out, ONE
        ),
    ),
    Call(
        "Workers",
        s.shape("{} empty tasks", 10, 5000),
        lambda i, n: partial(list, ONE.map(abs, range(n))),
    ),
    Call("read_lattices", s.DECODED, lambda i, n: partial(list, asr.read_lattices(i.decoded(n)))),
    Call("read_slf", s.GRAPH, lambda i, n: partial(asr.read_slf, i.graph(n))),
    Call(
        "write_slf", s.GRAPH, lambda i, n: partial(asr.write_slf, i.out / "a.slf.gz", *_graph(i, n))
    ),
    Call("decide", s.GRAPH, lambda i, n: partial(asr.decide, *_graph(i, n), "tfer")),
    Call("n_best", s.GRAPH, lambda i, n: partial(asr.n_best, *_graph(i, n), 100)),
    Call(
        "apply_lm",
        s.GRAPH,
        lambda i, n: partial(asr.apply_lm, (graph := _graph(i, n))[0], _model().lm, graph[1]),
    ),
    Call("Posteriors", s.GRAPH, lambda i, n: partial(asr.Posteriors, *_graph(i, n))),
    Call(
        "confusion_network",
        s.GRAPH,
        lambda i, n: partial(asr.confusion_network, asr.Posteriors(*_graph(i, n))),
    ),
    Call(
        "find_phrases",
        s.GRAPH,
        lambda i, n: partial(asr.find_phrases, *_graph(i, n), [*_words(i, 100), "of the"]),
    ),
    Call(
        "score_files",
        s.shape("a corpus of {} utterances", 2, 1000),
        lambda i, n: partial(asr.score_files, i.utterances(n), i.decoded(n)),
    ),
    Call("align_words", s.shape("{} utterances as one", 1, 200), _align_words),
]
