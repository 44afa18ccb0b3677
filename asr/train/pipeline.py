"""From transcribed corpora and a lexicon to a whole model."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.recognize.model import Model
from asr.train.adapt import adapt_to_examples
from asr.train.arguments import check_arguments, check_dev
from asr.train.assembly import assemble_model, recorded_data, recorded_recipe
from asr.train.bands import is_for_narrowband, variant, with_variant
from asr.train.continuation import allows_new_tree, completed, continuation, recipe_of
from asr.train.corpora import (
    Corpora,
    MergedCorpus,
    complete_lexicon,
    merge_corpora,
    transcribed_examples,
    transcript_language,
)
from asr.train.extraction import measure_durations
from asr.train.loop import Trained, train_acoustics
from asr.train.recipe import Recipe, load_recipe
from asr.train.suiting import fit_to_corpus, fit_to_model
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
    check_arguments(lexicon=lexicon, lm=lm, dev=dev, start=start, recipe=recipe, workers=workers)
    corpus, workers, work = merge_corpora(corpus), workers or Workers(), Path(work)
    if dev:
        check_dev(dev)
    if start:
        start = with_choices(start, lexicon, lm, language)
        is_narrow = is_for_narrowband(start, corpus.utterances)
        model, run, skipped = _go_on(variant(start, is_narrow), corpus, recipe, work, workers)
        model = with_variant(start, is_narrow, model)
    elif lexicon:
        language = transcript_language(lexicon, language)
        examples, skipped = transcribed_examples(corpus, lexicon, language)
        lm = lm or estimate_lm(example.words for example in examples)
        lexicon = complete_lexicon(lexicon, examples, work)
        recipe = fit_to_corpus(recipe or load_recipe(), examples)
        run = train_acoustics(examples, lexicon, recipe, work, workers)
        model = _described(assemble_model(run, lexicon, lm), language, recipe, run, corpus)
    else:
        raise InputError("training needs a lexicon, or a model to start from")
    skipped += run.skipped
    if dev:
        model, unread = tune_model(model, dev.utterances, workers)
        skipped += [*dev.skipped, *unread]
    return Training(model, run, skipped)


def with_choices(
    start: Model, lexicon: Lexicon | None, lm: LanguageModel | None, language: str | None
) -> Model:
    """A model to start from, with whichever of these the user gave in place of its own."""
    start = start.with_language(lm, lexicon) if lm or lexicon else start
    language = transcript_language(start.lexicon(), language or start.language)
    return start.in_each_band(lambda each: replace(each, language=language))


def _go_on(
    start: Model, corpus: MergedCorpus, given: Recipe | None, work: Path, workers: Workers
) -> tuple[Model, Trained, list[Skipped]]:
    examples, skipped = transcribed_examples(corpus, start.lexicon(), start.language)
    lexicon = complete_lexicon(start.lexicon(), examples, work)
    recipe = fit_to_model(given or completed(recipe_of(start)), start)
    durations = measure_durations([each.utterance.anchored() for each in examples], work, workers)
    hours = sum(each for each in durations if not isinstance(each, Skipped)) / 3600
    if not (given or allows_new_tree(start, recipe, hours)):
        log.info(
            "%.2f hours are too few for a new tree as good as the model's, so it keeps its tree "
            "and is adapted; give a recipe to train anew all the same",
            hours,
        )
        return *adapt_to_examples(start, examples, corpus, workers), skipped
    remaining = replace(recipe, stages=continuation(recipe.stages))
    run = train_acoustics(examples, lexicon, remaining, work, workers, start.acoustics)
    model = assemble_model(run, lexicon, start.lm)
    model = replace(model, decision=start.decision, constants=start.constants)
    return _described(model, start.language, recipe, run, corpus), run, skipped


def _described(
    model: Model, language: str | None, recipe: Recipe, run: Trained, corpus: MergedCorpus
) -> Model:
    tables, data = recorded_recipe(recipe, model), recorded_data(run.amounts, corpus)
    return replace(model, language=language, recipe=tables, training_data=data)
