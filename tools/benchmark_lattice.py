"""Measure the word graph tools on stored graphs.

python -m tools.benchmark_lattice speed OUT LM      CPU for each step, and growth with length
python -m tools.benchmark_lattice quality OUT REF   tuning, decision rules and confidence
"""

import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from asr.cli.options import show_table
from asr.confidence.calibration import UNTUNED, fit_calibration, stack_features
from asr.confidence.features import graph_features, logit
from asr.confidence.measures import MEASURES, measure
from asr.confidence.tuning import tune
from asr.evaluate import confidence as metrics
from asr.evaluate.plain import recognized_correctly
from asr.evaluate.transcripts import read_transcripts
from asr.lattice.decide import RULES, decide_from
from asr.lattice.folder import read_lattices
from asr.lattice.graph import concatenate
from asr.lattice.posteriors import Posteriors
from asr.lattice.reduce import reduce_graph
from asr.lattice.rescore import apply_lm
from asr.lattice.slf import read_slf, write_slf
from asr.lm.files import load_lm

FOLDS = 4


def run_steps(graph, lm, weights, folder):
    """CPU milliseconds for each step from a graph without LM costs to words and a stored graph."""
    spent = Counter()

    def timed(name, function, *arguments):
        start = time.process_time()
        result = function(*arguments)
        spent[name] += 1000 * (time.process_time() - start)
        return result

    graph = timed("apply LM", apply_lm, replace(graph), lm, weights)
    posteriors = timed("posteriors", Posteriors, graph, weights)
    timed("posteriors", lambda: posteriors.frame)
    for rule in RULES:
        words = timed(rule, decide_from, posteriors, rule)
    timed("confidence", lambda: UNTUNED.apply(graph_features(posteriors, words)))
    timed("write SLF", write_slf, folder / "graph.slf.gz", graph, weights)
    timed("read SLF", read_slf, folder / "graph.slf.gz")
    return spent


def speed(graphs_path, lm_path):
    lattices, lm = list(read_lattices(graphs_path)), load_lm(lm_path)
    weights = lattices[0].weights
    # Stored graphs are already split by LM history; one node for each time undoes that.
    graphs = [reduce_graph(each.graph, weights, frames=1) for each in lattices]
    graphs = [replace(graph, language=0 * graph.language) for graph in graphs]
    with tempfile.TemporaryDirectory() as name:
        arguments = lm, weights, Path(name)
        run_steps(graphs[0], *arguments)  # loads the kernels
        total = sum((run_steps(graph, *arguments) for graph in graphs), Counter())
        seconds = np.mean([graph.frames * graph.frame_step for graph in graphs])
        edges = round(np.mean([len(graph.word) for graph in graphs]))
        rows = [[f"{seconds:.1f} s", edges, *(x / len(graphs) for x in total.values()), None]]
        for minutes in (1, 10):
            parts, supply = [], cycle(graphs)
            while sum(part.frames * part.frame_step for part in parts) < 60 * minutes:
                parts.append(next(supply))
            graph = concatenate(parts)
            spent = run_steps(graph, *arguments)
            tracemalloc.start()
            run_steps(graph, *arguments)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            rows.append([f"{minutes} min", len(graph.word), *spent.values(), peak])
    show_table(["CPU ms", "edges", *total, "peak MB"], rows)


def quality(graphs_path, reference_path):
    lattices, transcripts = list(read_lattices(graphs_path)), read_transcripts(reference_path)
    graphs = [each.graph for each in lattices]
    references = [transcripts[each.utterance] for each in lattices]
    tune(graphs[:1], references[:1], lattices[0].weights)  # loads the kernels
    start = time.process_time()
    tuning = tune(graphs, references, lattices[0].weights)
    print(f"{len(graphs)} graphs tuned in {time.process_time() - start:.1f} CPU s: {tuning}")

    posteriors = [Posteriors(graph, tuning.weights) for graph in graphs]
    decided = [(each, decide_from(each, tuning.rule, tuning.normalisation)) for each in posteriors]
    correct = np.concatenate(
        [
            recognized_correctly(said, [word.text for word in words])
            for said, (_, words) in zip(references, decided, strict=True)
        ]
    )
    # Ids sort by speaker, so consecutive folds hold mostly different speakers.
    fold = np.arange(len(correct)) * FOLDS // len(correct)
    folds = [(fold != number, fold == number) for number in range(FOLDS)]
    baseline = metrics.baseline_error_rate(correct)

    def row(name, values, accepted=None):
        if accepted is None:
            thresholds = [metrics.best_threshold(values[fit], correct[fit]) for fit, _ in folds]
            accepted = values >= np.array(thresholds)[fold]
        rate = metrics.confidence_error_rate(accepted, correct, 0.5)
        return (
            name,
            rate,
            100 * (1 - rate / baseline),
            metrics.equal_error_rate(values, correct),
            metrics.normalized_cross_entropy(values, correct),
            metrics.calibration_error(values.clip(0, 1), correct),
        )

    rows = [row(name, np.concatenate([measure(name, *x) for x in decided])) for name in MEASURES]
    features = stack_features([graph_features(*each) for each in decided])
    plain = [Posteriors(graph, tuning.weights._replace(posterior_scale=1.0)) for graph in graphs]
    peaks = [measure("maximum", x, words) for x, (_, words) in zip(plain, decided, strict=True)]
    untuned = UNTUNED.apply({"maximum": logit(np.concatenate(peaks))})
    rows.append(row("untuned", untuned, untuned >= UNTUNED.threshold))
    for method in ("lda", "logistic", "network"):
        values, accepted = np.empty(len(correct)), np.empty(len(correct), bool)
        for fit, held in folds:
            known = {name: column[fit] for name, column in features.items()}
            calibration = fit_calibration(known, correct[fit], method)
            values[held] = calibration.apply(features)[held]
            accepted[held] = values[held] >= calibration.threshold
        rows.append(row(method, values, accepted))
    print(f"{len(correct)} words, {baseline:.2f}% wrong; {FOLDS}-fold cross-validation")
    show_table(["measure", "tagging errors", "fall", "EER", "NCE", "calibration error"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("speed", "quality"):
        sys.exit(__doc__)
    with threadpool_limits(1):
        {"speed": speed, "quality": quality}[sys.argv[1]](*sys.argv[2:])
