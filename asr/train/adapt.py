"""Supervised adaptation of a whole model: to a speaker, a domain, a channel or a gender."""

import operator
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from asr.acoustic.estimation import map_update
from asr.acoustic.files import Acoustics
from asr.acoustic.mllr import adapt_means
from asr.acoustic.model import AcousticModel
from asr.acoustic.sgmm import Sgmm
from asr.acoustic.sgmm_estimation import adapt_sgmm
from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.base.interrupts import scratch
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.recognize.model import Model
from asr.train import tasks
from asr.train.arguments import check_arguments
from asr.train.assembly import recorded_data, recorded_recipe
from asr.train.bands import change_by_band
from asr.train.checkpoints import StepRecord
from asr.train.continuation import recipe_of
from asr.train.corpora import (
    Corpora,
    MergedCorpus,
    merge_corpora,
    transcribed_examples,
    transcript_language,
)
from asr.train.extraction import extract_corpus
from asr.train.loop import Trained, first_state, summarise
from asr.train.preparation import prepare_examples
from asr.train.shards import Example
from asr.train.stages import Stage
from asr.train.steps.data import align, prepare
from asr.train.steps.state import Step, StepRunner, StepSettings, TrainingState
from asr.train.steps.transforms import fmllr
from asr.train.summary import Amounts

PRIOR_FRAMES = 30.0
_ROUNDS = 2


def adapt_model(
    model: Model,
    corpus: Corpora,
    groups: Mapping[str, str] | None = None,
    prior_frames: float = PRIOR_FRAMES,
    workers: Workers | None = None,
) -> tuple[Model, list[Skipped]]:
    """Adapt to transcribed speech. Returns the new model and the utterances that were left out.

    The method is MAP with MLLR as its prior, so that Gaussians that the corpus misses move too.
    Each old Gaussian counts as `prior_frames` frames.

    `groups` maps speakers to labels such as genders. The model then keeps its own mixtures and
    gains a set for each label, and decoding identifies each speaker's group from the audio.
    """
    check_arguments("model", model=model, workers=workers)
    if not (isinstance(prior_frames, int | float) and 0 < prior_frames < float("inf")):
        raise InputError("`prior_frames` must be a number above 0")
    if not isinstance(groups, Mapping | None):
        raise InputError("`groups` must map speakers to labels")
    merged, threads = merge_corpora(corpus), workers or Workers()
    language = transcript_language(model.lexicon(), model.language)
    examples, skipped = transcribed_examples(merged, model.lexicon(), language)
    if groups is not None and (others := {e.utterance.speaker for e in examples} - groups.keys()):
        raise InputError(f"the speaker {min(others)} belongs to no group")
    with scratch() as folder:
        aligning = model.in_each_band(lambda each: replace(each, language=language))
        examples, unmatched, cuts = prepare_examples(examples, aligning, folder, threads)
    spoken, skipped = {example.utterance.id: example for example in examples}, skipped + unmatched
    if groups is not None and cuts:  # a speaker whom a label names is in the recording's group
        groups = {c.utterance.speaker: groups[c.source.speaker] for c in cuts.clips} | {**groups}

    def change(old: Model, utterances: list[Utterance]) -> tuple[Model, list[Skipped]]:
        old, chosen = replace(old, language=language), [spoken[each.id] for each in utterances]
        if groups is not None:
            return _with_groups(old, chosen, merged, groups, threads, prior_frames)
        new, run = adapt_to_examples(old, chosen, merged, threads, prior_frames)
        return new, run.skipped

    model, unusable = change_by_band(model, [example.utterance for example in examples], change)
    return model, skipped + unusable


def adapt_to_examples(
    model: Model,
    examples: Sequence[Example],
    corpus: MergedCorpus,
    workers: Workers,
    prior_frames: float = PRIOR_FRAMES,
) -> tuple[Model, Trained]:
    """Adapt one band's model to examples, which come from `corpus`."""
    old, started = model.acoustics, time.perf_counter()
    with scratch() as folder:
        shards, _, unread = extract_corpus(examples, old.front_end.mfcc, folder, workers)
        runner = StepRunner(Stage("adapt", ()), workers, folder, folder)
        state = runner.run_all(first_state(old, shards, model.lexicon()), _steps(old, prior_frames))
        seconds = time.perf_counter() - started
        run = summarise(state, [StepRecord.of("adapt", "adapt", seconds, state)], workers)
    adapted = _adapted(model, run.acoustics, run.amounts, corpus)
    return adapted, run._replace(skipped=unread + run.skipped)


def read_groups(path: StrPath, encoding: str = "utf-8") -> dict[str, str]:
    """Lines of `speaker label`, as in Kaldi's `spk2gender`."""
    groups = {}
    for number, line in read_lines(path, encoding):
        *speaker, label = line.rsplit(maxsplit=1)
        if not speaker:
            raise InputError("expected `speaker label`", path, number)
        groups[speaker[0]] = label.casefold()
    return groups


def _with_groups(
    model: Model,
    examples: Sequence[Example],
    corpus: MergedCorpus,
    groups: Mapping[str, str],
    workers: Workers,
    prior_frames: float,
) -> tuple[Model, list[Skipped]]:
    adapted, amounts, skipped = {}, Amounts(0.0, 0, 0, 0), []
    for label in sorted({str(groups[each.utterance.speaker]) for each in examples}):
        members = [each for each in examples if str(groups[each.utterance.speaker]) == label]
        _, run = adapt_to_examples(model, members, corpus, workers, prior_frames)
        adapted[label], amounts = run.acoustics, Amounts(*map(operator.add, amounts, run.amounts))
        skipped += run.skipped
    return _adapted(model, replace(model.acoustics, groups=adapted), amounts, corpus), skipped


def _adapted(model: Model, acoustics: Acoustics, amounts: Amounts, corpus: MergedCorpus) -> Model:
    data = {**model.training_data, "adaptation": recorded_data(amounts, corpus)}
    recipe = model.recipe or recorded_recipe(recipe_of(model), model)
    acoustics = replace(acoustics, tdnn=model.acoustics.tdnn)
    return replace(model, acoustics=acoustics, recipe=recipe, training_data=data)


def _steps(old: Acoustics, prior_frames: float) -> list[Step]:
    """First the mixtures for unadapted features, then those for fMLLR features, then the SGMM."""
    steps: list[Step] = [prepare]
    for _ in range(_ROUNDS):
        steps += align, partial(_map, old.first_pass, prior_frames)
    if old.unadapted:
        steps += [partial(_switch, old.model), *[fmllr] * _ROUNDS]
        steps.append(partial(_map, old.model, prior_frames))
    if old.sgmm:
        steps.append(partial(_map_sgmm, old.sgmm, prior_frames))
    return steps


def _map(
    prior: AcousticModel, prior_frames: float, state: TrainingState, settings: StepSettings
) -> TrainingState:
    moments = settings.sum(state.shards, tasks.gaussian_moments, state.model.mixtures)
    mixtures = map_update(adapt_means(prior, moments), moments, prior_frames)
    return state.with_acoustics(model=prior.with_mixtures(mixtures))


def _switch(model: AcousticModel, state: TrainingState, _: StepSettings) -> TrainingState:
    """Keep the present mixtures as the unadapted ones, and go on with `model`."""
    return state.with_acoustics(model=model, unadapted=state.model.mixtures)


def _map_sgmm(
    prior: Sgmm, prior_frames: float, state: TrainingState, settings: StepSettings
) -> TrainingState:
    moments = settings.sum(state.shards, tasks.sgmm_moments, prior, slice(None))
    return state.with_acoustics(sgmm=adapt_sgmm(prior, moments, prior_frames))
