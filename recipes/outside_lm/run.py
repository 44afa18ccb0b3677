"""What rescoring the bundled model's N-best lists with DistilGPT-2 is worth."""

import json
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

import asr
from asr.base.files import write_text
from asr.cli.options import show_table
from recipes.experiment import Experiment
from recipes.outside_lm.scorer import CausalScorer

NETWORK = "distilbert/distilgpt2"
LENGTHS = (50, 20, 10)  # the longest lists hold the others, which then cost nothing


class CachedScorer:
    """Keeps each sentence's score in a file, so that the network sees it only once."""

    def __init__(self, path: Path, load: Callable[[], CausalScorer]) -> None:
        self._path, self._load = path, load
        self._kept = json.loads(path.read_bytes()) if path.exists() else {"cpu": 0, "scores": {}}

    def __call__(self, sentences: list[str]) -> list[float]:
        scores = self._kept["scores"]
        if new := [each for each in sentences if each not in scores]:
            network, started = self._load(), time.process_time()
            scores.update(zip(new, network(new), strict=True))
            self._kept["cpu"] += time.process_time() - started
        return [scores[each] for each in sentences]

    def save(self) -> float:
        """Returns the CPU seconds that the network has taken, over all runs."""
        write_text(self._path, json.dumps(self._kept))
        return self._kept["cpu"]


def main(experiment: Experiment) -> None:
    torch.set_num_threads(experiment.workers.jobs or torch.get_num_threads())
    load = cache(lambda: CausalScorer(NETWORK, torch.bfloat16))
    rows, tuned = [], {}
    for part in "dev", "test":
        corpus = experiment.part(part)
        experiment.decode("bundled", asr.load_model(None), corpus)
        decoded = experiment.output("bundled", corpus)
        before = asr.score_files(corpus, decoded)
        rows.append([part, "decode", *[None] * 3, *_figures(before), None, None])
        scorer = CachedScorer(experiment.work / "results" / f"distilgpt2-{part}.json", load)
        for n in LENGTHS:
            if part == "dev":
                tuned[n] = asr.tune_interpolation(decoded, scorer, corpus, n=n)
            out = experiment.output(f"distilgpt2-{n}", corpus)
            asr.rescore_nbest(decoded, scorer, out, tuned[n], n=n)
            seconds, after = scorer.save(), asr.score_files(corpus, out)
            change = before.compare(after)
            gap = "{:+.2f} ({:+.2f} to {:+.2f})".format(change.difference, *change.interval)
            weights = vars(tuned[n]).values()
            rows.append([part, f"{n}-best", *weights, *_figures(after), gap, change.p_value])
        print(f"{part}: the network took {seconds:.0f} CPU seconds")
    header = ["set", "words from", "share", "LM weight", "penalty", "WER", "NCE"]
    show_table([*header, "change (95% interval)", "p"], rows)


def _figures(score: asr.Score) -> tuple[float, float]:
    figures = score.figures()
    return figures["wer"], figures["nce"]


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
