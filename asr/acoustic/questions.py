"""The questions that a tying tree may ask about a context."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, POSITIONS, PhoneSet
from asr.acoustic.statistics import Moments
from asr.base.types import Bools, Float64s, Floats, Int32s
from asr.lexicon.phones import unstressed

LEFT, CENTRE, RIGHT, POSITION = range(4)  # the columns of Contexts


class Questions(NamedTuple):
    """Each question asks whether one column of a context, its `subject`, is among its `members`."""

    subject: Int32s  # [questions]
    members: Bools  # [questions, values]


def cluster_phones(moments: Float64s) -> list[list[int]]:
    """Classes of similar phones to ask about, found by bottom-up clustering.

    `moments` is [phones, emissions, sums]. Every cluster that forms on the way is returned, as a
    list of phones. The start of a phone matters to its left neighbour and the end to its right one,
    so each emission is also clustered alone.
    """
    seen = np.flatnonzero(moments[..., -1].sum(axis=1))
    views = [moments[seen], *np.split(moments[seen], moments.shape[1], axis=1)]
    return [seen[members].tolist() for view in views for members in _agglomerate(view)]


def _agglomerate(sums: Float64s) -> Iterable[list[int]]:
    def cost(rows: Float64s) -> Floats:
        variance = Moments(rows).mean_and_variance()[1]
        return (rows[..., -1] * np.log(variance + 1e-3).sum(axis=-1)).sum(axis=-1)

    # Equal counts, so that likeness decides and not frequency.
    sums = sums / np.maximum(sums[..., -1:], 1e-10)
    clusters = [[phone] for phone in range(len(sums))]
    own = cost(sums)
    loss = np.stack([cost(sums + row) for row in sums]) - own - own[:, None]
    np.fill_diagonal(loss, np.inf)
    for _ in range(len(sums) - 2):
        kept, gone = np.unravel_index(loss.argmin(), loss.shape)
        clusters[kept], clusters[gone] = clusters[kept] + clusters[gone], []
        sums[kept] += sums[gone]
        own[kept], own[gone] = cost(sums[kept]), -np.inf
        loss[kept] = loss[:, kept] = cost(sums + sums[kept]) - own - own[kept]
        loss[gone] = loss[:, gone] = loss[kept, kept] = np.inf
        yield clusters[kept]


def make_questions(phones: PhoneSet, classes: Iterable[Iterable[int]]) -> Questions:
    """Ask about the given classes of base phones, single phones, stress and word position."""
    values = np.arange(max(len(phones.names), POSITIONS))
    base = np.pad(phones.base, (0, len(values) - len(phones.base)), constant_values=-1)
    marks = np.array([name.removeprefix(unstressed(name)) for name in phones.names])
    stress = [np.isin(values, np.flatnonzero(marks == mark)) for mark in np.unique(marks)]
    neighbours = [np.isin(base, list(members)) for members in classes]
    neighbours += [base == phone for phone in np.unique(phones.base)]
    places = [values == place for place in range(POSITIONS)]
    places += [values & edge > 0 for edge in (BEGINS_WORD, ENDS_WORD)]
    about = {
        LEFT: neighbours + stress,
        CENTRE: stress,
        RIGHT: neighbours + stress,
        POSITION: places,
    }
    members = [np.unique(sets, axis=0) for sets in about.values()]
    subject = np.repeat(list(about), [len(sets) for sets in members])
    return Questions(subject.astype(np.int32), np.concatenate(members))
