"""Trains and runs the Montreal Forced Aligner, and keeps each result. MFA_PREFIX names its home."""

import json
import os
import subprocess
from pathlib import Path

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
            self._run("align", corpus, self.dictionary, self.model, out)
        return out

    def _run(self, *arguments: object) -> None:
        programs = Path(os.environ["MFA_PREFIX"], "bin")
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "MFA_ROOT_DIR": str(self.work / "temporary")}
        command = [programs / "mfa", *arguments, "--clean", "--num_jobs", 1]
        subprocess.run(list(map(str, command)), env=environment, check=True)
