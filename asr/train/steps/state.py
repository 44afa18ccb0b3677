"""What a training step takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.base.blas import one_blas_thread
from asr.base.workers import Workers
from asr.frontend.projection import FrontEnd
from asr.search.vocabulary import Vocabulary
from asr.train.shards import Shard, total_frames
from asr.train.stages import Stage


@dataclass(frozen=True, eq=False)
class TrainingState:
    """The model so far, and the data with their latest features and alignment."""

    acoustics: Acoustics
    vocabulary: Vocabulary  # of the transcripts
    shards: Sequence[Shard]
    log_likelihood: float | None = None  # per frame, if the last step updated mixtures

    @property
    def model(self) -> AcousticModel:
        return self.acoustics.model

    @property
    def front_end(self) -> FrontEnd:
        return self.acoustics.front_end

    @property
    def originals(self) -> list[Shard]:
        """The shards that are no altered copies."""
        return [shard for shard in self.shards if not shard.augmentation]

    @property
    def audio_hours(self) -> float:
        return total_frames(self.shards) * self.front_end.mfcc.step / 3600

    @property
    def aligned_hours(self) -> float:
        """What sizes follow: the weight of the aligned frames. Copies count less than originals."""
        copies = len({shard.augmentation for shard in self.shards})
        return float(self.model.occupancy.sum()) * self.front_end.mfcc.step / 3600 / copies**0.5

    def with_acoustics(self, **parts: Any) -> "TrainingState":
        return replace(self, acoustics=replace(self.acoustics, **parts))

    def with_mixtures(self, mixtures: Mixtures) -> "TrainingState":
        return self.with_acoustics(model=self.model.with_mixtures(mixtures))

    def with_shards(self, shards: Iterable[Shard]) -> "TrainingState":
        return replace(self, shards=tuple(shards))


@dataclass(frozen=True)
class StepSettings:
    """A step's parameters, and where its work and its files go. A `StepRunner` makes them."""

    stage: Stage
    workers: Workers
    work: Path  # the work folder
    prefix: Path  # of the files that this step writes
    steps_left: Sequence["Step"]  # after this one, in the stage

    def map(self, shards: Sequence[Shard], task: Callable[..., Any], *given: Any) -> Iterator[Any]:
        """`task(*given, shard)` for each shard."""
        return self.workers.map(partial(task, *given), shards)

    def sum(self, shards: Sequence[Shard], task: Callable[..., Any], *given: Any) -> Any:
        return self.workers.sum(partial(task, *given), shards)


Step = Callable[[TrainingState, StepSettings], TrainingState]


@dataclass(frozen=True)
class StepRunner:
    """Runs steps under one stage's settings, and gives each step file names of its own."""

    stage: Stage
    workers: Workers
    work: Path
    folder: Path  # for the steps' files

    def run(self, state: TrainingState, steps: Sequence[Step], number: int) -> TrainingState:
        """The state after `steps[number]`."""
        prefix, left = self.folder / f"{number}{_name(steps[number])}", steps[number + 1 :]
        settings = StepSettings(self.stage, self.workers, self.work, prefix, left)
        with one_blas_thread():
            return steps[number](replace(state, log_likelihood=None), settings)

    def run_all(self, state: TrainingState, steps: Sequence[Step]) -> TrainingState:
        for number in range(len(steps)):
            state = self.run(state, steps, number)
        return state


def _name(step: Step) -> str:
    return getattr(step, "func", step).__name__
