"""The one training loop: run a recipe's steps, skipping those that the work folder holds."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import TOPOLOGIES, PhoneSet
from asr.acoustic.tying import monophone_tying
from asr.base.fingerprint import fingerprint
from asr.base.locks import exclusively
from asr.base.progress import track
from asr.base.workers import Workers
from asr.confidence.coverage import Coverage
from asr.corpus.utterance import Skipped
from asr.frontend.projection import FrontEnd, derivative_matrix
from asr.lexicon.lexicon import Lexicon
from asr.search.vocabulary import transcript_vocabulary
from asr.train import checkpoints
from asr.train.checkpoints import StepRecord
from asr.train.extraction import extract_corpus
from asr.train.recipe import Recipe, check_flat_start
from asr.train.shards import CACHE, Example, Shard, total_frames
from asr.train.stages import Stage
from asr.train.steps import STEPS
from asr.train.steps.data import learned_pronunciations, prepare
from asr.train.steps.network import noise_identity
from asr.train.steps.state import StepRunner, TrainingState
from asr.train.summary import (
    Amounts,
    UtteranceFit,
    count_amounts,
    count_coverage,
    rank_fits,
    unaligned,
)

log = logging.getLogger(__name__)

_NEARLY = 0.9  # of a size that was asked for; rounding and dropped Gaussians explain the rest


class Trained(NamedTuple):
    """What a run of stages gives."""

    acoustics: Acoustics
    pronunciations: tuple[Lexicon, float] | None  # and the chance of a pause after a word
    history: list[StepRecord]
    skipped: list[Skipped]
    coverage: Coverage
    fits: list[UtteranceFit]  # worst first
    amounts: Amounts

    def __repr__(self) -> str:
        return f"<Trained: {len(self.history)} steps on {self.amounts.hours:.2f} hours>"


def holding_work_folder(folder: Path) -> AbstractContextManager[None]:
    return exclusively(folder, "*", "*/*")


def train_acoustics(
    examples: Sequence[Example],
    lexicon: Lexicon,
    recipe: Recipe,
    folder: Path,
    workers: Workers,
    start: Acoustics | None = None,
) -> Trained:
    """Extract features and run the recipe, from `start` or else from a flat start."""
    folder = folder.resolve()
    with holding_work_folder(folder):
        return train_in_held_folder(examples, lexicon, recipe, folder, workers, start)


def train_in_held_folder(
    examples: Sequence[Example],
    lexicon: Lexicon,
    recipe: Recipe,
    folder: Path,
    workers: Workers,
    start: Acoustics | None = None,
) -> Trained:
    """As `train_acoustics`, for a caller that holds `folder`, which is an absolute path."""
    shards, front_end, skipped = extract_corpus(examples, recipe.mfcc, folder, workers)
    start = start or blank_acoustics(lexicon, recipe, front_end)
    run = run_stages(start, shards, lexicon, recipe.stages, folder, workers)
    return run._replace(skipped=skipped + run.skipped)


def blank_acoustics(lexicon: Lexicon, recipe: Recipe, front_end: FrontEnd) -> Acoustics:
    """Monophones that know nothing, for the step `flat`."""
    check_flat_start(recipe)
    topologies = TOPOLOGIES[recipe.hmms.topology], TOPOLOGIES[recipe.hmms.silence_topology]
    tying = monophone_tying(PhoneSet.of(lexicon.phones, *topologies))
    matrix = derivative_matrix(recipe.mfcc.dimensions, recipe.hmms.derivatives)
    ones = np.ones((tying.states, matrix.shape[1]), np.float32)
    mixtures = Mixtures.of(np.arange(tying.states + 1), ones[:, 0], ones, ones)
    model = AcousticModel(tying, 0.7 * ones[:, 0], mixtures, ones[:, 0])
    return Acoustics(front_end.with_matrix(matrix), model)


def first_state(start: Acoustics, shards: Sequence[Shard], lexicon: Lexicon) -> TrainingState:
    """No speaker has a transform yet, so the mixtures are those for unadapted features."""
    words = (word for shard in shards for example in shard.examples for word in example.words)
    vocabulary = transcript_vocabulary(words, lexicon, start.model.phones)
    acoustics = Acoustics(start.front_end, start.first_pass, fmllr_basis=start.fmllr_basis)
    return TrainingState(acoustics, vocabulary, shards)


def run_stages(
    start: Acoustics,
    shards: Sequence[Shard],
    lexicon: Lexicon,
    stages: Sequence[Stage],
    folder: Path,
    workers: Workers,
) -> Trained:
    """Train, and sum up the run. The caller holds `folder`, which is an absolute path."""
    first = first_state(start, shards, lexicon)
    with final_state(first, stages, folder, workers) as (state, history):
        return summarise(state, history, workers)


def summarise(state: TrainingState, history: list[StepRecord], workers: Workers) -> Trained:
    learns = any(record.step == "pronunciations" for record in history)
    learned = learned_pronunciations(state, workers) if learns else None
    facts = unaligned(state), count_coverage(state), rank_fits(state), count_amounts(state)
    return Trained(state.acoustics, learned, history, *facts)


@contextmanager
def final_state(
    state: TrainingState, stages: Sequence[Stage], folder: Path, workers: Workers
) -> Iterator[tuple[TrainingState, list[StepRecord]]]:
    """The state after the stages, and their history. Its features last until the block ends."""
    data = [(shard.identity, shard.listing.name) for shard in state.shards]
    key, runners = fingerprint(CACHE, data, state.vocabulary, state.acoustics), []
    for stage in applicable(stages, state.shards, state.acoustics):
        noises = noise_identity(stage)
        key = fingerprint(key, stage.self_contained(state.model.phones.names), noises)
        runners.append(StepRunner(stage, workers, folder, folder / "stages" / key))
    finished = [checkpoints.finished_steps(runner.folder) for runner in runners]
    last = max((number for number, steps in enumerate(finished) if steps), default=0)
    runner, history = runners[last], list[StepRecord]()
    if finished[last]:
        is_whole = runner is runners[-1] and finished[last] == len(runner.stage.steps)
        message = "going on after step %d of the stage %s", finished[last], runner.stage.name
        log.log(logging.DEBUG if is_whole else logging.INFO, *message)
        state, history = checkpoints.load_checkpoint(state, folder, runner.folder)
    state = runner.run_all(state, [prepare])
    for runner, steps in zip(runners[last:], finished[last:], strict=True):
        if steps < len(runner.stage.steps):
            state, history = _run_stage(state, history, runner, steps)
    yield state, history
    checkpoints.remove_working_files(folder)


def applicable(stages: Sequence[Stage], shards: Sequence[Shard], start: Acoustics) -> list[Stage]:
    """The stages that are not skipped for this much audio. The first never is."""
    hours = total_frames(shards) * start.front_end.mfcc.step / 3600
    return [stages[0], *(each for each in stages[1:] if hours <= (each.skip_above_hours or hours))]


def _run_stage(
    state: TrainingState, history: list[StepRecord], runner: StepRunner, first: int
) -> tuple[TrainingState, list[StepRecord]]:
    stage, steps = runner.stage, [STEPS[name] for name in runner.stage.steps]
    for number in track(range(first, len(steps)), stage.name, len(steps) - first):
        started = time.perf_counter()
        if stage.steps[number] != "network":  # any other step outdates the SGMM
            state = state.with_acoustics(sgmm=None)
        state = runner.run(state, steps, number)
        seconds = time.perf_counter() - started
        history = [*history, StepRecord.of(stage.name, stage.steps[number], seconds, state)]
        log.debug("%s", history[-1])
        checkpoints.save_checkpoint(state, history, runner.work, runner.folder, number + 1)
    _report(stage, history[-len(steps) :], state.aligned_hours)
    return state, history


def _report(stage: Stage, records: Sequence[StepRecord], hours: float) -> None:
    """Log a stage's sizes, and those that fell short of what the recipe asked for."""
    last, short = records[-1], []
    ties = "tie" in stage.steps and stage.tying == "tree"
    if ties and last.states < _NEARLY * stage.states(hours):
        short.append(f"{stage.states(hours)} states")
    if "grow" in stage.steps and last.gaussians < _NEARLY * stage.gaussians(hours):
        short.append(f"{stage.gaussians(hours)} Gaussians")
    note = f" (the data limited it: the recipe asks for {' and '.join(short)})" if short else ""
    figures = last.states, last.gaussians, sum(record.seconds for record in records)
    log.info("%s: %d states, %d Gaussians, %.0f s%s", stage.name, *figures, note)
