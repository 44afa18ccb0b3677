"""The measurements of the confidence recipe. Each is kept in the work folder."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from asr.base.files import write_text
from asr.base.workers import Workers
from asr.confidence.measures import MEASURES, measure
from asr.confidence.tree import WordTree
from asr.confidence.tuning import Tuning, tune
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Utterance
from asr.diagnose.decoded import DecodedUtterance, SegmentGraph, map_decoded
from asr.diagnose.hypotheses import hypothesis_rows
from asr.diagnose.table import WordTable, read_table, stack_rows
from asr.evaluate.alignment import align_words
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.evaluate.score import Score
from asr.evaluate.transcripts import read_transcripts
from asr.frontend.extraction import read_cepstra
from asr.lattice.decide import NORMALISATION, RULES, decide, decide_from
from asr.lattice.folder import read_lattices
from asr.lattice.graph import NO_WORD, WordGraph, concatenate
from asr.lattice.nbest import Sentence
from asr.lattice.posteriors import Posteriors
from asr.lattice.prune import prune_to_density
from asr.lattice.stats import count_graph, summarize
from asr.recognize.model import Model
from asr.recognize.passes import run_passes
from asr.recognize.properties import Columns
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker
from asr.recognize.trees import rate_sentences, reorder
from asr.recognize.words import Decided
from asr.results.scoring import score_files
from asr.writers.decode_folder import decode_corpus

DENSITIES = (1.5, 2, 3, 5, 10, 20, 50, 10_000)  # the last prunes nothing
DECODER_WEIGHTS = (0, 0.03, 0.1, 0.3, 1, 3)
_PAIRS = 20  # of sentences from each list, for the correlation


@dataclass
class ConfidenceStudy:
    """A model's decodes of `dev`, `test` and `test-other`, and what is measured on them."""

    model: Model
    corpora: Path
    decodes: Path
    work: Path
    workers: Workers
    _stored: dict[str, list[DecodedUtterance]] = field(default_factory=dict)

    def decoded(self, part: str) -> Path:
        if not (self.decodes / part / "words.ctm").exists():
            corpus = read_corpus(self.corpora / part)
            decode_corpus(Recognizer(self.model), corpus, self.decodes / part, self.workers)
        return self.decodes / part

    def score(self, part: str, hypothesis: Path) -> Score:
        return score_files(self.corpora / part, hypothesis)

    def stored(self, part: str) -> list[DecodedUtterance]:
        if part not in self._stored:
            source = self.decoded(part), read_corpus(self.corpora / part).utterances
            loaded = map_decoded(_joined, self.model, *source, [], self.workers)
            self._stored[part] = [each for each in loaded if each.segments]
        return self._stored[part]

    def words(self, part: str) -> WordTable:
        """The decoded words, with every measure and with the tree's features."""
        if not (path := self.work / part / "words.csv").exists():
            rows = self.workers.map(_measure_words, self.stored(part))
            stack_rows(list(rows)).write_csv(path)
        return read_table(path)

    def pruned(self, part: str) -> WordTable:
        """The words of the best path, with (5.7) at each density."""
        if not (path := self.work / part / "pruned.csv").exists():
            rows = self.workers.map(_measure_pruned, self.stored(part))
            stack_rows(list(rows)).write_csv(path)
        return read_table(path)

    @cached_property
    def tree(self) -> WordTree:
        return self.words("dev").without(MEASURES).fit(32, smallest=False)

    @cached_property
    def tuning(self) -> Tuning:
        graphs = [each.segments[0].graph for each in self.stored("dev")]
        return tune(graphs, list(map(_reference, self.stored("dev"))), self.model.decision.weights)

    def decisions(self, part: str) -> dict[str, Any]:
        """Each way to decide leaves its transcripts as NAME.txt."""
        if not (path := self.work / part / "decisions.json").exists():
            stored, model = self.stored(part), replace(self.model, tree=self.tree)
            results = list(self.workers.map(partial(_decide, model, self.tuning), stored))
            for name in results[0][0]:
                lines = (" ".join(sentences[name]) + "\n" for sentences, _ in results)
                write_text(self.work / part / f"{name}.txt", "".join(lines))
            pairs = np.array([pair for _, pairs in results for pair in pairs])
            write_text(path, json.dumps({"correlation": np.corrcoef(pairs.T)[0, 1]}))
        return json.loads(path.read_text())

    def graph_error_rate(self, part: str, decoded: Path) -> Any:
        references = read_transcripts(self.corpora / part)
        lattices = read_lattices(decoded)
        counts = (count_graph(graph, weights, references[id]) for id, graph, weights in lattices)
        return summarize(counts)["graph_error_rate"]

    def cpu_share(self) -> float:
        """Posteriors, decision and confidence as a percentage of the main search pass."""
        if not (path := self.work / "cpu.json").exists():
            utterances = read_corpus(self.corpora / "test").utterances
            seconds = []
            for speaker in sorted({each.speaker for each in utterances})[:4]:
                seconds.append(_time(self.model, [u for u in utterances if u.speaker == speaker]))
            write_text(path, json.dumps(np.sum(seconds[1:], axis=0).tolist()))  # one to warm up
        search, confidence = json.loads(path.read_text())
        return 100 * confidence / search


def _joined(decoded: DecodedUtterance) -> DecodedUtterance:
    """With one graph for the whole utterance, as the thesis has it."""
    if len(decoded.segments) < 2:
        return decoded
    graphs, snrs = zip(*decoded.segments, strict=True)
    return decoded._replace(segments=[SegmentGraph(concatenate(graphs), float(np.mean(snrs)))])


def _reference(stored: DecodedUtterance) -> list[str]:
    return plain_words(stored.utterance.text or "")


def _measure_words(stored: DecodedUtterance) -> Columns:
    model = stored.model
    posteriors = Posteriors(stored.segments[0].graph, model.decision.weights)
    if not (words := decide_from(posteriors, *model.decision[1:])):
        return {}
    measured = {name: measure(name, posteriors, words) for name in MEASURES}
    return hypothesis_rows(stored, _reference(stored)) | measured


def _measure_pruned(stored: DecodedUtterance) -> Columns:
    weights, columns = stored.model.decision.weights, {}
    if not (best := decide(stored.segments[0].graph, weights)):
        return {}
    for density in DENSITIES:
        graph = prune_to_density(stored.segments[0].graph, weights, density)
        columns[f"maximum_{density}"] = np.array([w.confidence for w in decide(graph, weights)])
        columns[f"edges_{density}"] = np.full(len(best), (graph.word != NO_WORD).sum() / len(best))
    texts = [word.text for word in best]
    return columns | {"correct": recognized_correctly(_reference(stored), texts)}


def _decide(
    model: Model, tuning: Tuning, stored: DecodedUtterance
) -> tuple[dict[str, list[str]], list[tuple[float, float]]]:
    """Each way's line of text, and the two kinds of error between some pairs of sentences."""
    utterance, _, ((graph, snr),) = stored
    lines: dict[str, list[str]] = {}
    for rule in RULES:
        words = decide(graph, tuning.rule_weights[rule], rule, tuning.normalisation)
        lines[rule] = [utterance.id, *(word.text for word in words)]
    listed, doubt = rate_sentences(model, graph, snr)
    lines["list"] = [utterance.id, *listed[0].words]
    for weight in DECODER_WEIGHTS:
        lines[f"tree_{weight}"] = [utterance.id, *reorder(listed, doubt, weight)[0].words]
    pairs = np.random.default_rng(graph.frames).integers(len(listed), size=(_PAIRS, 2))
    return lines, [_errors(graph, listed[a], listed[b]) for a, b in pairs if a != b]


def _errors(graph: WordGraph, one: Sentence, other: Sentence) -> tuple[float, float]:
    """Word errors, and the time frame errors of the thesis's (7.18)."""
    length = graph.end - graph.start
    ours, theirs = (np.repeat(graph.word[s.edges], length[s.edges]) for s in (one, other))
    divisor = np.repeat(1 + NORMALISATION * (length[one.edges] - 1), length[one.edges])
    return align_words(other.words, one.words).counts.errors, ((ours != theirs) / divisor).sum()


def _time(model: Model, spoken: list[Utterance]) -> tuple[float, float]:
    """CPU seconds for one speaker: of the main search, and of the decision with confidence."""
    passes = []

    def timed(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        started = time.process_time()
        results = list(map(function, items))
        passes.append(time.process_time() - started)
        return results

    mfcc = model.acoustics.front_end.mfcc
    found = run_passes(
        Speaker(model, Settings()), [read_cepstra(u, mfcc)[0] for u in spoken], timed
    )
    search = max(passes)  # the others are the first pass and adaptation
    decided = (Decided(graph, evidence, model) for graph, evidence in found if graph)
    timed(lambda each: each.words and each.confidence("calibrated"), decided)
    return search, passes[-1]
