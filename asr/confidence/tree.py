"""A decision tree from a word's features to its chance of being right (Eide and others 1995).

A feature is a column of numbers, with NaN where one is missing, or a column of categories.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from asr.base.checks import in_range, refusing_damage, require
from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Bools, Floats, Ints, StrPath

Columns = Mapping[str, ArrayLike]
Features = Mapping[str, tuple[str, ...] | None]  # a column's categories, least accurate first

FORMAT = Format("word tree", 1)
_ARRAYS = {
    "feature": "i4",
    "threshold": "f4",
    "left": "i4",
    "missing_left": "?",
    "missing": "i8",
    "words": "i8",
    "right_words": "i8",
}


@dataclass(frozen=True, eq=False)
class WordTree:
    """Arrays by node. Node 0 is the root, and a node's children follow it side by side."""

    features: Features
    feature: Ints  # the position in `features` of what the node asks about
    threshold: Floats  # values up to this go left; a category's value is its position
    left: Ints  # the right child is the next node; -1 in a leaf
    missing_left: Bools  # where missing values and unlisted categories go
    missing: Ints  # training words that had no answer to the node's question
    words: Ints  # training words that reached the node
    right_words: Ints

    @property
    def probability(self) -> Floats:
        """Each node's share of right words, smoothed so that it is never 0 or 1."""
        return (self.right_words + 1) / (self.words + 2)

    def confidence(self, columns: Columns) -> Floats:
        return self.probability[self.leaves(columns)]

    def leaves(self, columns: Columns) -> Ints:
        values = encode(self.features, columns)
        leaves = np.zeros(len(values), int)
        for node, rows in self.reach(values):
            leaves[rows] = node
        return leaves

    def save(self, path: StrPath) -> None:
        arrays = {name: getattr(self, name).astype(kind) for name, kind in _ARRAYS.items()}
        save_arrays(path, FORMAT, arrays, features=dict(self.features))

    @classmethod
    def load(cls, path: StrPath) -> "WordTree":
        arrays, facts, _ = load_arrays(path, FORMAT)
        with refusing_damage(path):
            listed, size = facts["features"].items(), len(arrays["left"])
            features = {name: None if of is None else tuple(map(str, of)) for name, of in listed}
            require(
                all((arrays[n].shape, arrays[n].dtype) == ((size,), k) for n, k in _ARRAYS.items())
            )
            tree = cls(features, **arrays)
            (asking,) = np.nonzero(tree.left >= 0)
            require(features and size % 2 and (tree.left[asking] > asking).all())
            require(np.array_equal(np.sort(tree.left[asking]), np.arange(1, size, 2)))
            require(in_range(tree.feature[asking], 0, len(features)))
            require(((tree.right_words >= 0) & (tree.right_words <= tree.words)).all())
        return tree

    def reach(self, values: Floats) -> Iterator[tuple[int, Ints]]:
        """Each node in order, with the rows that reach it."""
        waiting = {0: np.arange(len(values))}
        for node, left in enumerate(self.left.tolist()):
            rows = waiting.pop(node)
            yield node, rows
            if left >= 0:
                answers = values[rows, self.feature[node]]
                low = answers <= self.threshold[node]
                low[np.isnan(answers)] = self.missing_left[node]
                waiting[left], waiting[left + 1] = rows[low], rows[~low]


def encode(features: Features, columns: Columns) -> Floats:
    encoded = []
    for name, categories in features.items():
        if name not in columns:
            raise InputError(f"the tree needs the feature {name}")
        if categories is None:  # infinities are clipped to where sums of them stay finite
            encoded.append(np.asarray(columns[name], float).clip(-1e30, 1e30))
        else:
            positions = {category: position for position, category in enumerate(categories)}
            texts = np.asarray(columns[name]).astype(str).tolist()
            encoded.append(np.array([positions.get(text, np.nan) for text in texts]))
    return np.array(encoded, np.float32).T
