"""Compare confidence measures and decision rules as Wessel's thesis does, and check the targets."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asr.base.types import Bools, Floats
from asr.base.workers import Workers
from asr.cli.options import show_table
from asr.confidence.calibration import fit_calibration
from asr.confidence.features import logit
from asr.confidence.measures import MEASURES
from asr.evaluate import confidence, plots
from asr.evaluate.significance import compare_samples
from asr.recognize.model import load_model
from recipes.confidence.stages import DECODER_WEIGHTS, DENSITIES, ConfidenceStudy

TESTS = ("test", "test-other")
PARTS = ("dev", *TESTS)

# Relative falls in percent over the thesis's five corpora, from its tables 5.4, 5.5, 5.8, 7.1, 7.2.
PUBLISHED = {
    "density": "0 to 14.0",
    "stability": "6.9 to 39.7",
    "nbest": "8.3 to 33.1",
    "middle": "18.6 to 35.3",
    "maximum": "18.6 to 35.3",
    "overlap": "18.6 to 34.6",
    "maximum, MAP words": "18.6 to 35.3",
    "posterior": "1.5 to 5.1",
    "tfer": "2.3 to 5.1",
}


class Tagging(NamedTuple):
    values: Floats
    correct: Bools
    threshold: float

    @property
    def mistagged(self) -> Bools:
        return (self.values >= self.threshold) != self.correct

    @property
    def fall(self) -> float:
        return float(100 * (1 - self.mistagged.sum() / (~self.correct).sum()))


def tuned(measured: dict[str, tuple[Floats, Bools]]) -> dict[str, Tagging]:
    threshold = confidence.best_threshold(*measured["dev"])
    return {part: Tagging(*measured[part], threshold) for part in TESTS}


def taggings(study: ConfidenceStudy, kaldi: Path | None) -> dict[str, dict[str, Tagging]]:
    """By measure and part."""
    tables = {part: study.words(part) for part in PARTS}
    logits = {
        part: {name: logit(table.columns[name].clip(0, 1)) for name in MEASURES}
        for part, table in tables.items()
    }
    values = {
        name: {part: table.columns[name] for part, table in tables.items()}
        for name in (*MEASURES, "nbest_weighted")
    }
    values["tree"] = {p: study.tree.confidence(table.columns) for p, table in tables.items()}
    for method in ("lda", "network"):
        combined = fit_calibration(logits["dev"], tables["dev"].correct, method)
        values[method] = {part: combined.apply(logits[part]) for part in PARTS}
    found = {
        name: tuned({part: (by_part[part], tables[part].correct) for part in PARTS})
        for name, by_part in values.items()
    }
    found["default"] = tuned(
        {part: study.score(part, study.decoded(part)).confidences for part in PARTS}
    )
    found["maximum, MAP words"] = at_density(study, DENSITIES[-1])
    if kaldi:  # with no dev decode, it gets the best threshold of each test set itself
        ctms = {part: kaldi / "kaldi_out" / f"sat_{part}_13" / "words.ctm" for part in TESTS}
        theirs = {p: study.score(p, ctm).confidences for p, ctm in ctms.items() if ctm.exists()}
        found["Kaldi"] = {
            part: Tagging(*each, confidence.best_threshold(*each)) for part, each in theirs.items()
        }
    return found


def at_density(study: ConfidenceStudy, density: float) -> dict[str, Tagging]:
    tables = {part: study.pruned(part) for part in PARTS}
    return tuned({p: (t.columns[f"maximum_{density}"], t.correct) for p, t in tables.items()})


def show_measures(found: dict[str, dict[str, Tagging]]) -> None:
    for part in TESTS:
        print(f"\nTable 5.8 on {part}: confidence error rates")
        rows = [
            [
                name,
                confidence.baseline_error_rate(each.correct),
                float(100 * each.mistagged.mean()),
                each.fall,
                PUBLISHED.get(name),
                confidence.equal_error_rate(*each[:2]),
                confidence.normalized_cross_entropy(*each[:2]),
                confidence.calibration_error(*each[:2]),
            ]
            for name, each in (
                (name, by_part[part]) for name, by_part in found.items() if part in by_part
            )
        ]
        show_table(["", "baseline", "CER", "fall", "thesis", "EER", "NCE", "calibration"], rows)


def show_rules(study: ConfidenceStudy) -> dict[str, float]:
    """Returns, by part, the fall in WER of the rule that is best on dev."""

    def score(part: str, name: str) -> Any:
        study.decisions(part)
        return study.score(part, study.work / part / f"{name}.txt")

    def best_on_dev(names: list[str]) -> str:
        return min(names, key=lambda name: score("dev", name).counts.errors)

    rules, falls = ["posterior", "tfer", "consensus"], {}
    best, weighted = best_on_dev(rules), best_on_dev([f"tree_{w}" for w in DECODER_WEIGHTS])
    for part in TESTS:
        print(f"\nTables 7.1 and 7.2 on {part}: decision rules; {best} is best on dev")
        baseline, rows = score(part, "map"), []
        for name in "map", *rules, "list", "tree_0", weighted:
            result = score(part, name)
            _, _, deleted, inserted = counts = result.counts
            fall = 100 * (1 - counts.errors / baseline.counts.errors)
            rates = (100 * each / counts.words for each in (deleted, inserted, counts.errors))
            chance = baseline.compare(result).p_value
            rows.append([name, *rates, result.figures()["ser"], fall, PUBLISHED.get(name), chance])
            if name == best:
                falls[part] = fall
        show_table(["", "del", "ins", "WER", "SER", "fall", "thesis", "p"], rows)
        correlation = study.decisions(part)["correlation"]
        print(f"Word errors and frame errors correlate at {correlation:.2f}; thesis: 0.84 to 0.95")
    return falls


def draw(study: ConfidenceStudy, found: dict[str, dict[str, Tagging]]) -> None:
    by_density = [at_density(study, density) for density in DENSITIES]
    with plots.plotting(study.work / "thesis.png", 11, 5) as figure:
        left, right = figure.subplots(1, 2)
        plots.draw_reliability(left, {part: found["maximum"][part][:2] for part in TESTS})
        left.set_title("Figure 5.1: the posterior (5.7) as a probability")
        print("\nFigure 5.2: confidence error rate of (5.7), by word edges for each word")
        for part in TESTS:
            table = study.pruned(part)
            edges = [table.columns[f"edges_{density}"].mean() for density in DENSITIES]
            errors = [100 * each[part].mistagged.mean() for each in by_density]
            print(
                part, *(f"{x:.1f}: {y:.2f}" for x, y in zip(edges, errors, strict=True)), sep="  "
            )
            (line,) = right.semilogx(edges, errors, ".-", label=part)
            baseline = confidence.baseline_error_rate(table.correct)
            right.axhline(baseline, linestyle=":", color=line.get_color(), label="its baseline")
        right.set(xlabel="Word graph density", ylabel="Confidence error rate (%)", ylim=0)
        right.set_title("Figure 5.2: (5.7) on pruned graphs")
        right.xaxis.set_major_formatter("{x:g}")
        right.legend()
    shown = "default", "maximum", "tree", "nbest_weighted", "Kaldi"
    for part in TESTS:
        measures = {name: found[name][part][:2] for name in shown if part in found.get(name, ())}
        plots.plot_confidences(study.work / f"measures-{part}.png", measures)


def show_targets(
    study: ConfidenceStudy,
    found: dict[str, dict[str, Tagging]],
    fall: float,
    kaldi: Path | None,
    same_lm: Path | None,
) -> None:
    test = {name: by_part["test"] for name, by_part in found.items()}
    default = test["default"]
    tree, alone = (100 * test[name].mistagged.mean() for name in ("tree", "nbest_weighted"))
    targets = [
        ("Fall in tagging errors, (5.7)", test["maximum"].fall, ">=", 20),
        ("Fall in tagging errors, default", default.fall, ">=", 30),
        ("NCE, default", confidence.normalized_cross_entropy(*default[:2]), ">=", 0.35),
        ("Calibration error, default", confidence.calibration_error(*default[:2]), "<=", 2),
        ("Fall in WER, best rule on dev", fall, ">=", 2),
        ("CPU of confidence, % of search", study.cpu_share(), "<=", 15),
        ("Tagging errors, tree against N-best", tree, "<=", alone),
    ]
    if kaldi:
        oracle = json.loads((kaldi / "kaldi_sat_test_13.json").read_text())["oracle_wer"]
        for name, decoded in ("own LM", study.decoded("test")), ("same LM", same_lm):
            if decoded:
                ours = Tagging(*study.score("test", decoded).confidences, default.threshold)
                graphs = study.graph_error_rate("test", decoded)
                targets.append((f"Fall against Kaldi, {name}", ours.fall, ">=", test["Kaldi"].fall))
                targets.append((f"Graph error against Kaldi, {name}", graphs, "<=", oracle))
    print(f"\nTargets on test, with {len(study.model.lm.words):,} words in the LM")
    rows = [
        [name, value, sign, goal, "met" if (value >= goal) == (sign == ">=") else "MISSED"]
        for name, value, sign, goal in targets
    ]
    show_table(["", "measured", "", "target", ""], rows)
    utterance = np.unique(study.words("test").columns["utterance"], return_inverse=True)[1]
    samples = (
        np.column_stack([np.bincount(utterance, test[name].mistagged), np.bincount(utterance)])
        for name in ("nbest_weighted", "tree")
    )
    print(f"Tree against N-best: p = {compare_samples(*samples).p_value:.2g}, paired by utterance")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="tuned and calibrated on dev")
    parser.add_argument("corpora", type=Path, help="holds dev, test and test-other")
    parser.add_argument("work", type=Path)
    parser.add_argument("--decodes", type=Path, help="holds the model's decode folder of each part")
    parser.add_argument("--kaldi", type=Path, help="the work folder of tools/kaldi_peer.py")
    parser.add_argument("--same-lm", type=Path, help="our decode of test with Kaldi's LM")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    folders = options.corpora, options.decodes or options.work / "decodes", options.work
    study = ConfidenceStudy(load_model(options.model), *folders, Workers(options.jobs))
    found = taggings(study, options.kaldi)
    show_measures(found)
    falls = show_rules(study)
    draw(study, found)
    show_targets(study, found, falls["test"], options.kaldi, options.same_lm)


if __name__ == "__main__":
    main()
