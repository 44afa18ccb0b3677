"""The binary form: the automaton's own arrays, memory-mapped."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Ints, StrPath
from asr.lm.automaton import MARKERS, NO_STATE, Automaton, LanguageModel

FORMAT = Format("language model", 1)
_COLUMNS = Automaton._fields[:-1]


def write_binary(lm: LanguageModel, path: StrPath) -> None:
    arrays = {name: getattr(lm.automaton, name) for name in _COLUMNS}
    checksum = _checksum(arrays.values())
    if lm.counts is not None:
        arrays["counts"] = lm.counts
    start = int(lm.automaton.start)
    save_arrays(path, FORMAT, arrays, words=list(lm.words), start=start, checksum=checksum)


def read_binary(path: StrPath) -> LanguageModel:
    arrays, facts, _ = load_arrays(path, FORMAT)
    if arrays.keys() >= set(_COLUMNS) and facts.keys() >= {"words", "start", "checksum"}:
        automaton = Automaton._make([*(arrays[name] for name in _COLUMNS), facts["start"]])
        lm = LanguageModel(facts["words"], automaton, arrays.get("counts"))
        if _is_shaped(lm) and _is_linked(lm) and _checksum(automaton[:-1]) == facts["checksum"]:
            return lm
    raise InputError("the language model is damaged", path)


def _checksum(arrays: Iterable[Any]) -> list[int]:
    """Catches stray bytes at the speed of memory, which no hash does."""
    return [int(array.view(np.uint32).sum(dtype=np.uint32)) for array in arrays]


def _is_shaped(lm: LanguageModel) -> bool:
    automaton = lm.automaton
    arcs, states = automaton.word.size, automaton.backoff_state.size
    sizes = [states + 1, arcs, arcs, arcs, states, states]
    return (
        [(array.dtype, array.shape) for array in automaton[:-1]]
        == [(np.dtype(f"{kind}4"), (size,)) for kind, size in zip("iififi", sizes, strict=True)]
        and isinstance(lm.words, list)
        and set(map(type, lm.words)) == {str}
        and tuple(lm.words[: len(MARKERS)]) == MARKERS
        and (lm.counts is None or (lm.counts.dtype, lm.counts.shape) == ("i8", (len(lm.words),)))
        and type(automaton.start) is int
    )


def _is_linked(lm: LanguageModel) -> bool:
    """Whether every index is in range, no cost is NaN, and backing off ends."""
    automaton, states = lm.automaton, len(lm.automaton.backoff_state)
    return bool(
        0 <= automaton.start < states
        and automaton.first_arc[0] == 0
        and automaton.first_arc[-1] == len(automaton.word)
        and (automaton.first_arc[1:] >= automaton.first_arc[:-1]).all()
        and _all_below(automaton.word, len(lm.words))
        and _all_below(automaton.next_state, states)
        and np.isfinite(automaton.cost.min(initial=0) + automaton.backoff_cost.min())
        and automaton.backoff_state.min() >= NO_STATE
        and (automaton.backoff_state < np.arange(states, dtype=np.int32)).all()
    )


def _all_below(indices: Ints, limit: int) -> bool:
    return bool(indices.view(np.uint32).max(initial=0) < limit)  # negatives wrap to large
