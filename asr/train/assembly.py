"""From the result of training to a whole model that knows its origin."""

from dataclasses import replace
from typing import Any

from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.recognize.model import Model
from asr.train.corpora import MergedCorpus
from asr.train.loop import Trained
from asr.train.pronunciations import merge_pronunciations
from asr.train.recipe import Recipe
from asr.train.summary import Amounts


def assemble_model(run: Trained, lexicon: Lexicon, lm: LanguageModel) -> Model:
    """An untuned model, with the pronunciation probabilities that the run learned."""
    if run.pronunciations is None:
        return replace(Model.of(run.acoustics, lexicon, lm), coverage=run.coverage)
    learned, pause_probability = run.pronunciations
    model = Model.of(run.acoustics, merge_pronunciations(lexicon, learned), lm, pause_probability)
    return replace(model, coverage=run.coverage)


def recorded_recipe(recipe: Recipe, model: Model) -> dict[str, Any]:
    """For `Model.recipe`. It names no file, since a model travels."""
    phones = model.acoustics.model.phones.names
    return replace(recipe, stages=tuple(s.self_contained(phones) for s in recipe.stages)).tables()


def recorded_data(amounts: Amounts, corpus: MergedCorpus) -> dict[str, Any]:
    """For `Model.training_data`."""
    return amounts._asdict() | {"corpora": list(corpus.sources)}
