"""Each round's model: trained, tuned and scored on dev once, then found in the work folder."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.files import Acoustics, save_acoustics
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.interrupts import scratch
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.evaluate.alignment import Counts
from asr.frontend.projection import FrontEnd
from asr.lexicon.files import store_lexicon
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import Decision, Model, load_model, save_model
from asr.recognize.settings import Settings
from asr.train.assembly import assemble_model, recorded_recipe
from asr.train.continuation import continuation
from asr.train.identity import audio_of
from asr.train.loop import applicable, blank_acoustics, final_state, first_state, run_stages
from asr.train.selftraining.leave_out import speaker_parts, without_each
from asr.train.setup import Setup
from asr.train.shards import CACHE, Shard, total_frames
from asr.train.stages import Stage
from asr.train.steps.network import noise_identity
from asr.train.tuning import (
    DevResult,
    count_errors,
    fit_model,
    recognize_dev,
    with_mixture_calibration,
)

_SCORE = "score.json"  # written last


class RoundModel(NamedTuple):
    """A stored model, and its figures."""

    folder: Path
    states: int
    gaussians: int
    dev_wer: float
    cpu_seconds: Seconds  # of training and tuning, in the run that finished them
    unaligned: list[Skipped]
    unread: list[Skipped]  # of dev

    def __repr__(self) -> str:
        return f"<RoundModel: {self.gaussians} Gaussians, dev WER {self.dev_wer:.2f}>"


class TrainingJob(NamedTuple):
    """What one round trains from and on."""

    start: Acoustics
    decision: Decision  # tuning searches around it
    stages: Sequence[Stage]
    seed: list[Shard]
    pool: list[Shard]  # with the selected words

    @property
    def shards(self) -> list[Shard]:
        return self.seed + self.pool


@dataclass(frozen=True, eq=False)
class RoundTrainer:
    """Makes models that share all of these. The caller holds `folder`."""

    setup: Setup
    dev: Sequence[Utterance]
    settings: Settings  # for decoding dev
    calibration_words: int  # what dev lacks of this many is made up from the seed
    seed_names: Sequence[str]  # of the corpora
    pool_names: Sequence[str]
    folder: Path
    workers: Workers

    def first(self, seed: list[Shard], front_end: FrontEnd) -> RoundModel:
        """The model to start from, or else one trained on the seed, whose front end is given."""
        if not (model := self.setup.start):
            blank = blank_acoustics(self.setup.lexicon, self.setup.recipe, front_end)
            return self.trained(TrainingJob(blank, Decision(), self.setup.recipe.stages, seed, []))
        model = replace(model, recipe=model.recipe or recorded_recipe(self.setup.recipe, model))
        fitted = model.decision, model.calibration, model.constants, model.pause_probability
        identity = model.acoustics, model.vocabulary.cost, fitted, model.training_data
        return self._cached(identity, lambda: (model, []))

    def next_job(self, earlier: RoundModel, seed: list[Shard], pool: list[Shard]) -> TrainingJob:
        model = load_model(earlier.folder)
        stages = continuation(applicable(self.setup.recipe.stages, seed + pool, model.acoustics))
        return TrainingJob(model.acoustics, model.decision, stages, seed, pool)

    def trained(self, job: TrainingJob) -> RoundModel:
        data = [(shard.identity, shard.listing.name) for shard in job.shards]
        stages = [stage.self_contained(job.start.model.phones.names) for stage in job.stages]
        identity = job.start, job.decision, data, stages, [*map(noise_identity, job.stages)]
        return self._cached(identity, lambda: self._train(job), job)

    @contextmanager
    def left_out(self, job: TrainingJob) -> Iterator[list[Path]]:
        """For each shard of a finished job's pool, a file of its acoustics without that shard."""
        folder, paths = self.folder / "left-out", list[Path]()
        try:
            with self._without_each(job, job.pool) as estimated:
                for number, (part, acoustics) in enumerate(estimated):
                    save_acoustics(acoustics, path := folder / str(number))
                    paths += [path] * len(part)
            yield paths
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _without_each(
        self, job: TrainingJob, shards: list[Shard]
    ) -> Iterator[Iterator[tuple[list[Shard], Acoustics]]]:
        """Parts of these shards of a finished job, each with the acoustics that leave it out."""
        parts = [[shards[number] for number in part] for part in speaker_parts(shards)]
        updating = [stage for stage in job.stages if {"update", "grow"} & set(stage.steps)]
        first = first_state(job.start, job.shards, self.setup.lexicon)
        with final_state(first, job.stages, self.folder, self.workers) as (state, _):
            estimated = without_each(state, parts, (updating or job.stages)[-1], self.workers)
            yield zip(parts, estimated, strict=True)

    def _recognize_seed(self, model: Model, job: TrainingJob, words: int) -> list[DevResult]:
        """Recognise parts of the seed as unseen speech, until they hold this many words."""
        results: list[DevResult] = []
        if words <= 0 or model.acoustics.tdnn or len(speaker_parts(job.seed)) < 2:
            return results
        spoken = {example.utterance.id: example.utterance for example in self.setup.examples}
        with self._without_each(job, job.seed) as estimated:
            for part, acoustics in estimated:
                own = [spoken[each.utterance.id] for shard in part for each in shard.examples]
                unseen = model.with_mixtures(acoustics)
                results += recognize_dev(unseen, own, self.workers, self.settings)[0]
                if sum(len(each.reference) for each in results) >= words:
                    break
        return results

    def _train(self, job: TrainingJob) -> tuple[Model, list[Skipped]]:
        setup = self.setup
        run = run_stages(
            job.start, job.shards, setup.lexicon, job.stages, self.folder, self.workers
        )
        model = assemble_model(run, setup.lexicon, setup.lm)
        data = run.amounts._asdict() | {"corpora": list(self.seed_names)}
        if job.pool:
            hours = round(total_frames(job.pool) * setup.recipe.mfcc.step / 3600, 4)
            data["pool"] = {"hours": hours, "corpora": list(self.pool_names)}
        model = replace(model, language=setup.language, recipe=recorded_recipe(setup.recipe, model))
        return replace(model, decision=job.decision, training_data=data), run.skipped

    @cached_property
    def _key(self) -> str:
        dev = [(each.id, each.speaker, each.text, audio_of(each)) for each in self.dev]
        origin = self.setup.language, self.setup.recipe.names, self.seed_names, self.pool_names
        shared = _stored_form(self.setup.lexicon), self.setup.lm, self.settings
        return fingerprint(CACHE, shared, dev, self.calibration_words, origin)

    def _cached(
        self,
        identity: object,
        make: Callable[[], tuple[Model, list[Skipped]]],
        job: TrainingJob | None = None,
    ) -> RoundModel:
        folder = self.folder / "models" / fingerprint(self._key, identity)
        if not (folder / _SCORE).exists():
            started = self.workers.cpu_seconds()
            model, unaligned = make()
            results, unread = recognize_dev(model, self.dev, self.workers, self.settings)
            lacking = self.calibration_words - sum(len(each.reference) for each in results)
            more = self._recognize_seed(model, job, lacking) if job else []
            model = fit_model(model, results, self.settings.pruning, more)
            model = with_mixture_calibration(model, self.dev, self.workers, self.settings)
            save_model(model, folder)
            counts = [count_errors(r.graph, model.decision_in_use, r.reference) for r in results]
            mixtures, error_rate = model.acoustics.model.mixtures, Counts.total(counts).error_rate
            seconds = round(self.workers.cpu_seconds() - started, 1)
            figures = mixtures.states, len(mixtures.weight), error_rate, seconds
            write_text(folder / _SCORE, json.dumps([*figures, unaligned, unread]))
        states, gaussians, error_rate, seconds, *lists = json.loads((folder / _SCORE).read_bytes())
        skipped = ([Skipped(*entry) for entry in entries] for entries in lists)
        return RoundModel(folder, states, gaussians, error_rate, seconds, *skipped)


def _stored_form(lexicon: Lexicon) -> list[str]:
    with scratch() as folder:
        store_lexicon(lexicon, folder)
        files = sorted(folder.iterdir())
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
