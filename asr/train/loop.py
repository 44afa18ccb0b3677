"""The one training loop: run a recipe's stages, skipping those that the work folder holds."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import TOPOLOGIES, PhoneSet
from asr.acoustic.tying import monophone_tying
from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Floats, Seconds
from asr.base.workers import Workers
from asr.confidence.coverage import Coverage
from asr.corpus.audio import probe
from asr.corpus.utterance import Skipped
from asr.frontend.projection import FrontEnd, derivative_matrix
from asr.lexicon.lexicon import Lexicon
from asr.search.vocabulary import transcript_vocabulary
from asr.train import checkpoints
from asr.train.checkpoints import StepRecord
from asr.train.extraction import extract, plan_shard
from asr.train.recipe import Recipe, Stage
from asr.train.shards import Example, fingerprint, group_speakers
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


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=0):
            yield
    except Timeout:
        raise InputError("another run is using this folder", folder) from None


def train_acoustics(
    examples: Sequence[Example], lexicon: Lexicon, recipe: Recipe, folder: Path, workers: Workers
) -> Trained:
    with exclusively(folder):
        trainer, skipped = _new_trainer(examples, lexicon, recipe, folder.resolve(), workers)
        key, folders = _data_key(trainer, recipe), []
        for stage in recipe.stages:
            key = fingerprint(key, stage)
            folders.append(trainer.folder / "stages" / key)
        done = sum(map(checkpoints.has_checkpoint, folders))
        history = checkpoints.restore_checkpoint(trainer, folders[done - 1]) if done else []
        if done:
            log.info("going on from the cached stage %s", recipe.stages[done - 1].name)
        trainer.prefix = folders[min(done, len(folders) - 1)] / "start"
        trainer.prepare()
        for stage, stage_folder in zip(recipe.stages[done:], folders[done:], strict=True):
            history += _run_stage(trainer, stage, stage_folder)
            checkpoints.save_checkpoint(trainer, history, stage_folder)
        learns = any(record.step == "pronunciations" for record in history)
        learned = trainer.learned_pronunciations() if learns else None
        skipped += _unaligned(trainer)
        summary = count_coverage(trainer.shards, trainer.model.phones), rank_fits(trainer.shards)
        checkpoints.remove_leftovers(trainer, folders[-1], keep_working_files=False)
    return Trained(trainer.acoustics, learned, history, skipped, *summary)


def _run_stage(trainer: Trainer, stage: Stage, folder: Path) -> list[StepRecord]:
    records, trainer.stage = [], stage
    for number, step in track(enumerate(stage.steps), stage.name, len(stage.steps)):
        trainer.prefix, trainer.steps_left = folder / str(number), stage.steps[number + 1 :]
        trainer.log_likelihood, started = None, time.perf_counter()
        getattr(trainer, step)()
        checkpoints.remove_leftovers(trainer, folder, keep_working_files=True)
        size = trainer.model.mixtures.states, len(trainer.model.mixtures.weight)
        seconds = time.perf_counter() - started
        records.append(StepRecord(stage.name, step, seconds, *size, trainer.log_likelihood))
        log.debug("%s", records[-1])
    seconds = sum(record.seconds for record in records)
    log.info("%s: %d states, %d Gaussians, %.0f s", stage.name, *size, seconds)
    return records


def _new_trainer(
    examples: Sequence[Example], lexicon: Lexicon, recipe: Recipe, folder: Path, workers: Workers
) -> tuple[Trainer, list[Skipped]]:
    probed = list(workers.map(_duration, examples))
    skipped = [result for result in probed if isinstance(result, Skipped)]
    usable = [(e, s) for e, s in zip(examples, probed, strict=True) if not isinstance(s, Skipped)]
    groups = group_speakers([example for example, _ in usable], [seconds for _, seconds in usable])
    shards = [plan_shard(group, recipe.analysis, "", folder) for group in groups]
    quiet = np.zeros(recipe.analysis.cepstra + 1)
    extracted = workers.map(partial(extract, recipe.analysis), shards)
    for sums, unreadable in track(extracted, "features", len(shards)):
        quiet += sums
        skipped += unreadable
    if not quiet[-1]:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"the corpus has no usable audio{first}")

    topologies = TOPOLOGIES[recipe.hmms.topology], TOPOLOGIES[recipe.hmms.silence_topology]
    phones = PhoneSet.of(lexicon.phones, *topologies)
    matrix = derivative_matrix(recipe.analysis.cepstra, recipe.hmms.derivatives)
    front_end = FrontEnd(recipe.analysis, (quiet[:-1] / quiet[-1]).astype(np.float32), matrix)
    vocabulary = transcript_vocabulary(
        (w for each in examples for w in each.words), lexicon, phones
    )
    model = _blank_model(phones, matrix)
    return Trainer(workers, folder, shards, vocabulary, front_end, model), skipped


def _duration(example: Example) -> Seconds | Skipped:
    try:
        return probe(example.utterance).duration
    except InputError as error:
        return Skipped(example.utterance.id, str(error))


def _blank_model(phones: PhoneSet, matrix: Floats) -> AcousticModel:
    tying = monophone_tying(phones)
    ones = np.ones((tying.states, matrix.shape[1]), np.float32)
    mixtures = Mixtures.of(np.arange(tying.states + 1), ones[:, 0], ones, ones)
    return AcousticModel(tying, 0.7 * ones[:, 0], mixtures, ones[:, 0])


def _data_key(trainer: Trainer, recipe: Recipe) -> str:
    vocabulary = trainer.vocabulary
    arrays = vocabulary.first_variant, vocabulary.first_phone, vocabulary.phone, vocabulary.cost
    shards = [
        fingerprint(shard.cepstra.name, [example[1:] for example in shard.examples])
        for shard in trainer.shards
    ]
    names = trainer.model.phones.names
    return fingerprint(shards, [array.tobytes() for array in arrays], names, recipe.hmms)


def _unaligned(trainer: Trainer) -> list[Skipped]:
    """Worst first: by how many words each second would have to hold."""
    failures = []
    for shard in trainer.shards:
        if shard.alignment and not shard.augmentation:
            seconds = np.diff(shard.first_frame()) * trainer.front_end.analysis.step
            for number in np.flatnonzero(np.isinf(shard.aligned().cost) & (seconds > 0)):
                utterance, words, _ = shard.examples[number]
                reason = f"its {len(words)} words do not fit its {seconds[number]:.1f} s of audio"
                failures.append((-len(words) / seconds[number], Skipped(utterance.id, reason)))
    return [skipped for _, skipped in sorted(failures)]
