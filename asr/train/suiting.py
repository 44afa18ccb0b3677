"""Suiting a recipe to the corpus that it trains on, or to the model that it goes on from."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from asr.base.errors import InputError
from asr.corpus.utterance import StoredFeatures
from asr.frontend.extraction import covers
from asr.frontend.mfcc import MfccSettings, outside_features
from asr.recognize.model import Model
from asr.train.bands import usual_rate
from asr.train.continuation import recipe_of
from asr.train.recipe import Recipe
from asr.train.shards import Example

log = logging.getLogger(__name__)

_NARROW_RATE = 8000
_MOST_DERIVED, _MOST_SPLICED = 120, 400  # dimensions
_SAMPLE = 20  # utterances


def fit_to_corpus(recipe: Recipe, examples: Sequence[Example]) -> Recipe:
    """Take stored features as they are, and make the default front end narrowband if need be."""
    utterances = [example.utterance for example in examples]
    if stored := [each.features for each in utterances if each.features]:
        if len(stored) < len(utterances):
            raise InputError("a model is trained on audio or on a feats.scp, not on both")
        return _for_features(recipe, stored)
    rate = usual_rate(utterances)
    if recipe.mfcc != MfccSettings() or not rate or covers(rate, recipe.mfcc):
        return recipe
    log.info("most of the audio is narrowband, so the model is for %d Hz", _NARROW_RATE)
    return replace(recipe, mfcc=MfccSettings(rate=_NARROW_RATE))


def fit_to_model(recipe: Recipe, model: Model) -> Recipe:
    """A model that is trained further keeps its front end and topologies."""
    own = recipe_of(model)
    if recipe.mfcc not in (own.mfcc, MfccSettings()):
        log.warning("the model keeps its front end, so the recipe's [analysis] has no effect")
    recipe = replace(own, stages=recipe.stages)
    return _without_audio(recipe) if own.mfcc.kind == "outside" else recipe


def _for_features(recipe: Recipe, stored: Sequence[StoredFeatures]) -> Recipe:
    shapes, sample = Counter[tuple[int, float]](), stored[:: len(stored) // _SAMPLE + 1]
    for entry, step in sample:
        with suppress(InputError):  # it is reported with the utterances that are left out
            shapes[entry.matrix().shape[1], step] += 1
    width, step = max(shapes, key=shapes.__getitem__, default=(1, sample[0].step))
    mfcc = replace(outside_features(width, step), normalise=recipe.mfcc.normalise)
    derivatives = max(min(recipe.hmms.derivatives, _MOST_DERIVED // width - 1), 0)
    log.info("training on stored features of %d dimensions, %g s apart", width, step)
    return _without_audio(
        Recipe(mfcc, replace(recipe.hmms, derivatives=derivatives), recipe.stages)
    )


def _without_audio(recipe: Recipe) -> Recipe:
    """Leave out the stages that alter audio, and keep the LDA's input to a workable size."""
    splice = max(_MOST_SPLICED // recipe.mfcc.dimensions - 1, 0) // 2
    stages = (stage for stage in recipe.stages if "augment" not in stage.steps)
    return replace(recipe, stages=tuple(replace(s, splice=min(s.splice, splice)) for s in stages))
