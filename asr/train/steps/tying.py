"""The step that ties states."""

from dataclasses import replace

from asr.acoustic.questions import cluster_phones, make_questions
from asr.acoustic.tree import grow_by_count, grow_by_likelihood
from asr.train import tasks
from asr.train.steps.data import with_alignments
from asr.train.steps.mixtures import restart
from asr.train.steps.state import StepSettings, TrainingState


def tie(state: TrainingState, settings: StepSettings) -> TrainingState:
    """Grow a new tying tree, with one Gaussian for each leaf."""
    stage, phones = settings.stage, state.model.phones
    cross_word = stage.contexts == "cross-word"
    moments = settings.sum(state.shards, tasks.context_moments, phones, cross_word)
    if stage.tying == "count":
        tying = grow_by_count(phones, moments, stage.context_count, cross_word)
    else:
        if stage.phone_classes:
            named = stage.classes_among(phones.names).values()
            classes = [[phones.base[phones.index[name]] for name in each] for each in named]
        else:
            classes = cluster_phones(moments.by_phone(phones))
        size = stage.states(state.aligned_hours), stage.state_frames
        questions = make_questions(phones, classes)
        tying = grow_by_likelihood(phones, moments, questions, *size, cross_word)
    state = state.with_acoustics(model=replace(state.model, tying=tying), unadapted=None, tdnn=None)
    relabelled = settings.map(state.shards, tasks.relabel, settings.prefix, tying)
    return restart(with_alignments(state, relabelled), settings)
