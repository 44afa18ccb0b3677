"""The step that trains the neural network, and what it needs beyond the mixtures' steps."""

from collections.abc import Iterable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from asr.base.errors import InputError
from asr.base.workers import every_core
from asr.corpus.inputs import gather
from asr.corpus.utterance import Utterance
from asr.train.identity import audio_of
from asr.train.neural.distortion import Distortion, read_noises
from asr.train.stages import Stage
from asr.train.steps.state import StepSettings, TrainingState

_PYTORCH = 2, 13  # as the extra asks for


def network(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Train the TDNN to tell each frame's tied state. It runs in this process, also on Dask."""
    from asr.train.neural.fitting import fit_tdnn

    mfcc, stage = state.front_end.mfcc, settings.stage
    distortion = Distortion(mfcc, read_noises(noise_recordings(stage), mfcc))
    checkpoint = settings.prefix.with_name(f"{settings.prefix.name}-progress.pt")
    threads = settings.workers.jobs or every_core()
    tdnn = fit_tdnn(state.acoustics, state.shards, stage, distortion, checkpoint, threads)
    return state.with_acoustics(tdnn=tdnn)


def check_network_needs(stages: Iterable[Stage]) -> None:
    """Refuse now what would otherwise fail after the mixtures have been trained."""
    for stage in stages:
        if "network" in stage.steps and not _has_pytorch():
            raise InputError(
                f"the stage {stage.name} trains a neural network, which needs PyTorch "
                f"{_PYTORCH[0]}.{_PYTORCH[1]} or later: install asr with its `network` extra, "
                "or use a recipe without that stage, such as `default`"
            )
        noise_recordings(stage)


def noise_recordings(stage: Stage) -> tuple[Utterance, ...]:
    """Those that the stage mixes into the network's speech."""
    if not (stage.network_noises and "network" in stage.steps):
        return ()
    if not (recordings := gather([Path(stage.network_noises)], channel="mix").utterances):
        raise InputError("has no audio for `network_noises`", stage.network_noises)
    return recordings


def noise_identity(stage: Stage) -> list[object]:
    """For the names of cached results, since `Stage.self_contained` leaves the noises out."""
    return [audio_of(each) for each in noise_recordings(stage)]


def _has_pytorch() -> bool:
    """Without importing it, which takes seconds."""
    if not find_spec("torch"):
        return False
    return tuple(map(int, metadata.version("torch").split(".")[:2])) >= _PYTORCH
