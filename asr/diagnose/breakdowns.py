"""Errors by speaker, by kind of word and by cause."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.base.files import data_path, read_lines
from asr.base.types import Bools
from asr.diagnose.blame import Cause
from asr.diagnose.examination import Examination
from asr.diagnose.table import WordTable
from asr.evaluate.alignment import Counts

_BANDS = 5


class WordGroup(NamedTuple):
    """Reference words. A wrong one was substituted or deleted."""

    name: str
    words: int
    wrong: int

    @property
    def error_rate(self) -> float:
        return 100 * self.wrong / self.words


class SpeakerRow(NamedTuple):
    name: str
    counts: Counts
    snr: float  # NaN if none of the speaker's audio was examined
    words_per_second: float


def breakdowns(table: WordTable) -> dict[str, list[WordGroup]]:
    """The words grouped in several ways, by title. Features without counts are left out."""
    column = table.columns
    phones, coverage = column["phones"], column["trigram_coverage"]
    lines = read_lines(data_path("lexicon/english/function_words.txt"))
    listed = {word for _, line in lines if line[0] != "#" for word in line.split()}
    masks = {
        "Kind of word": {  # table 3 of Eide and others
            "function word": np.array([word in listed for word in column["word"]]),
            "1 phone": phones == 1,
            "1 or 2 phones": phones <= 2,
            "1 to 3 phones": phones <= 3,
            "4 or more phones": phones > 3,
        },
        "Length in phones": _ranges(phones, [1, 2, 3, 4, 6, 8]),
        "Words per second": _bands(column["words_per_second"], 1),
        "Signal to noise, dB": _bands(column["snr"], 0),
        "Count in the LM's text": _ranges(column["lm_count"], [0, 1, 10, 100, 1000, 10_000]),
        "Local trigram coverage": _ranges(np.ceil(coverage), [0, 1, 10, 100, 1000, 10_000]),
        "Count in acoustic training": _ranges(column["training_count"], [0, 1, 3, 10, 100, 1000]),
        "Count of the rarest triphone": _ranges(column["least_triphone_count"], [0, 1, 3, 10, 100]),
    }
    tables = {title: _groups(table, named) for title, named in masks.items()}
    return {title: groups for title, groups in tables.items() if groups}


def errors_by_cause(examination: Examination) -> Counter[Cause]:
    """The number of word errors of each cause, in the utterances that were aligned."""
    causes = Counter[Cause]()
    for each in examination.examined.values():
        for stretch in each.stretches:
            causes[stretch.cause] += stretch.errors
    return causes


def unknown_words(table: WordTable) -> Counter[str]:
    """How often each word was spoken that the recogniser cannot output."""
    return Counter(table.columns["word"][table.columns["kind"] != "other"].tolist())


def speaker_rows(examination: Examination) -> list[SpeakerRow]:
    """Each speaker's errors, noise and speaking rate, the highest error rate first."""
    column = examination.table.columns
    names, index, words = np.unique(column["speaker"], return_inverse=True, return_counts=True)
    means = (np.bincount(index, column[name]) / words for name in ("snr", "words_per_second"))
    measured = {name: figures for name, *figures in zip(names, *means, strict=True)}
    rows = [
        SpeakerRow(name, score.counts, *measured.get(name, (np.nan, np.nan)))
        for name, score in examination.score.by_speaker().items()
    ]
    return sorted(rows, key=lambda row: -row.counts.error_rate)


def _groups(table: WordTable, masks: Mapping[str, Bools]) -> list[WordGroup]:
    return [
        WordGroup(name, int(mask.sum()), int((mask & ~table.correct).sum()))
        for name, mask in masks.items()
        if mask.any()
    ]


def _ranges(counts: np.ndarray, starts: list[int]) -> dict[str, Bools]:
    masks = {
        f"{low:,}" + f" to {high - 1:,}" * (high > low + 1): (counts >= low) & (counts < high)
        for low, high in pairwise(starts)
    }
    return masks | {f"{starts[-1]:,} or more": counts >= starts[-1]}


def _bands(values: np.ndarray, decimals: int) -> dict[str, Bools]:
    """Masks for ranges of the values that hold about equal numbers of words, by name."""
    if not len(known := values[np.isfinite(values)]):
        return {}
    cuts = np.unique(np.quantile(known, np.arange(1, _BANDS) / _BANDS).round(decimals))
    masks = {f"below {cuts[0]:g}": values < cuts[0]}
    masks |= {f"{a:g} to {b:g}": (values >= a) & (values < b) for a, b in pairwise(cuts)}
    return masks | {f"{cuts[-1]:g} or more": values >= cuts[-1]}
