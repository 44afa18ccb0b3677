import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.train.continuation import completed
from asr.train.recipe import bundled_recipes, load_recipe, read_recipe
from asr.train.stages import Size, Stage


@pytest.fixture
def recipe_from(tmp_path):
    def load(text, base=None):
        (tmp_path / "r.toml").write_text(text)
        return load_recipe(tmp_path / "r.toml", base)

    return load


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_bundled_recipe_is_found_by_name_and_survives_being_recorded(name):
    recipe = load_recipe(name)
    assert read_recipe(json.loads(json.dumps(recipe.tables())), load_recipe("rwth")) == recipe
    assert len(repr(recipe)) < 100


@given(st.lists(st.sampled_from(["grow", "update", "align"]), min_size=1, max_size=30))
def test_any_steps_survive_their_short_form(steps):
    recipe = replace(DEFAULT, stages=(Stage("only", tuple(steps)),))
    assert read_recipe(recipe.tables(), DEFAULT) == recipe


DEFAULT = load_recipe()


def test_one_value_of_one_stage_changes_and_nothing_else(recipe_from):
    recipe = recipe_from(
        "[stage.sat]\ngaussians = 500\nstates.most = 70\n[stage.perturbed]\nsteps = []"
    )
    expected = {stage.name: stage for stage in DEFAULT.stages if stage.name != "perturbed"}
    expected["sat"] = replace(expected["sat"], gaussians=Size(500), states=Size(1280, 0.4, 70))
    assert recipe == replace(DEFAULT, stages=tuple(expected.values()))


def test_a_change_to_one_stage_outranks_all_stages_and_builds_on_the_base(recipe_from):
    recipe = recipe_from("[all_stages]\nsplice = 2\n[stage.lda]\nsplice = 3", load_recipe("rwth"))
    assert [stage.splice for stage in recipe.stages] == [2, 2, 3, 2, 2, 2]
    assert recipe.hmms.topology == "bakis" and recipe.stages[1].variances == "pooled"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[stage.tir]\nstates = 9", "no stage 'tir'; it has: mono, tri"),
        ("[stage]\nstates = 9", "no stage 'states'"),
        ("[stage.tri]\nstates = -9", "stage tri: states must be a number from 0, not -9"),
        ("[stage.tri]\nstates = {mots = 9}", "states: unknown setting 'mots'"),
        ("[stage.tri]\nhours = nan", "hours must be a number from 0"),
        ("[stage.tri]\nsteps = 'x * grow'", "needs a count"),
        ("[stage.tri]\naugmentations = 'slow'", "augmentations must be a list"),
        ("[analysis]\ncepstra = 1.5", "cepstra must be a whole number"),
        ("[analysis]\nenergy = 1", "energy must be true or false"),
        ("analysis = 3", "analysis must be a table"),
        ("stage = []", "needs a stage"),
        ("[hmm]", "unknown table 'hmm'"),
    ],
)
def test_a_mistake_is_named(recipe_from, text, message):
    with pytest.raises(InputError, match=f"r.toml: .*{message}"):
        recipe_from(text)


def test_python_values_and_names_are_checked_too():
    with pytest.raises(InputError, match="variances must be one of"):
        Stage("a", ("grow",), variances="shared")
    with pytest.raises(InputError, match=r"no bundled recipe: .*default"):
        load_recipe("defualt")


def test_a_recorded_recipe_holds_its_phone_classes_and_no_path(recipe_from, tmp_path):
    (tmp_path / "classes").write_text("nasal M N\nopen AA\nclick !\n")
    stage = recipe_from("[stage.tri]\nphone_classes = 'classes'").stages[1]
    phones = "AA0", "AA1", "M", "N"
    inline = stage.self_contained(phones)
    assert inline.phone_classes == {"nasal": ["M", "N"], "open": ["AA0", "AA1"]}
    assert inline.classes_among(phones) == stage.classes_among(phones)


def test_only_a_beginning_of_the_default_recipe_is_completed():
    assert completed(load_recipe("rwth").until("mono")) == load_recipe("rwth")
    assert completed(load_recipe("digits")) == load_recipe("digits")
