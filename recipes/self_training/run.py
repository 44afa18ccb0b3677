"""Self-training on LibriSpeech from half an hour of transcripts, against full supervision."""

import argparse
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.types import Ints
from asr.base.workers import Workers
from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Utterance
from asr.evaluate.significance import compare_samples
from asr.evaluate.transcripts import load_transcripts, read_transcripts
from asr.lexicon.files import load_lexicon
from asr.lm.files import load_lm
from asr.recognize.model import MANIFEST, load_model, save_model
from asr.recognize.settings import Settings
from asr.train.pipeline import train_model
from asr.train.recipe import load_recipe
from asr.train.selftraining.report import write_report
from asr.train.selftraining.rounds import Plan, RoundResult, SelfTraining, self_train
from asr.train.selftraining.selection import Selection
from asr.train.tuning import count_errors, recognize_dev, tune_model
from recipes.self_training.calibration import in_turns
from recipes.self_training.study import oracle, study_labels

SEED_MINUTES = 30
FILTERS = ["none", "threshold:0.3", "threshold:0.7", "phone:0.7", "soft", "oracle"]
HEADER = ["hours kept", "Gaussians", "confidence", "pool WER", "pool PER", "dev WER", "test WER"]


def write_corpora(libri: Path, folder: Path) -> None:
    """Kaldi directories: `seed`, `pool` without transcripts, and `all` with them."""
    transcribed = read_corpus(libri / "train").utterances
    seed = in_turns(transcribed, SEED_MINUTES)
    texts = {u.id: u.text for u in load_transcripts(libri / "pool-reference.txt").utterances}
    raw = [replace(each, text=texts[each.id]) for each in read_corpus(libri / "pool").utterances]
    write_kaldi(seed, folder / "seed", "text")
    write_kaldi([*set(transcribed) - set(seed), *raw], folder / "pool", "reference.txt")
    write_kaldi([*transcribed, *raw], folder / "all", "text")


def write_kaldi(utterances: Sequence[Utterance], folder: Path, transcripts: str) -> None:
    rows = sorted((u.id, u.anchored().recording.source, u.speaker, u.text) for u in utterances)
    for column, name in enumerate(["wav.scp", "utt2spk", transcripts], 1):
        write_text(folder / name, "".join(f"{row[0]} {row[column]}\n" for row in rows))


def rate(errors: Ints) -> float:
    return float(100 * errors[:, 0].sum() / errors[:, 1].sum())


class SelfTrainingExperiment:
    """One LM, one decoding and one work folder for every model."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.libri, self.work, self.workers = options.libri, options.work, Workers(options.jobs)
        self.lexicon, self.lm = load_lexicon("cmudict"), load_lm(options.lm)
        self.settings, self.recipe = Settings(), load_recipe(options.recipe)
        self.dev, self.corpora = read_corpus(self.libri / "dev"), self.work / "corpora"
        if not (self.corpora / "all" / "text").exists():
            write_corpora(self.libri, self.corpora)
        self.references = read_transcripts(self.corpora / "pool" / "reference.txt")

    def self_trained(self, name: str, rounds: int) -> SelfTraining:
        method, *threshold = name.split(":")
        if method == "oracle":
            selection = partial(oracle, self.references)
        else:
            selection = Selection(method, *map(float, threshold))
        plan = Plan(rounds, selection, self.recipe, dev_decoding=self.settings)
        seed, pool = (read_corpus(self.corpora / part) for part in ("seed", "pool"))
        shared = {"lm": self.lm, "dev": self.dev, "plan": plan, "workers": self.workers}
        return self_train(seed, pool, self.lexicon, self.work / "self", **shared)

    def supervised(self) -> Path:
        key = fingerprint(self.lm, self.settings, self.recipe)
        folder = self.work / f"supervised-{key}"
        if not (folder / MANIFEST).exists():
            corpus, cache = read_corpus(self.corpora / "all"), self.work / "supervised.work"
            shared = {"lm": self.lm, "recipe": self.recipe, "workers": self.workers}
            model = train_model(corpus, self.lexicon, cache, **shared).model
            model, _ = tune_model(model, self.dev.utterances, self.workers, self.settings)
            save_model(model, folder)
        return folder

    def test_errors(self, folder: Path) -> Ints:
        """(errors, words) for each utterance."""
        key = fingerprint((folder / MANIFEST).read_bytes(), self.settings)
        if not (path := self.work / "test" / key).exists():
            model, test = load_model(folder), read_corpus(self.libri / "test").utterances
            results, _ = recognize_dev(model, test, self.workers, self.settings)
            counts = (count_errors(each.graph, model.decision, each.reference) for each in results)
            write_text(path, json.dumps([(each.errors, each.words) for each in counts]))
        return np.array(json.loads(path.read_bytes()))

    def row(self, each: RoundResult) -> list[object]:
        study = each.labelled and study_labels(each.labels(), self.references, self.lexicon)
        model, pool = each.model, (each.mean_confidence, *(study or (None, None))[:2])
        test = rate(self.test_errors(model.folder))
        return [each.hours_kept, model.gaussians, *pool, model.dev_wer, test]

    def against(self, baseline: RoundResult, other: RoundResult) -> str:
        first, second = (self.test_errors(each.model.folder) for each in (baseline, other))
        difference, (low, high), *_ = compare_samples(first, second)
        return f"{difference:+.2f} ({low:+.2f} to {high:+.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libri", type=Path, help="has train, pool, dev, test, pool-reference.txt")
    parser.add_argument("work", type=Path)
    parser.add_argument("--lm", type=Path, required=True)
    parser.add_argument("--recipe", type=Path)
    parser.add_argument("--filters", nargs="+", default=FILTERS, help="the first is the baseline")
    parser.add_argument("--rounds", type=int, default=Plan.rounds)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    experiment = SelfTrainingExperiment(options)

    firsts = {name: experiment.self_trained(name, 1).rounds[1] for name in options.filters}
    baseline = firsts[options.filters[0]]
    show_table(
        ["first round", *HEADER, f"against {options.filters[0]} (95% interval)"],
        ([n, *experiment.row(r), experiment.against(baseline, r)] for n, r in firsts.items()),
    )

    usable = (name for name in firsts if name != "oracle")
    chosen = min(usable, key=lambda name: firsts[name].model.dev_wer)
    result = experiment.self_trained(chosen, options.rounds)
    write_report(result, options.work / "report")
    rows = [[str(number), *experiment.row(each)] for number, each in enumerate(result.rounds)]
    show_table([f"\nround, by {chosen}", *HEADER], rows)

    seed, kept = rows[0][-1], rows[result.best][-1]
    supervised = rate(experiment.test_errors(experiment.supervised()))
    print(f"\ntest WER: seed {seed:.2f}, self-trained {kept:.2f}, supervised {supervised:.2f}")
    print(f"share of the gap closed: {(seed - kept) / (seed - supervised):.0%}")
    seconds = sum(each.cpu_seconds for each in result.rounds)
    print(f"CPU of the rounds, without reading the audio: {seconds / 60:.1f} minutes")


if __name__ == "__main__":
    main()
