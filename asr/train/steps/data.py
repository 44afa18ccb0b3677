"""Steps that work on the data: transcripts, alignments and altered copies of the audio."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from asr.acoustic.model import loop_probabilities
from asr.acoustic.phones import NOISE_PHONE
from asr.base.errors import InputError
from asr.base.types import Floats
from asr.base.workers import Workers
from asr.lexicon.lexicon import Lexicon
from asr.search.vocabulary import Vocabulary
from asr.train import tasks
from asr.train.extraction import extract, plan_shard
from asr.train.pronunciations import learn_pronunciations
from asr.train.shards import Shard
from asr.train.steps.state import StepSettings, TrainingState


def prepare(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Make the transcripts' graphs and the features, which no checkpoint keeps."""
    state = _compile_transcripts(state, settings)
    return state.with_shards(_with_features(state.shards, state, settings))


def align(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Align the transcripts, and estimate the self-loops."""
    given = settings.prefix, state.model, share_of_audio(state, settings)
    return with_alignments(state, settings.map(state.shards, tasks.realign, *given))


def pronunciations(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Learn the probabilities of variants and pauses. They count from the next `align`."""
    learned = learned_pronunciations(state, settings.workers)[0].entries
    vocabulary = Vocabulary.of(state.vocabulary.words, learned, state.model.phones)
    return _compile_transcripts(replace(state, vocabulary=vocabulary), settings)


def augment(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Add altered copies of the audio as new speakers. They count from the next `align`."""
    mfcc = state.front_end.mfcc
    copies = [
        replace(plan_shard(shard.speakers, mfcc, effects, settings.work), graph=shard.graph)
        for effects in settings.stage.augmentations
        for shard in state.originals
    ]
    list(settings.map(copies, extract, mfcc))
    return state.with_shards([*state.shards, *_with_features(copies, state, settings)])


def share_of_audio(state: TrainingState, settings: StepSettings) -> float:
    """How much of the audio the stage trains on, from 0 to 1."""
    return min(1.0, (settings.stage.hours or np.inf) / state.audio_hours)


def with_alignments(state: TrainingState, aligned: Iterable[tuple[Shard, Floats]]) -> TrainingState:
    """Take over newly labelled shards, and the self-loops and occupancies that they give."""
    shards, total = [], np.zeros((2, state.model.tying.states))
    for shard, counts in aligned:
        shards.append(shard)
        total += counts
    frames, entries = total
    if not frames[state.model.tying.state_phone > NOISE_PHONE].any():
        raise InputError("no utterance could be aligned; do the transcripts match the audio?")
    loop = loop_probabilities(frames, entries)
    model = replace(state.model, loop=loop, occupancy=frames.astype(np.float32))
    return state.with_acoustics(model=model).with_shards(shards)


def learned_pronunciations(state: TrainingState, workers: Workers) -> tuple[Lexicon, float]:
    """By the last alignment: the transcripts' words, and the chance of a pause after a word."""
    spoken = chain.from_iterable(workers.map(tasks.spoken_variants, state.originals))
    return learn_pronunciations(spoken, state.vocabulary, state.model.phones)


def _compile_transcripts(state: TrainingState, settings: StepSettings) -> TrainingState:
    given = settings.prefix, state.vocabulary, state.model.phones
    return state.with_shards(settings.map(state.shards, tasks.compile_transcripts, *given))


def _with_features(
    shards: Iterable[Shard], state: TrainingState, settings: StepSettings
) -> Iterable[Shard]:
    given = settings.prefix, state.front_end
    normalised = list(settings.map(list(shards), tasks.normalise, *given))
    return settings.map(normalised, tasks.project, *given)
