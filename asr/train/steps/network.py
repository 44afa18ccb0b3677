"""The step that trains the neural network, and what it needs beyond the mixtures' steps."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from asr.base.errors import InputError
from asr.base.workers import every_core
from asr.corpus.inputs import gather
from asr.corpus.utterance import Utterance
from asr.train.neural.distortion import Distortion, read_noises
from asr.train.stages import Stage
from asr.train.steps.state import StepSettings, TrainingState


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
        if "network" in stage.steps and not find_spec("torch"):
            raise InputError(
                f"the stage {stage.name} trains a neural network, which needs PyTorch: install asr "
                "with its `network` extra, or use a recipe without it, such as `default`"
            )
        noise_recordings(stage)


def noise_recordings(stage: Stage) -> tuple[Utterance, ...]:
    """Those that the stage mixes into the network's speech."""
    if not (stage.network_noises and "network" in stage.steps):
        return ()
    if not (recordings := gather([Path(stage.network_noises)], channel="mix").utterances):
        raise InputError("has no audio for `network_noises`", stage.network_noises)
    return recordings
