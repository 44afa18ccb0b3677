"""A row for each word: its features, and whether it was recognised."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from asr.base.errors import InputError
from asr.base.types import Bools, StrPath
from asr.confidence.calibration import stack_features
from asr.confidence.tree import WordTree
from asr.confidence.tree_fitting import fit_tree
from asr.diagnose.spreadsheet import numbers, read_rows, write_rows

log = logging.getLogger(__name__)

LABELS = ("utterance", "position", "word")  # they say which word a row is; no tree asks about them
_KEYS = (*LABELS, "speaker")
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True, eq=False)
class WordTable:
    columns: Mapping[str, NDArray[Any]]  # numbers, with NaN for missing, or categories
    correct: Bools

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            if len(column) != len(self.correct):
                raise InputError(f"{name} has {len(column)} values for {len(self.correct)} words")

    @property
    def features(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in self.columns.items() if name not in LABELS}

    def fit(self, max_leaves: int = 16, smallest: bool = True) -> WordTree:
        """Grow the tree that cross-validates best, or the `smallest` that is nearly as good."""
        groups = self.columns.get("utterance")
        return fit_tree(self.features, self.correct, groups, max_leaves, smallest)

    def with_columns(self, columns: Mapping[str, ArrayLike]) -> "WordTable":
        added = {name: np.asarray(column) for name, column in columns.items()}
        return WordTable({**self.columns, **added}, self.correct)

    def without(self, names: Collection[str]) -> "WordTable":
        _require(names, self.columns)
        kept = {name: column for name, column in self.columns.items() if name not in names}
        return WordTable(kept, self.correct)

    def joined(
        self, path: StrPath, categories: Collection[str] = (), encoding: str = "utf-8"
    ) -> "WordTable":
        """Add a CSV file's columns, matching rows by speaker, utterance, position or word."""
        lines, cells = _read_cells(path, encoding)
        keys = [name for name in _KEYS if name in cells and name in self.columns]
        if not keys:
            shared = ", ".join(name for name in _KEYS if name in self.columns) or "(none)"
            raise InputError(f"needs a column to match rows by; the table has {shared}", path)
        theirs: dict[tuple[str, ...], int] = {}
        for row, key in enumerate(zip(*(cells[name] for name in keys), strict=True)):
            if theirs.setdefault(key, row) != row:
                raise InputError(f"{' '.join(key)} occurs twice", path, lines[row])
        ours = zip(*(self.columns[name].astype(str).tolist() for name in keys), strict=True)
        rows = np.array([theirs.get(key, -1) for key in ours])
        if (rows < 0).all():
            raise InputError(f"no row matches the table by {' and '.join(keys)}", path)
        if (rows < 0).any():
            log.warning("%s has no row for %d of %d words", path, (rows < 0).sum(), len(rows))
        added = {
            name: _column(name, [*texts, ""], categories, path, lines)[rows]
            for name, texts in cells.items()
            if name not in (*keys, "correct")
        }
        return self.with_columns(added)

    def write_csv(self, path: StrPath) -> None:
        columns = {**self.columns, "correct": self.correct.astype(int)}
        cells = (c.astype(str) if c.dtype == bool else c for c in columns.values())
        write_rows(path, [columns, *zip(*(column.tolist() for column in cells), strict=True)])


def label_columns(utterance: str, words: Sequence[str]) -> dict[str, NDArray[Any]]:
    """The columns that say which word of which utterance each row is."""
    return {
        "utterance": np.full(len(words), utterance, object),
        "position": np.arange(len(words)),
        "word": np.array(words, object),
    }


def stack_rows(parts: Sequence[dict[str, NDArray[Any]]]) -> WordTable:
    """One table from the columns of each utterance, `correct` among them. Some may be empty."""
    if not any(parts):
        raise InputError("there are no words to grow a tree on")
    columns = stack_features([part for part in parts if part])
    correct = columns.pop("correct").astype(bool, copy=False)
    return WordTable(columns, correct)


def read_table(
    path: StrPath, categories: Collection[str] = (), encoding: str = "utf-8"
) -> WordTable:
    """Read a CSV file with a `correct` column. `categories` names columns of numeric codes."""
    lines, cells = _read_cells(path, encoding)
    _require(["correct"], cells, path)
    correct = [_TRUTH.get(cell.lower().removesuffix(".0")) for cell in cells.pop("correct")]
    if None in correct:
        raise InputError("`correct` must be 1 or 0", path, lines[correct.index(None)])
    columns = {name: _column(name, cells[name], categories, path, lines) for name in cells}
    return WordTable(columns, np.array(correct, bool))


def _require(names: Collection[str], columns: Collection[str], path: StrPath | None = None) -> None:
    for name in names:
        if name not in columns:
            raise InputError(f"no column is called {name}; there are {', '.join(columns)}", path)


def _read_cells(path: StrPath, encoding: str) -> tuple[list[int], dict[str, list[str]]]:
    """Each row's line number, and the cells of each column that has a name."""
    numbered = list(read_rows(path, encoding))
    if len(numbered) < 2:
        raise InputError("needs a row of column names, and rows under it", path)
    cells: dict[str, list[str]] = {}
    for name, *column in zip(*(row for _, row in numbered), strict=True):
        name = name.lower() if name.lower() in (*_KEYS, "correct") else name
        if name and cells.setdefault(name, column) is not column:
            raise InputError(f"two columns are called {name}", path, numbered[0][0])
    return [line for line, _ in numbered[1:]], cells


def _column(
    name: str, cells: list[str], categories: Collection[str], path: StrPath, lines: list[int]
) -> NDArray[Any]:
    if name not in _KEYS and name not in categories:
        values = numbers(cells)
        if None not in values:
            return np.array(values)
        if values.count(None) < np.isfinite(np.array(values, float)).sum():
            row = values.index(None)
            message = f"`{cells[row]}` in {name} is not a number; correct it, or use --category"
            raise InputError(message, path, lines[row])
    return np.array(cells, object)  # fixed-width strings would all be as long as the longest
