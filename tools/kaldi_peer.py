"""Runs the Kaldi baseline, and keeps each result, because a full run takes hours of CPU."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared"
LIBRI = SHARED / "corpora" / "libri"
_BASELINE = SHARED / "peers" / "kaldi_baseline.py"


def run_kaldi(folder: Path, *commands: str) -> None:
    """Run shell lines in a folder, with the programs of KALDI_PREFIX."""
    path = f"{Path(os.environ['KALDI_PREFIX'], 'bin')}{os.pathsep}{os.environ['PATH']}"
    shell = ["bash", "-e", "-o", "pipefail", "-c", "\n".join(commands)]
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    done = subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])


class Kaldi:
    """`work` holds cmudict.dict, small.arpa and big.arpa. KALDI_PREFIX names the binaries."""

    def __init__(self, work: Path) -> None:
        self.work, self.models = work, work / "kaldi"

    def train(self) -> dict[str, Any]:
        lexicon = self.work / "cmudict.dict"
        return self._run("train", "train", LIBRI / "train", lexicon, self.models, "--jobs", 1)

    def graph(self, stage: str) -> dict[str, Any]:
        self.train()
        arpa = self.work / "small.arpa"
        return self._run(f"graph_{stage}", "graph", self.models, stage, arpa, "small")

    def output(self, stage: str, part: str, beam: float = 13) -> Path:
        return self.work / "kaldi_out" / f"{stage}_{part}_{beam:g}"

    def decode(self, stage: str, part: str, beam: float = 13) -> dict[str, Any]:
        """The `sat` system is rescored with the full trigram. 13 is Kaldi's default beam."""
        self.graph(stage)
        out = self.output(stage, part, beam)
        options = ["--beam", beam, "--jobs", 1]
        if stage == "sat":
            options += ["--rescore", self.work / "big.arpa"]
        return self._run(
            out.name, "decode", self.models, stage, "small", LIBRI / part, out, *options
        )

    def folder(self, stage: str) -> Path:
        """The stage's model under the names that Kaldi's own scripts give its files."""
        self.train()
        (folder := self.work / f"kaldi_{stage}").mkdir(exist_ok=True)
        names = {"model": "final.mdl", "unadapted": "final.alimdl", "projection": "final.mat"}
        for path in filter(Path.is_file, (self.models / stage).iterdir()):
            shutil.copyfile(path, folder / names.get(path.name, path.name))
        phones = runpy.run_path(str(_BASELINE))["Lexicon"](self.models / "lexicon.txt").phones
        lines = (
            f"{phone}_{at}".removesuffix("_-") + f" {n}\n" for (phone, at), n in phones.items()
        )
        (folder / "phones.txt").write_text("".join(lines))
        (folder / "mfcc.conf").write_text("--use-energy=false\n")
        return folder

    def _run(self, name: str, *arguments: object) -> dict[str, Any]:
        result = self.work / f"kaldi_{name}.json"
        if not result.exists():
            command = [sys.executable, _BASELINE, *arguments]
            result.write_bytes(subprocess.check_output(list(map(str, command))))
        return json.loads(result.read_text())
