"""The one training loop: run a recipe's steps, skipping those that the work folder holds."""

import logging
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import TOPOLOGIES, PhoneSet
from asr.acoustic.tying import monophone_tying
from asr.base.blas import one_blas_thread
from asr.base.locks import exclusively
from asr.base.progress import track
from asr.base.workers import Workers
from asr.confidence.coverage import Coverage
from asr.corpus.utterance import Skipped
from asr.frontend.projection import FrontEnd, derivative_matrix
from asr.lexicon.lexicon import Lexicon
from asr.lexicon.phones import read_phone_classes
from asr.search.vocabulary import transcript_vocabulary
from asr.train import checkpoints
from asr.train.checkpoints import StepRecord
from asr.train.extraction import extract_corpus
from asr.train.identity import contents, fingerprint
from asr.train.recipe import Recipe, Stage
from asr.train.shards import CACHE, Example, Shard
from asr.train.steps import Trainer
from asr.train.summary import Fit, count_coverage, rank_fits

log = logging.getLogger(__name__)


class Trained(NamedTuple):
    acoustics: Acoustics
    pronunciations: tuple[Lexicon, float] | None  # and the chance of a pause after a word
    history: list[StepRecord]
    skipped: list[Skipped]
    coverage: Coverage
    fits: list[Fit]  # worst first


def holding_work_folder(folder: Path) -> AbstractContextManager[None]:
    return exclusively(folder, "*", "*/*")


def train_acoustics(
    examples: Sequence[Example], lexicon: Lexicon, recipe: Recipe, folder: Path, workers: Workers
) -> Trained:
    """From a flat start."""
    folder = folder.resolve()
    with holding_work_folder(folder):
        shards, front_end, skipped = extract_corpus(examples, recipe.mfcc, folder, workers)
        start = blank_acoustics(lexicon, recipe, front_end)
        run = run_stages(start, shards, lexicon, recipe.stages, folder, workers)
    return run._replace(skipped=skipped + run.skipped)


def blank_acoustics(lexicon: Lexicon, recipe: Recipe, front_end: FrontEnd) -> Acoustics:
    topologies = TOPOLOGIES[recipe.hmms.topology], TOPOLOGIES[recipe.hmms.silence_topology]
    tying = monophone_tying(PhoneSet.of(lexicon.phones, *topologies))
    matrix = derivative_matrix(recipe.mfcc.cepstra, recipe.hmms.derivatives)
    ones = np.ones((tying.states, matrix.shape[1]), np.float32)
    mixtures = Mixtures.of(np.arange(tying.states + 1), ones[:, 0], ones, ones)
    model = AcousticModel(tying, 0.7 * ones[:, 0], mixtures, ones[:, 0])
    return Acoustics(front_end.with_matrix(matrix), model)


def run_stages(
    start: Acoustics,
    shards: list[Shard],
    lexicon: Lexicon,
    stages: Sequence[Stage],
    folder: Path,
    workers: Workers,
) -> Trained:
    """The caller holds `folder`, which is an absolute path."""
    words = (word for shard in shards for example in shard.examples for word in example.words)
    vocabulary = transcript_vocabulary(words, lexicon, start.model.phones)
    trainer = Trainer(workers, folder, shards, vocabulary, start.front_end, start.first_pass)
    stages = applicable(stages, shards, start)
    key, folders = _data_key(trainer), []
    for stage in stages:
        key = fingerprint(key, stage_identity(stage, start.model.phones))
        folders.append(folder / "stages" / key)
    finished = [checkpoints.finished_steps(each) for each in folders]
    last = max((number for number, steps in enumerate(finished) if steps), default=0)
    history = []
    if finished[last]:
        log.info("going on after step %d of the stage %s", finished[last], stages[last].name)
        history = checkpoints.restore_checkpoint(trainer, folders[last])
    trainer.prefix = folders[last] / f"before{finished[last]}"
    trainer.prepare()
    for stage, stage_folder, steps in list(zip(stages, folders, finished, strict=True))[last:]:
        if steps < len(stage.steps):
            with one_blas_thread():
                _run_stage(trainer, stage, stage_folder, steps, history)
    learns = any(record.step == "pronunciations" for record in history)
    learned = trainer.learned_pronunciations() if learns else None
    summary = count_coverage(trainer.shards, trainer.model.phones), rank_fits(trainer.shards)
    checkpoints.remove_working_files(trainer)
    return Trained(trainer.acoustics, learned, history, unaligned(trainer), *summary)


def applicable(stages: Sequence[Stage], shards: list[Shard], start: Acoustics) -> list[Stage]:
    frames = sum(int(shard.first_frame()[-1]) for shard in shards)
    hours = frames * start.front_end.mfcc.step / 3600
    return [stage for stage in stages if hours <= (stage.skip_above_hours or hours)]


def stage_identity(stage: Stage, phones: PhoneSet) -> tuple[object, ...]:
    classes = stage.phone_classes and read_phone_classes(stage.phone_classes, phones.names)
    return stage, classes and [sorted(members) for members in classes.values()]


def _data_key(trainer: Trainer) -> str:
    shards = [(shard.identity, shard.listing.name) for shard in trainer.shards]
    return fingerprint(CACHE, shards, contents([trainer.vocabulary, trainer.acoustics]))


def _run_stage(
    trainer: Trainer, stage: Stage, folder: Path, first: int, history: list[StepRecord]
) -> None:
    trainer.stage = stage
    for number in track(range(first, len(stage.steps)), stage.name, len(stage.steps) - first):
        trainer.prefix, trainer.steps_left = folder / str(number), stage.steps[number + 1 :]
        trainer.log_likelihood, trainer.rescoring, started = None, None, time.perf_counter()
        getattr(trainer, step := stage.steps[number])()
        size = trainer.model.mixtures.states, len(trainer.model.mixtures.weight)
        seconds = time.perf_counter() - started
        history.append(StepRecord(stage.name, step, seconds, *size, trainer.log_likelihood))
        log.debug("%s", history[-1])
        checkpoints.save_checkpoint(trainer, history, folder, number + 1)
    seconds = sum(record.seconds for record in history[-len(stage.steps) :])
    log.info("%s: %d states, %d Gaussians, %.0f s", stage.name, *size, seconds)


def unaligned(trainer: Trainer) -> list[Skipped]:
    """Worst first: by how many words each second would have to hold."""
    failures = []
    for shard in trainer.shards:
        if shard.alignment and not shard.augmentation:
            seconds = np.diff(shard.first_frame()) * trainer.front_end.mfcc.step
            failed = np.flatnonzero(np.isinf(shard.aligned().cost) & (seconds > 0))
            examples = shard.examples if len(failed) else []
            for number in failed:
                utterance, words, _ = examples[number]
                reason = f"its {len(words)} words do not fit its {seconds[number]:.1f} s of audio"
                failures.append((-len(words) / seconds[number], Skipped(utterance.id, reason)))
    return [skipped for _, skipped in sorted(failures)]
