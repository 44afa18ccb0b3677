"""What a finished stage leaves in the work folder, so that a later run can go on from it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base.files import write_text
from asr.train.extraction import plan_shard
from asr.train.shards import read, write
from asr.train.steps import Trainer

_KEPT = ("alignment", "transforms")


class StepRecord(NamedTuple):
    stage: str
    step: str
    seconds: float
    states: int
    gaussians: int
    log_likelihood: float | None  # per frame, for the steps that update mixtures


def has_checkpoint(stage_folder: Path) -> bool:
    return (stage_folder / "done.json").exists()


def save_checkpoint(trainer: Trainer, history: list[StepRecord], stage_folder: Path) -> None:
    save_acoustics(trainer.acoustics, stage_folder / "acoustics")
    write(stage_folder / "pronunciations", cost=trainer.vocabulary.cost)
    shards = [
        {"augmentation": shard.augmentation}
        | {
            kind: str(path.relative_to(trainer.folder))
            for kind in _KEPT
            if (path := getattr(shard, kind))
        }
        for shard in trainer.shards
    ]
    write_text(stage_folder / "done.json", json.dumps({"history": history, "shards": shards}))


def restore_checkpoint(trainer: Trainer, stage_folder: Path) -> list[StepRecord]:
    """`trainer` is a new one, on the same data."""
    done = json.loads((stage_folder / "done.json").read_text())
    acoustics = load_acoustics(stage_folder / "acoustics")
    trainer.front_end, trainer.model = acoustics.front_end, acoustics.model
    trainer.first_pass = acoustics.unadapted
    trainer.vocabulary = replace(trainer.vocabulary, **read(stage_folder / "pronunciations"))
    originals, trainer.shards = trainer.shards, []
    for number, entry in enumerate(done["shards"]):
        speakers, effects = originals[number % len(originals)].speakers, entry.pop("augmentation")
        shard = plan_shard(speakers, trainer.front_end.analysis, effects, trainer.folder)
        paths = {kind: trainer.folder / name for kind, name in entry.items()}
        trainer.shards.append(replace(shard, **paths))
    return [StepRecord(*record) for record in done["history"]]


def remove_leftovers(trainer: Trainer, stage_folder: Path, keep_working_files: bool) -> None:
    """Delete the files of a stage's steps that no shard refers to any more."""
    kinds = (*_KEPT, "features", "graph") if keep_working_files else _KEPT
    used = {getattr(shard, kind) for shard in trainer.shards for kind in kinds}
    bulky = (
        path for kind in ("features", "graph") for path in trainer.folder.glob(f"stages/*/*.{kind}")
    )
    for path in {*stage_folder.glob("*-*.*"), *stage_folder.glob(".*.partial"), *bulky} - used:
        path.unlink(missing_ok=True)
