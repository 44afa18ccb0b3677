"""What each finished step leaves in its stage's folder, so that a later run can go on from it.

`progress.json` names the other files. It is replaced after they are written, and before those of
the step before are deleted.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base.checks import refusing_damage
from asr.base.files import write_text
from asr.train.extraction import extract, plan_shard
from asr.train.shards import read, write
from asr.train.steps.state import TrainingState

_PROGRESS = "progress.json"
_KEPT = ("alignment", "transforms")
_REMADE = ("features", "graph", "normalisation")  # by the step `prepare`
_VOCABULARY = ("first_variant", "first_phone", "phone", "cost")


class StepRecord(NamedTuple):
    stage: str
    step: str
    seconds: float
    states: int
    gaussians: int
    log_likelihood: float | None  # per frame, for the steps that update mixtures

    def __str__(self) -> str:
        fit = "" if self.log_likelihood is None else f", log likelihood {self.log_likelihood:.2f}"
        sizes = f"{self.states} states, {self.gaussians} Gaussians"
        return f"{self.stage} {self.step}: {sizes}{fit}, {self.seconds:.2f} s"

    @classmethod
    def of(cls, stage: str, step: str, seconds: float, state: TrainingState) -> "StepRecord":
        mixtures = state.model.mixtures
        return cls(
            stage, step, seconds, mixtures.states, len(mixtures.weight), state.log_likelihood
        )


def finished_steps(stage_folder: Path) -> int:
    if not (path := stage_folder / _PROGRESS).exists():
        return 0
    with refusing_damage(path):
        return int(json.loads(path.read_bytes())["steps"])


def save_checkpoint(
    state: TrainingState, history: list[StepRecord], work: Path, stage_folder: Path, steps: int
) -> None:
    """Store the state after `steps` steps of a stage, and delete the files that it supersedes."""
    acoustics, vocabulary = _model_files(stage_folder, steps)
    save_acoustics(state.acoustics, acoustics)
    write(vocabulary, **{name: getattr(state.vocabulary, name) for name in _VOCABULARY})
    shards = [
        {"augmentation": shard.augmentation}
        | {kind: str(path.relative_to(work)) for kind in _KEPT if (path := getattr(shard, kind))}
        for shard in state.shards
    ]
    progress = {"steps": steps, "history": history, "shards": shards}
    write_text(stage_folder / _PROGRESS, json.dumps(progress))
    used = {getattr(shard, kind) for shard in state.shards for kind in _KEPT + _REMADE}
    for path in {*stage_folder.glob("*-*.*"), *_working_files(work)} - used:
        if path not in (acoustics, vocabulary):
            path.unlink(missing_ok=True)


def load_checkpoint(
    start: TrainingState, work: Path, stage_folder: Path
) -> tuple[TrainingState, list[StepRecord]]:
    """The stored state and history of a run that began with `start`. It still needs `prepare`."""
    progress = json.loads((stage_folder / _PROGRESS).read_bytes())
    acoustics_file, vocabulary_file = _model_files(stage_folder, progress["steps"])
    acoustics, shards = load_acoustics(acoustics_file), []
    for number, entry in enumerate(progress["shards"]):
        shard, mfcc = start.shards[number % len(start.shards)], acoustics.front_end.mfcc
        if effects := entry.pop("augmentation"):
            shard = plan_shard(shard.speakers, mfcc, effects, work)
            extract(mfcc, shard)  # cached, unless the user has cleared the cepstra
        shards.append(replace(shard, **{kind: work / name for kind, name in entry.items()}))
    state = TrainingState(acoustics, replace(start.vocabulary, **read(vocabulary_file)), shards)
    return state, [StepRecord(*record) for record in progress["history"]]


def remove_working_files(work: Path) -> None:
    for path in _working_files(work):
        path.unlink(missing_ok=True)


def _model_files(stage_folder: Path, steps: int) -> tuple[Path, Path]:
    return stage_folder / f"after-{steps}.acoustics", stage_folder / f"after-{steps}.vocabulary"


def _working_files(work: Path) -> list[Path]:
    return [path for kind in _REMADE for path in work.glob(f"stages/*/*.{kind}")]
