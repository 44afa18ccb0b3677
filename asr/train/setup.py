"""Settling what a run trains on and with, from the user's choices and the model to start from."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.recognize.model import Model
from asr.train.arguments import check_arguments
from asr.train.bands import is_for_narrowband, variant, with_variant
from asr.train.continuation import recipe_of
from asr.train.corpora import complete_lexicon, transcribed_examples, transcript_language
from asr.train.long.cutting import write_cuts_report
from asr.train.long.first_models import FirstModels
from asr.train.preparation import prepare_examples
from asr.train.recipe import Recipe, load_recipe
from asr.train.shards import Example
from asr.train.suiting import fit_to_corpus, fit_to_model


class Setup(NamedTuple):
    examples: list[Example]
    skipped: list[Skipped]
    lexicon: Lexicon  # able to pronounce the words that it lacks
    lm: LanguageModel
    language: str | None
    recipe: Recipe
    given: Model | None  # the whole model to start from, with the user's LM, lexicon and language
    is_narrow: bool  # whether its narrowband variant is the one to train

    @property
    def start(self) -> Model | None:
        return self.given and variant(self.given, self.is_narrow)

    def with_other_band(self, trained: Model) -> Model:
        """The trained model, together with the given model's variant for the other band."""
        return with_variant(self.given, self.is_narrow, trained) if self.given else trained


def set_up(
    corpus: Corpus,
    lexicon: Lexicon | None,
    lm: LanguageModel | None,
    language: str | None,
    recipe: Recipe | None,
    given: Model | None,
    work: Path,
    workers: Workers,
) -> Setup:
    """Whatever is None comes from the model `given`, or else from the corpus and the defaults.

    Long utterances are cut into clips. The caller holds `work`, which is an absolute path.
    """
    check_arguments(lexicon=lexicon, lm=lm, recipe=recipe, start=given)
    start, is_narrow = None, False
    if given:
        given = given.with_language(lm, lexicon) if lm or lexicon else given
        language = transcript_language(given.lexicon(), language or given.language)
        given = given.in_each_band(lambda each: replace(each, language=language))
        is_narrow = is_for_narrowband(given, corpus.utterances)
        start = variant(given, is_narrow)
        lexicon, lm = start.lexicon(), start.lm
    elif lexicon:
        language = transcript_language(lexicon, language)
    else:
        raise InputError("training needs a lexicon, or a model to start from")
    examples, skipped = transcribed_examples(corpus, lexicon, language)
    if start:
        recipe = fit_to_model(recipe or recipe_of(start), start)
    else:
        recipe = fit_to_corpus(recipe or load_recipe(), examples)
    lexicon = complete_lexicon(lexicon, examples, work)
    aligning = start or FirstModels(lexicon, language, recipe, work, workers)
    prepared = prepare_examples(examples, aligning, work, workers)
    write_cuts_report(prepared.cuts, work)
    lm, skipped = lm or estimate_lm(prepared.sentences()), skipped + prepared.skipped
    return Setup(prepared.examples, skipped, lexicon, lm, language, recipe, given, is_narrow)
