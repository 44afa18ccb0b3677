"""Trains and runs the Montreal Forced Aligner, and keeps each result. MFA_PREFIX names its home."""

import json
import os
from pathlib import Path

from asr.corpus.layouts import read_corpus
from asr.lexicon.files import load_lexicon
from recipes.experiment import Experiment
from tools.measuring import Run, run

_SIZES = {"num_iterations": 25, "num_leaves": 1000, "max_gaussians": 5000, "subset": 0}
_TRAINING = [
    {"monophone": {"num_iterations": 25, "max_gaussians": 1000, "subset": 0}},
    {"triphone": _SIZES},
    {"lda": _SIZES},
    {"pronunciation_probabilities": {"subset": 0}},
    {"sat": _SIZES},
]


class Mfa:
    def __init__(self, work: Path) -> None:
        self.work = work / "mfa"
        self.model, self.dictionary = self.work / "model.zip", self.work / "words.dict"

    def train(self, corpus: Path, dictionary: Path) -> None:
        """Makes `model`, and `dictionary` with the probabilities that training estimates."""
        if not self.model.exists():
            self.work.mkdir(parents=True, exist_ok=True)
            (config := self.work / "training.yaml").write_text(json.dumps({"training": _TRAINING}))
            self._run("train", corpus, dictionary, self.model, "--config_path", config)

    def align(self, corpus: Path) -> Path:
        """The folder of TextGrids."""
        if not (out := self.work / f"aligned-{corpus.name}").exists():
            self.timed_align(corpus, out)
        return out

    def timed_align(self, corpus: Path, out: Path) -> Run:
        return self._run("align", corpus, self.dictionary, self.model, out, "--overwrite")

    def _run(self, *arguments: object) -> Run:
        programs = Path(os.environ["MFA_PREFIX"], "bin")
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        command = programs / "mfa", *arguments, "--clean", "--num_jobs", 1
        return run(*command, PATH=path, MFA_ROOT_DIR=str(self.work / "temporary"))


def training_data(experiment: Experiment) -> tuple[Path, Path]:
    """A seventh of `train`, and a dictionary of the words of CMUdict that the corpora use."""
    corpora = [read_corpus(experiment.data / part).utterances for part in ("train", "dev", "test")]
    words = {word.lower() for part in corpora for each in part for word in each.text.split()}
    cmudict = load_lexicon("cmudict")
    lines = (f"{w}\t{' '.join(v.phones)}\n" for w in sorted(words) for v in cmudict.lookup(w))
    corpus = experiment.copy("train-seventh", lambda: corpora[0][::7])
    (dictionary := experiment.work / "words.dict").write_text("".join(lines))
    return corpus, dictionary
