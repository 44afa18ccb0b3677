"""The step that trains the neural network, and what it needs beyond the mixtures' steps."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from asr.base.errors import InputError
from asr.base.workers import every_core
from asr.corpus.inputs import gather
from asr.corpus.utterance import Utterance
from asr.train.identity import audio_of
from asr.train.neural.distortion import Distortion, read_noises, read_rooms
from asr.train.stages import Stage
from asr.train.steps.state import StepSettings, TrainingState

log = logging.getLogger(__name__)

_PYTORCH = 2, 13  # as the extra asks for
_SOUNDS = "network_noises", "network_rooms"


def network(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Train the TDNN to tell each frame's tied state. It runs in this process, also on Dask."""
    from asr.train.neural.fitting import fit_tdnn

    mfcc, stage = state.front_end.mfcc, settings.stage
    noises = read_noises(_recordings(stage, "network_noises"), mfcc)
    rooms = read_rooms(_recordings(stage, "network_rooms"), mfcc)
    distortion = Distortion(mfcc, state.front_end.silence_mean, noises, rooms)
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
        for setting in _SOUNDS:
            _recordings(stage, setting)


def trainable(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """A model's own recipe goes on without its network where PyTorch is missing."""
    if not any("network" in stage.steps for stage in stages) or _has_pytorch():
        return tuple(stages)
    log.warning("without the `network` extra, the new model has no neural network")
    rest = (replace(s, steps=tuple(x for x in s.steps if x != "network")) for s in stages)
    return tuple(stage for stage in rest if stage.steps)


def _recordings(stage: Stage, setting: str) -> tuple[Utterance, ...]:
    """The noises or rooms with which the stage distorts the network's speech."""
    if not ((folder := getattr(stage, setting)) and "network" in stage.steps):
        return ()
    if not (recordings := gather([Path(folder)], channel="mix").utterances):
        raise InputError(f"has no audio for `{setting}`", folder)
    return recordings


def noise_identity(stage: Stage) -> list[object]:
    """For the names of cached results, since `Stage.self_contained` leaves the sounds out."""
    return [audio_of(each) for setting in _SOUNDS for each in _recordings(stage, setting)]


def _has_pytorch() -> bool:
    """Without importing it, which takes seconds."""
    if not find_spec("torch"):
        return False
    return tuple(map(int, metadata.version("torch").split(".")[:2])) >= _PYTORCH
