"""Runs the Kaldi baseline, and keeps each result, because a full run takes hours of CPU."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared"
LIBRI = SHARED / "corpora" / "libri"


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

    def _run(self, name: str, *arguments: object) -> dict[str, Any]:
        result = self.work / f"kaldi_{name}.json"
        if not result.exists():
            command = [sys.executable, SHARED / "peers" / "kaldi_baseline.py", *arguments]
            result.write_bytes(subprocess.check_output(list(map(str, command))))
        return json.loads(result.read_text())
