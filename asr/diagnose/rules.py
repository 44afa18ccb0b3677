"""A fitted tree in words and as a drawing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np

from asr.base.types import StrPath
from asr.confidence.tree import WordTree
from asr.evaluate.plots import plotting

_Answer = tuple[int, bool]  # a node, and whether the word went left there
_NAMED_CATEGORIES = 8


class LeafRule(NamedTuple):
    conditions: list[str]
    words: int
    errors: int

    @property
    def error_rate(self) -> float:
        return 100 * self.errors / max(self.words, 1)

    def __str__(self) -> str:
        when = " and ".join(self.conditions) or "always; no feature predicts the errors"
        return f"{self.error_rate:5.1f}% wrong ({self.errors} of {self.words} words): {when}"


def rules(tree: WordTree) -> list[LeafRule]:
    """A rule for each leaf, the highest error rate first."""
    found = []
    for node, answers in _paths(tree):
        if tree.left[node] < 0:
            by_feature = defaultdict(list)
            for answer in answers:
                by_feature[tree.feature[answer[0]]].append(answer)
            found.append(
                _rule(tree, node, [_condition(tree, each) for each in by_feature.values()])
            )
    return sorted(found, key=lambda rule: -rule.error_rate)


def importances(tree: WordTree) -> dict[str, float]:
    """The percentage of the uncertainty about errors that each feature removes, largest first."""
    shares = (tree.right_words / np.maximum(tree.words, 1)).clip(1e-12, 1 - 1e-12)
    entropy = -tree.words * (shares * np.log(shares) + (1 - shares) * np.log(1 - shares))
    names, removed = list(tree.features), defaultdict[str, float](float)
    for node in np.flatnonzero(tree.left >= 0):
        gain = entropy[node] - entropy[tree.left[node]] - entropy[tree.left[node] + 1]
        removed[names[tree.feature[node]]] += float(100 * gain / entropy[0])
    return dict(sorted(removed.items(), key=lambda item: -item[1]))


def plot_tree(path: StrPath, tree: WordTree) -> None:
    with plotting(path, *tree_size(tree)) as figure:
        draw_tree(figure.subplots(), tree)


def tree_size(tree: WordTree) -> tuple[float, float]:
    """The width and height of its drawing, in inches."""
    depth = max(len(answers) for _, answers in _paths(tree))
    return 2.3 * (depth + 1), 0.6 * int((tree.left < 0).sum()) + 0.3


def draw_tree(axes: Any, tree: WordTree) -> None:
    """The root at the left, a line for each leaf, and redder boxes for more errors."""
    from matplotlib import colormaps

    paths = dict(_paths(tree))
    leaves = [node for node in paths if tree.left[node] < 0]
    heights = {node: float(line) for line, node in enumerate(leaves)}
    for node in np.flatnonzero(tree.left >= 0)[::-1].tolist():
        children = heights[tree.left[node]], heights[tree.left[node] + 1]
        heights[node] = sum(children) / 2
        across = len(paths[node]) + np.array([1, 0.5, 0.5, 1, 0.5, 0.5, 0])
        down = np.repeat([*children, heights[node]], [2, 3, 2])
        axes.plot(across, down, color="grey", linewidth=1)
    for node, answers in paths.items():
        rule = _rule(tree, node, [_condition(tree, answers[-1:]) if answers else "all words"])
        question = fill(rule.conditions[0], 28, max_lines=3, placeholder=" …")
        label = f"{question}\n{rule.error_rate:.0f}% of {rule.words:,} wrong"
        box = {"boxstyle": "round,pad=0.4", "fc": colormaps["Reds"](0.006 * rule.error_rate)}
        axes.text(len(answers), heights[node], label, ha="center", va="center", size=9, bbox=box)
    axes.set(xlim=(-0.5, max(map(len, paths.values())) + 0.5), ylim=(len(leaves) - 0.4, -0.6))
    axes.set_axis_off()


def _paths(tree: WordTree) -> Iterator[tuple[int, list[_Answer]]]:
    """Each node, depth first, with the answers that lead to it."""
    waiting: list[tuple[int, list[_Answer]]] = [(0, [])]
    while waiting:
        node, answers = waiting.pop()
        yield node, answers
        if (left := int(tree.left[node])) >= 0:
            waiting += [(left + 1, [*answers, (node, False)]), (left, [*answers, (node, True)])]


def _rule(tree: WordTree, node: int, conditions: list[str]) -> LeafRule:
    return LeafRule(
        conditions, int(tree.words[node]), int(tree.words[node] - tree.right_words[node])
    )


def _condition(tree: WordTree, answers: Sequence[_Answer]) -> str:
    """All the answers about one feature, as one range or one set."""
    name, categories = list(tree.features.items())[tree.feature[answers[0][0]]]
    low = max((tree.threshold[node] for node, left in answers if not left), default=-np.inf)
    high = min((tree.threshold[node] for node, left in answers if left), default=np.inf)
    missing = all(tree.missing[node] and tree.missing_left[node] == left for node, left in answers)
    if categories is not None:
        names = sorted(each for index, each in enumerate(categories) if low < index <= high)
        others = sorted(set(categories) - set(names))
        if len(names) > 3 and 0 < len(others) < len(names) and len(others) <= _NAMED_CATEGORIES:
            return f"{name} not in {{{', '.join(others)}}}"
        if len(names) > _NAMED_CATEGORIES:
            names[_NAMED_CATEGORIES - 1 :] = [f"{len(names) - _NAMED_CATEGORIES + 1} more"]
        names += ["a rare or missing value"] * missing
        return f"{name} is {names[0]}" if len(names) == 1 else f"{name} in {{{', '.join(names)}}}"
    if low >= high:
        return f"{name} is missing"
    if low == -np.inf:
        text = f"{name} is known" if high == np.inf else f"{name} <= {_number(high)}"
    elif high == np.inf:
        text = f"{name} > {_number(low)}"
    else:
        text = f"{_number(low)} < {name} <= {_number(high)}"
    return f"({text} or missing)" if missing else text


def _number(value: float) -> str:
    return str(value).removesuffix(".0")
