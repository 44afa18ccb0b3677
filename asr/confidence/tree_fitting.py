"""Growing a WordTree with scikit-learn, to the size that cross-validation supports."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Ints
from asr.confidence.tree import Columns, WordTree, encode

_LEAST_WORDS = 20  # in a leaf, and in a category that is told from the others
_MOST_WORDS = 100_000  # that choose the questions; more would cost time and change little
_FOLDS = 5


def fit_tree(
    columns: Columns,
    correct: ArrayLike,
    groups: ArrayLike | None = None,
    max_leaves: int = 32,
    smallest: bool = True,
) -> WordTree:
    """Grow the smallest tree whose cross-validated log loss is within a standard error of the best.

    Without `smallest`, grow the best one, which predicts better but is harder to read.
    Words of one group, such as an utterance, share features and errors, so they share a fold.
    """
    correct = np.asarray(correct, bool)
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    if not arrays or not len(correct):
        raise InputError("a tree needs at least one word and one feature")
    for name, column in arrays.items():
        if column.shape != correct.shape:
            raise InputError(f"{name} has {column.size} values for {correct.size} words")
    random = np.random.default_rng(0)
    group = np.unique(np.asarray(() if groups is None else groups), return_inverse=True)[1]
    if group.max(initial=0) + 1 < 4 * _FOLDS:  # too few to deal out: take runs of words instead
        group = np.arange(len(correct)) // 10
    order = random.permutation(group.max() + 1)[group]
    sample = np.argsort(order, kind="stable")[:_MOST_WORDS]

    def part(rows: Ints) -> tuple[Columns, Bools]:
        return {name: column[rows] for name, column in arrays.items()}, correct[rows]

    losses = np.zeros((max_leaves, order[sample].max() + 1))  # by size of tree and group
    for fold in range(_FOLDS):
        held = order[sample] % _FOLDS == fold
        if held.any() and not held.all():
            tree = _grow(*part(sample[~held]), max_leaves)
            for size, loss in enumerate(_losses_by_size(tree, *part(sample[held]), max_leaves)):
                losses[size] += np.bincount(order[sample[held]], loss, losses.shape[1])
    excess = losses - losses[losses.sum(axis=1).argmin()]
    enough = excess.mean(axis=1) <= smallest * excess.std(axis=1) / np.sqrt(excess.shape[1])
    return _counted(_grow(*part(sample), int(enough.argmax()) + 1), arrays, correct)


def _grow(columns: Columns, correct: Bools, leaves: int) -> WordTree:
    """Split best first, so that the first 2n - 1 nodes are the tree of n leaves."""
    from sklearn.tree import DecisionTreeClassifier

    features = {name: _categories(np.asarray(column), correct) for name, column in columns.items()}
    values = encode(features, columns)
    learner = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=max(leaves, 2),
        min_samples_leaf=_LEAST_WORDS if leaves > 1 else len(correct),
        random_state=0,
    )
    grown = learner.fit(values, correct).tree_
    thresholds = [
        _rounded(threshold, values[:, feature]) if feature >= 0 else 0
        for feature, threshold in zip(grown.feature, grown.threshold, strict=True)
    ]
    questions = (grown.feature, np.array(thresholds, np.float32), grown.children_left)
    counts = np.zeros((3, grown.node_count), int)
    tree = WordTree(features, *questions, grown.missing_go_to_left.astype(bool), *counts)
    return _counted(tree, columns, correct)


def _counted(tree: WordTree, columns: Columns, correct: Bools) -> WordTree:
    values = encode(tree.features, columns)
    for node, rows in tree.reach(values):
        tree.words[node], tree.right_words[node] = len(rows), correct[rows].sum()
        if tree.left[node] >= 0:
            tree.missing[node] = np.isnan(values[rows, tree.feature[node]]).sum()
    return tree


def _losses_by_size(
    tree: WordTree, columns: Columns, correct: Bools, most: int
) -> Iterator[Floats]:
    reached = dict(tree.reach(encode(tree.features, columns)))
    probability = np.zeros(len(correct))
    for node in range(2 * most - 1):
        if node in reached:
            probability[reached[node]] = tree.probability[node]
        if node % 2 == 0:
            yield -np.log(np.where(correct, probability, 1 - probability))


def _categories(column: Any, correct: Bools) -> tuple[str, ...] | None:
    """In order of accuracy, one threshold finds the best subset (Breiman and others 1984)."""
    if column.dtype.kind in "iuf":
        return None
    names, index, counts = np.unique(column.astype(str), return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(index, correct) / counts, kind="stable")
    return tuple(name for name in names[order[counts[order] >= _LEAST_WORDS]].tolist() if name)


def _rounded(threshold: float, values: Floats) -> float:
    """The shortest number that splits the values alike, so that a printed rule is exact."""
    below = float(values[values <= np.float64(threshold)].max(initial=-np.inf))
    above = float(values[values > np.float64(threshold)].min(initial=np.inf))
    if above == np.inf:  # the question is only whether the value is missing
        return above
    if below.is_integer() and above.is_integer():
        return below
    shortened = (float(np.float32(f"{threshold:.{digits}g}")) for digits in range(1, 9))
    return next((value for value in shortened if below <= value < above), below)
