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
from asr.train.steps import Trainer

_PROGRESS = "progress.json"
_KEPT = ("alignment", "transforms")
_BULKY = ("features", "graph")  # quickly made again
_VOCABULARY = ("first_variant", "first_phone", "phone", "cost")


class StepRecord(NamedTuple):
    stage: str
    step: str
    seconds: float
    states: int
    gaussians: int
    log_likelihood: float | None  # per frame, for the steps that update mixtures


def finished_steps(stage_folder: Path) -> int:
    if not (path := stage_folder / _PROGRESS).exists():
        return 0
    with refusing_damage(path):
        return int(json.loads(path.read_bytes())["steps"])


def save_checkpoint(
    trainer: Trainer, history: list[StepRecord], stage_folder: Path, steps: int
) -> None:
    acoustics, vocabulary = _model_files(stage_folder, steps)
    save_acoustics(trainer.acoustics, acoustics)
    write(vocabulary, **{name: getattr(trainer.vocabulary, name) for name in _VOCABULARY})
    shards = [
        {"augmentation": shard.augmentation}
        | {
            kind: str(path.relative_to(trainer.folder))
            for kind in _KEPT
            if (path := getattr(shard, kind))
        }
        for shard in trainer.shards
    ]
    progress = {"steps": steps, "history": history, "shards": shards}
    write_text(stage_folder / _PROGRESS, json.dumps(progress))
    used = {getattr(shard, kind) for shard in trainer.shards for kind in _KEPT + _BULKY}
    for path in {*stage_folder.glob("*-*.*"), *_bulky_files(trainer)} - used:
        if path not in (acoustics, vocabulary):
            path.unlink(missing_ok=True)


def restore_checkpoint(trainer: Trainer, stage_folder: Path) -> list[StepRecord]:
    """`trainer` is a new one, on the same data."""
    progress = json.loads((stage_folder / _PROGRESS).read_bytes())
    acoustics_file, vocabulary_file = _model_files(stage_folder, progress["steps"])
    acoustics = load_acoustics(acoustics_file)
    trainer.front_end, trainer.model = acoustics.front_end, acoustics.model
    trainer.first_pass, trainer.rescoring = acoustics.unadapted, acoustics.sgmm
    trainer.vocabulary = replace(trainer.vocabulary, **read(vocabulary_file))
    originals, trainer.shards = trainer.shards, []
    for number, entry in enumerate(progress["shards"]):
        shard, mfcc = originals[number % len(originals)], trainer.front_end.mfcc
        if effects := entry.pop("augmentation"):
            shard = plan_shard(shard.speakers, mfcc, effects, trainer.folder)
            extract(mfcc, shard)  # cached, unless the user has cleared the cepstra
        paths = {kind: trainer.folder / name for kind, name in entry.items()}
        trainer.shards.append(replace(shard, **paths))
    return [StepRecord(*record) for record in progress["history"]]


def remove_working_files(trainer: Trainer) -> None:
    for path in _bulky_files(trainer):
        path.unlink(missing_ok=True)


def _model_files(stage_folder: Path, steps: int) -> tuple[Path, Path]:
    return stage_folder / f"after-{steps}.acoustics", stage_folder / f"after-{steps}.vocabulary"


def _bulky_files(trainer: Trainer) -> list[Path]:
    return [path for kind in _BULKY for path in trainer.folder.glob(f"stages/*/*.{kind}")]
