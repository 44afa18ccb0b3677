import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from asr.base.errors import InputError
from asr.confidence.tree import WordTree
from asr.confidence.tree_fitting import fit_tree


def words(seed, count=4000):
    rng = np.random.default_rng(seed)
    columns = {
        "score": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
        "phones": rng.integers(1, 9, count),
        "noise": rng.normal(size=count),
    }
    chance = np.where(columns["score"] > -0.5, np.where(columns["phones"] > 3, 0.95, 0.7), 0.3)
    return columns, rng.random(count) < chance, chance


@pytest.fixture(scope="module")
def tree():
    return fit_tree(*words(0)[:2])


def test_cross_validation_finds_the_planted_size(tree):
    columns, _, chance = words(1)
    assert (tree.left < 0).sum() == 3
    assert abs(tree.confidence(columns) - chance).mean() < 0.02


def test_arrays_route_words_as_scikit_learn_does(tree):
    columns, correct, _ = words(0)
    values = np.column_stack(list(columns.values()))
    theirs = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=3).fit(values, correct)
    assert np.array_equal(tree.leaves(columns), theirs.apply(values))


def test_features_that_only_identify_the_utterance_grow_nothing():
    rng = np.random.default_rng(0)
    utterance = np.repeat(np.arange(100), 30)
    correct = rng.random(3000) < rng.random(100)[utterance]
    columns = {"rate": rng.normal(size=100)[utterance], "name": utterance.astype(str)}
    assert len(fit_tree(columns, correct, utterance).left) == 1
    assert len(fit_tree(columns, correct, np.arange(3000)).left) > 9


@pytest.mark.parametrize("count", [1, 15, 200])
def test_few_words_or_no_errors_give_one_leaf(count):
    columns = {"a": np.arange(count), "b": ["x"] * count, "c": [np.inf] * count}
    assert fit_tree(columns, [True] * count).confidence(columns)[0] == (count + 1) / (count + 2)


def test_a_saved_tree_applies_without_scikit_learn(tree, tmp_path):
    tree.save(tmp_path / "tree")
    row = {"score": [1.0], "phones": [5], "noise": [0.0]}
    script = (
        "import sys; sys.modules['sklearn'] = None; from asr.confidence.tree import WordTree;"
        f"print(WordTree.load(sys.argv[1]).confidence({row})[0])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "tree"])
    assert float(output) == tree.confidence(row)[0]


@pytest.mark.parametrize("name", ["left", "feature", "right_words"])
@pytest.mark.parametrize("value", [-5, 1_000_000])
def test_a_damaged_tree_is_refused(tree, tmp_path, name, value):
    array = getattr(tree, name).copy()
    array[0] = value
    replace(tree, **{name: array}).save(tmp_path / "tree")
    with pytest.raises(InputError, match="damaged"):
        WordTree.load(tmp_path / "tree")
