"""From transcribed corpora and a lexicon to a whole model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.recognize.model import Model
from asr.train.adapt import adapt_to_examples
from asr.train.arguments import check_arguments, check_dev
from asr.train.assembly import assemble_model, recorded_data, recorded_recipe
from asr.train.continuation import allows_new_tree, completed, continuation
from asr.train.corpora import (
    Corpora,
    MergedCorpus,
    merge_corpora,
)
from asr.train.extraction import measure_durations
from asr.train.loop import Trained, holding_work_folder, train_acoustics
from asr.train.recipe import Recipe
from asr.train.setup import Setup, set_up
from asr.train.steps.network import check_network_needs, trainable
from asr.train.suiting import fit_to_model
from asr.train.tuning import tune_model

log = logging.getLogger(__name__)


class Training(NamedTuple):
    """What `train_model` gives."""

    model: Model
    run: Trained  # the figures of each step, and how well each transcript fits
    skipped: list[Skipped]

    def __repr__(self) -> str:
        return f"<Training: {self.model!r}, {len(self.skipped)} utterances skipped>"


def train_model(
    corpus: Corpora,
    lexicon: Lexicon | None,
    work: StrPath,
    *,
    lm: LanguageModel | None = None,
    dev: Corpus | None = None,
    start: Model | None = None,
    recipe: Recipe | None = None,
    language: str | None = None,
    workers: Workers | None = None,
) -> Training:
    """Train on one corpus or a list of them. `work` caches stages, for this run and later ones.

    Training begins with a flat start, or goes on from the model `start`, which then supplies the
    lexicon, LM, recipe and language that are not given. `dev` tunes and calibrates the result.
    """
    check_arguments(dev=dev, recipe=recipe, workers=workers)
    merged, workers, work = merge_corpora(corpus), workers or Workers(), Path(work)
    if dev:
        check_dev(dev)
    check_network_needs(recipe.stages if recipe else ())
    with holding_work_folder(work.resolve()):
        setup = set_up(merged, lexicon, lm, language, recipe, start, work.resolve(), workers)
    if (start := setup.start) and not recipe:
        setup = setup._replace(recipe=fit_to_model(completed(setup.recipe), start))
    if start and not (recipe or _has_enough(setup, start, work, workers)):
        model, run = adapt_to_examples(start, setup.examples, merged, workers)
    else:
        model, run = _train(setup, merged, work, workers)
    model, skipped = setup.with_other_band(model), setup.skipped + run.skipped
    if dev:
        model, unread = tune_model(model, dev, workers)
        skipped += [*dev.skipped, *unread]
    return Training(model, run, skipped)


def _has_enough(setup: Setup, start: Model, work: Path, workers: Workers) -> bool:
    """Whether there is speech enough to give the model a new tree."""
    utterances = [each.utterance.anchored() for each in setup.examples]
    durations = measure_durations(utterances, work.resolve(), workers)
    hours = sum(each for each in durations if not isinstance(each, Skipped)) / 3600
    if not (is_enough := allows_new_tree(start, setup.recipe, hours)):
        log.info(
            "%.2f hours are too few for a new tree as good as the model's, so it keeps its tree "
            "and is adapted; give a recipe to train anew all the same",
            hours,
        )
    return is_enough


def _train(
    setup: Setup, corpus: MergedCorpus, work: Path, workers: Workers
) -> tuple[Model, Trained]:
    start = setup.start
    recipe = whole = replace(setup.recipe, stages=trainable(setup.recipe.stages))
    if start:
        recipe = replace(recipe, stages=continuation(recipe.stages))
    acoustics = start.acoustics if start else None
    run = train_acoustics(setup.examples, setup.lexicon, recipe, work, workers, acoustics)
    model = assemble_model(run, setup.lexicon, setup.lm)
    model = replace(
        model,
        decision=(start or model).decision,
        language=setup.language,
        recipe=recorded_recipe(whole, model),
        training_data=recorded_data(run.amounts, corpus),
    )
    return model, run
