"""What each command is timed on: its shape, and its arguments for given inputs and a size."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tools.timing import shapes as s
from tools.timing.inputs import KALDI_MODEL, Inputs


class Command(NamedTuple):
    name: str
    shape: s.Shape
    arguments: Callable[[Inputs, int], Sequence[object]] = lambda i, n: ()
    options: str = ""
    output: str = ""  # the name for -o

    @property
    def label(self) -> str:
        return f"asr {self.name} {self.options}".strip()


def _speakers(i: Inputs, n: int) -> list[object]:
    return [i.clips(n, 2, True)]


def _decode_and_corpus(i: Inputs, n: int) -> list[object]:
    return [i.model, i.decoded(n), "--ref", i.utterances(n)]


def _graph_and_reference(i: Inputs, n: int) -> list[object]:
    return [i.graph(n), "--ref", i.graph(n).with_name("reference")]


def _scored(i: Inputs, n: int) -> list[object]:
    return [i.decoded(n) / "reference", i.decoded(n)]


COMMANDS = [
    Command("--help", s.fixed("none")),
    Command("bundled-model", s.fixed("none")),
    Command("transcribe", s.LONG_RECORDING, lambda i, n: [i.recording(n)]),
    Command("align", s.LONG_RECORDING, lambda i, n: [i.recording(n)], output="out"),
    Command("decode", s.WORD_CLIPS, lambda i, n: [i.model, i.clips(n, 1, False)], output="out"),
    Command(
        "decode", s.HUGE_LEXICON, lambda i, n: [i.model_of(n), i.recording(5)], "--fast", "out"
    ),
    Command("train", s.SPEAKERS, _speakers, "--lexicon cmudict --until sat", "model"),
    Command(
        "self-train",
        s.shape("a pool of one recording of {} s", 5, 60),
        lambda i, n: [i.utterances(30), i.recording(n)],
        "--lexicon cmudict --until mono --rounds 1",
        "model",
    ),
    Command("adapt", s.SPEAKERS, lambda i, n: [i.model, *_speakers(i, n)], output="model"),
    Command(
        "tune",
        s.shape("{} utterances", 2, 8),
        lambda i, n: [i.model, i.utterances(n)],
        output="model",
    ),
    Command(
        "tune",
        s.DECODED,
        lambda i, n: [i.model, i.decoded(n) / "reference", "--from-graphs", i.decoded(n)],
        output="model",
    ),
    Command("info", s.fixed("the bundled model"), lambda i, n: [i.model]),
    Command("update", s.LM, lambda i, n: [i.model, "--lm", i.lm(n)], output="model"),
    Command(
        "import",
        s.fixed("a tiny Kaldi model"),
        lambda i, n: [KALDI_MODEL, "--lexicon", KALDI_MODEL.with_name("lexicon.txt")],
        output="model",
    ),
    Command("export", s.UTTERANCES, lambda i, n: [i.model, i.utterances(n)], output="out"),
    Command("cut", s.LONG_RECORDING, lambda i, n: [i.recording(n)], output="out"),
    Command("score-alignment", s.LONG_RECORDING, lambda i, n: [i.aligned(n)] * 2),
    Command("combine", s.DECODED, lambda i, n: [i.decoded(n)] * 2, output="out"),
    Command("rover", s.DECODED, lambda i, n: [i.decoded(n)] * 2),
    Command(
        "lattice rescore-nbest",
        s.DECODED,
        lambda i, n: [i.decoded(n), i.scored_lists(n) / "lists"],
        output="out",
    ),
    Command("demo", s.fixed("its own corpus"), output="demo"),
    Command("validate", s.MANY_SPEAKERS, _speakers, "--lexicon cmudict"),
    Command("export-kaldi", s.MANY_SPEAKERS, _speakers, "--features", "data"),
    Command("score", s.MANY_DECODED, _scored, "--by-speaker --confusions 10"),
    Command("compare", s.MANY_DECODED, lambda i, n: [*_scored(i, n), i.decoded(n) / "text"]),
    Command("diagnose", s.UTTERANCES, _decode_and_corpus, output="report.html"),
    Command(
        "error-tree",
        s.shape("{} rows, 40 for each speaker", 200, 10_000),
        lambda i, n: [i.table(n)],
    ),
    Command("confidence-tree", s.UTTERANCES, _decode_and_corpus, output="model"),
    Command(
        "reorder", s.UTTERANCES, lambda i, n: [i.model_with_tree(), i.decoded(n), i.utterances(n)]
    ),
    Command(
        "distances", s.WORD_CLIPS, lambda i, n: [i.model, i.clips(n, 1, False)], output="a.csv"
    ),
    Command(
        "vocabulary-size", s.shape("{} tokens of 100 words", 100, 2000), lambda i, n: [i.matrix(n)]
    ),
    Command(
        "confusable",
        s.shape("{} commands", 10, 50),
        lambda i, n: [i.model, i.lexicon(n, "words.txt")],
    ),
    Command(
        "lexicon pronounce",
        s.LEXICON,
        lambda i, n: ["cmudict", "--text", i.lexicon(n, "words.txt")],
    ),
    Command("lexicon convert", s.LEXICON, lambda i, n: [i.lexicon(n)], "--rules english", "a.dict"),
    Command("lexicon train-g2p", s.LEXICON, lambda i, n: [i.lexicon(n)], output="lexicon"),
    Command(
        "lexicon check",
        s.HUGE_LEXICON,
        lambda i, n: [i.lexicon(n), "--text", i.text(1000), "--phones", i.model],
    ),
    Command("lm train", s.TEXT, lambda i, n: [i.text(n)], output="lm.bin"),
    Command("lm perplexity", s.TEXT, lambda i, n: [i.lm(300_000), i.text(n)]),
    Command("lm prune", s.LM, lambda i, n: [i.lm(n), "--ngrams", n // 2], output="lm.bin"),
    Command(
        "lm interpolate",
        s.LM,
        lambda i, n: [i.lm(n), i.lm(1000), "--dev", i.text(1000)],
        output="lm.bin",
    ),
    Command("lm convert", s.LM, lambda i, n: [i.lm(n, "arpa")], output="lm.bin"),
    Command(
        "lm vocabulary",
        s.TEXT,
        lambda i, n: [i.text(n), i.text(1000), "--dev", i.text(1000)],
        output="words.txt",
    ),
    Command("text normalize", s.PROSE, lambda i, n: [i.prose(n)]),
    Command("text tokens", s.PROSE, lambda i, n: [i.prose(n)]),
    Command("text reading-style", s.TEXT, lambda i, n: [i.text(n)]),
    Command("text phrases", s.TEXT, lambda i, n: [i.text(n)]),
    Command("lattice stats", s.GRAPH, _graph_and_reference),
    Command("lattice oracle", s.GRAPH, _graph_and_reference),
    Command("lattice best", s.DECODED, lambda i, n: [i.decoded(n)], "--format ctm"),
    Command(
        "lattice best", s.GRAPH, lambda i, n: [i.graph(n)], "--format ctm --confidence stability"
    ),
    Command("lattice nbest", s.DECODED, lambda i, n: [i.decoded(n)]),
    Command("lattice confusion", s.DECODED, lambda i, n: [i.decoded(n)]),
    Command("lattice search", s.DECODED, lambda i, n: [i.decoded(n), "of the", "little"]),
    Command("lattice prune", s.GRAPH, lambda i, n: [i.graph(n)], "--density 5", "a.slf.gz"),
    Command("lattice reduce", s.GRAPH, lambda i, n: [i.graph(n)], output="a.slf.gz"),
    Command(
        "lattice rescore",
        s.DECODED,
        lambda i, n: [i.decoded(n), "--lm", i.lm(3_000_000)],
        output="out",
    ),
    Command("lattice convert", s.DECODED, lambda i, n: [i.decoded(n)], "--to kaldi", "out"),
    Command("lattice plot", s.GRAPH, lambda i, n: [i.graph(n)], output="a.png"),
]
