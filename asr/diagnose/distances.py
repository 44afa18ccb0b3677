"""How far each spoken token lies from each word of a vocabulary (Rosenberg 1984)."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import Spellings
from asr.base.types import Floats, Ints, StrPath
from asr.diagnose.spreadsheet import numbers, read_rows, write_rows


class WordConfusion(NamedTuple):
    spoken: str
    rival: str
    rate: float  # the percentage of the word's tokens that lie nearer to the rival
    margin: float  # how much further the rival lies than the word itself, on average


@dataclass(frozen=True, eq=False)
class Distances:
    values: Floats  # by token and word; lower is nearer
    words: tuple[str, ...]
    spoken: Ints  # each token's own word

    @property
    def own(self) -> Floats:
        return self.values[np.arange(len(self.spoken)), self.spoken]

    def rank_numbers(self) -> Ints:
        """How many words are nearer to each token than its own (4). All are, if it cannot fit."""
        nearer = (self.values < self.own[:, None]).sum(axis=1)
        return np.where(self.own == np.inf, len(self.words) - 1, nearer)

    def confusion_numbers(self, threshold: float) -> Ints:
        """How many other words are nearer to each token than the threshold (3)."""
        return (self.values < threshold).sum(axis=1) - (self.own < threshold)

    def subset(self, words: Sequence[str]) -> "Distances":
        """Only some words and their tokens, such as the monosyllables."""
        kept = np.isin(self.words, words)
        rows = kept[self.spoken]
        names = tuple(word for word, keep in zip(self.words, kept, strict=True) if keep)
        return Distances(self.values[rows][:, kept], names, (kept.cumsum() - 1)[self.spoken[rows]])

    def write_csv(self, path: StrPath) -> None:
        values = (row.astype(float).round(4).tolist() for row in self.values)
        rows = ([self.words[word], *row] for word, row in zip(self.spoken, values, strict=True))
        write_rows(path, chain([["", *self.words]], rows))

    def most_confusable(self, count: int) -> list[WordConfusion]:
        """The `count` pairs in which a rival most often lies nearer than the spoken word."""
        found = []
        for word in np.unique(self.spoken):
            rows = self.values[self.spoken == word].astype(float).clip(-1e30, 1e30)
            margins = rows - rows[:, [word]]
            rates, means = 100 * (margins < 0).mean(axis=0), margins.mean(axis=0)
            found += [
                WordConfusion(
                    self.words[word], self.words[rival], rates.item(rival), means.item(rival)
                )
                for rival in np.lexsort((means, -rates))[: count + 1]
                if rival != word
            ]
        return sorted(found, key=lambda each: (-each.rate, each.margin))[:count]


def read_distances(
    paths: Sequence[StrPath], similarities: bool = False, encoding: str = "utf-8"
) -> Distances:
    """Pool the tokens of CSV or .npy files. With `similarities`, higher values are nearer."""
    parts = [
        _from_npy(path) if Path(path).suffix.lower() == ".npy" else _from_csv(path, encoding)
        for path in paths
    ]
    for path, part in zip(paths, parts, strict=True):
        if part.words != parts[0].words:
            raise InputError(f"its words differ from those of {paths[0]}", path)
    values = np.vstack([part.values for part in parts])
    spoken = np.concatenate([part.spoken for part in parts])
    return Distances(-values if similarities else values, parts[0].words, spoken)


def _from_npy(path: StrPath) -> Distances:
    try:  # mapping checks the header against the file's size, and refuses pickles
        values = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # a damaged header fails in Python's own parser, in many ways
        raise InputError(f"cannot be read as an array of numbers: {error}", path) from None
    if values.dtype.kind not in "iuf" or values.ndim not in (2, 3) or not values.size:
        raise InputError(f"expected a matrix of numbers, not {values.dtype} {values.shape}", path)
    if values.ndim == 3 and values.shape[1] != values.shape[2]:
        raise InputError(f"expected (test sets, words, words), not {values.shape}", path)
    if np.isnan(values).any():
        raise InputError("holds NaN; use infinity for a word that cannot fit", path)
    return _in_turn(np.array(values, float).reshape(-1, values.shape[-1]), None, path)


def _from_csv(path: StrPath, encoding: str) -> Distances:
    rows = read_rows(path, encoding)
    line, first = next(rows, (1, [""]))
    if not np.isnan(np.array(numbers(first), float)[0]):
        matrix = [_distances(first, path, line), *(_distances(row, path, n) for n, row in rows)]
        return _in_turn(np.array(matrix), None, path)
    body = list(islice(rows, 1))
    if not body:
        raise InputError("holds no distances", path)
    corner = body[0][1][0]
    labelled = not first[0] or corner in first[1:] or numbers([corner])[0] is None
    while not first[-1]:  # left by a separator at the end of each line
        first.pop()
    words = tuple(unicodedata.normalize("NFC", word) for word in first[labelled:])
    columns = {word: column for column, word in enumerate(words)}
    if not words or not all(words) or len(columns) < len(words):
        raise InputError("the first row must name each word once; remove any title", path, line)
    spellings = Spellings(columns)
    matrix, spoken = [], []
    for line, row in chain(body, rows):
        if labelled:
            if (word := spellings.find(row[0])) is None:
                raise InputError(f"the word `{row[0]}` is not in the first row", path, line)
            spoken.append(columns[word])
        matrix.append(_distances(row[labelled : len(first)], path, line))
    if labelled:
        return Distances(np.array(matrix), words, np.array(spoken))
    return _in_turn(np.array(matrix), words, path)


def _distances(cells: list[str], path: StrPath, line: int) -> Floats:
    values = np.array(numbers(cells), float)
    if np.isnan(values).any():
        raise InputError(f"`{cells[np.isnan(values).argmax()]}` is not a distance", path, line)
    return values


def _in_turn(values: Floats, words: tuple[str, ...] | None, path: StrPath) -> Distances:
    """Rows without names speak the words in turn, once or several times over."""
    tokens, size = values.shape
    if tokens % size:
        message = f"{tokens} rows for {size} words; name the words in the first row and column"
        raise InputError(message, path)
    return Distances(values, words or tuple(map(str, range(size))), np.arange(tokens) % size)
