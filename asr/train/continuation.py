"""Which stages to run when training goes on from a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.phones import SILENCE_PHONE, TOPOLOGIES
from asr.acoustic.tying import monophone_tying
from asr.base.errors import InputError
from asr.frontend.projection import FrontEnd, derivative_matrix
from asr.recognize.model import Model
from asr.train.recipe import Recipe, load_recipe, read_recipe
from asr.train.stages import HmmSettings, Stage

_DESIGN = "contexts", "tying", "phone_classes", "variances", "splice", "dimensions"
_LEAST_SHARE_OF_HOURS, _LEAST_SHARE_OF_STATES = 0.5, 0.75  # the same, by the default sizes


def recipe_of(model: Model) -> Recipe:
    """The recipe that the model records, or else one that gives acoustics of the same design."""
    if not model.recipe:
        return infer_recipe(model.acoustics)
    try:
        recipe = read_recipe(model.recipe, load_recipe())
    except InputError as error:
        raise InputError(f"the model's recipe: {error}", model.folder) from None
    return replace(recipe, mfcc=model.acoustics.front_end.mfcc)


def infer_recipe(acoustics: Acoustics) -> Recipe:
    """Those default stages whose results the acoustics show, with the design that they show."""
    model, front_end = acoustics.model, acoustics.front_end
    variance, derivatives = model.mixtures.variance, _derivatives(front_end)
    design: dict[str, Any] = {
        "contexts": "cross-word" if model.tying.cross_word else "within-word",
        "variances": "pooled" if np.allclose(variance, variance[0], rtol=1e-4, atol=0) else "own",
    }
    if derivatives is None:
        design |= {"splice": front_end.context, "dimensions": front_end.matrix.shape[1]}
    shown = {
        "mono": True,
        "tri": not is_monophone(acoustics),
        "lda": derivatives is None,
        "sat": acoustics.unadapted,
        "perturbed": acoustics.unadapted and acoustics.sgmm,
        "subspace": acoustics.sgmm,
    }
    stages = [replace(stage, **design) for stage in load_recipe().stages if shown.get(stage.name)]
    stages[-1] = replace(stages[-1], hours=None)
    names, usual = {shape: name for name, shape in TOPOLOGIES.items()}, HmmSettings()
    hmms = HmmSettings(
        names.get(model.phones.topologies[-1], usual.topology),
        names.get(model.phones.topologies[SILENCE_PHONE], usual.silence_topology),
        usual.derivatives if derivatives is None else derivatives,
    )
    return Recipe(front_end.mfcc, hmms, tuple(stages))


def is_monophone(acoustics: Acoustics) -> bool:
    return acoustics.model.tying.states <= monophone_tying(acoustics.model.phones).states


def completed(recipe: Recipe) -> Recipe:
    """A recipe that is a beginning of the default one gets the rest, in its own design."""
    default, done = load_recipe().stages, len(recipe.stages)
    if [(s.name, s.steps) for s in recipe.stages] != [(s.name, s.steps) for s in default[:done]]:
        return recipe
    design = {name: getattr(recipe.stages[-1], name) for name in _DESIGN}
    rest = (replace(stage, **design) for stage in default[done:])
    return replace(recipe, stages=(*recipe.stages, *rest))


def allows_new_tree(model: Model, recipe: Recipe, hours: float) -> bool:
    """Whether this much speech can give a model that is comparable to the given one."""
    if is_monophone(model.acoustics):
        return True
    if isinstance(earlier := model.training_data.get("hours"), int | float):
        return hours >= _LEAST_SHARE_OF_HOURS * earlier
    tying = [stage for stage in recipe.stages if "tie" in stage.steps]
    return (
        not tying
        or tying[-1].states(hours) >= _LEAST_SHARE_OF_STATES * model.acoustics.model.tying.states
    )


def continuation(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """What remains of a recipe when a trained model gives the first alignment.

    The stages between a flat start and the last LDA or tree only serve to reach a good alignment,
    unless they add to the data.
    """

    def having(*steps: str) -> list[int]:
        return [number for number, stage in enumerate(stages) if set(steps) & set(stage.steps)]

    restart = (having("lda") or having("tie") or [0])[-1] if having("flat") else 0
    first, *rest = stages[min([restart, *having("augment", "pronunciations")]) :]
    steps = tuple(step for step in first.steps if step != "flat")
    return replace(first, steps=steps if steps[:1] == ("align",) else ("align", *steps)), *rest


def _derivatives(front_end: FrontEnd) -> int | None:
    """How many derivatives the features have; None if they come from an LDA."""
    order = front_end.matrix.shape[1] // front_end.mfcc.dimensions - 1
    if not 0 <= order <= 3:
        return None
    plain = derivative_matrix(front_end.mfcc.dimensions, order)
    is_plain = plain.shape == front_end.matrix.shape and np.allclose(
        plain, front_end.matrix, atol=1e-6
    )
    return order if is_plain else None
