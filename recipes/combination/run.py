"""What combining two systems is worth: the bundled mixtures, and the narrowband network."""

from pathlib import Path
from typing import Any

import asr
from asr.cli.options import show_table
from asr.evaluate.ctm import write_ctm
from recipes.experiment import Experiment

WEIGHTS = ((1, 1), (3, 2), (2, 1))


def main(experiment: Experiment) -> None:
    wideband = asr.load_model(None)
    models = {
        "bundled-mixtures": wideband.without_network(),
        "bundled-narrowband": wideband.for_rate(8000),
    }
    rows, candidates = [], WEIGHTS
    for part in "dev", "test":
        corpus = experiment.part(part)
        for name, model in models.items():
            experiment.decode(name, model, corpus)
        decodes = [experiment.output(name, corpus) for name in models]
        results: dict[str, Path] = dict(zip(models, decodes, strict=True))
        results["rover"] = experiment.output("rover", corpus).with_suffix(".ctm")
        write_ctm(results["rover"], asr.rover(decodes))
        names = {weights: "combined-{}-{}".format(*weights) for weights in candidates}
        for weights, name in names.items():
            results[name] = experiment.output(name, corpus)
            asr.combine_graphs(decodes, results[name], weights)
        scores = {name: asr.score_files(corpus, path) for name, path in results.items()}
        errors = {name: score.counts.errors for name, score in scores.items()}
        better = scores[min(models, key=errors.__getitem__)]
        rows += [[part, name, *_figures(score, better)] for name, score in scores.items()]
        candidates = (min(candidates, key=lambda weights: errors[names[weights]]),)
    header = ["set", "system", "WER", "NCE", "fewer errors, %", "change (95% interval)", "p"]
    show_table(header, rows)


def _figures(score: asr.Score, better: asr.Score) -> list[Any]:
    figures, change = score.figures(), better.compare(score)
    fewer = 100 * (1 - score.counts.errors / better.counts.errors)
    gap = "{:+.2f} ({:+.2f} to {:+.2f})".format(change.difference, *change.interval)
    return [figures["wer"], figures["nce"], fewer, gap, change.p_value]


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
