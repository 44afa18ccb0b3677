"""The binary form: the automaton's own arrays, memory-mapped."""

import numpy as np

from asr.base.checks import checked, is_offsets, refusing_damage, require
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Floats, Ints, StrPath
from asr.lm.automaton import MARKERS, NO_STATE, Automaton, LanguageModel
from asr.lm.ngrams import MAX_ORDER, NEVER

FORMAT = Format("language model", 1)
_COLUMNS = Automaton._fields[:-1]


def write_binary(lm: LanguageModel, path: StrPath) -> None:
    arrays = {name: getattr(lm.automaton, name) for name in _COLUMNS}
    if lm.counts is not None:
        arrays["counts"] = lm.counts
    save_arrays(path, FORMAT, arrays, words=list(lm.words), start=int(lm.automaton.start))


def read_binary(path: StrPath) -> LanguageModel:
    arrays, facts, _ = load_arrays(path, FORMAT)
    with refusing_damage(path):
        words, start, counts = facts["words"], facts["start"], arrays.get("counts")
        require(words[: len(MARKERS)] == list(MARKERS) and set(map(type, words)) == {str})
        require(counts is None or checked(counts, np.int64, len(words)).min() >= 0)
        word, backoff = (checked(arrays[n], np.int32, None) for n in ("word", "backoff_state"))
        arcs, states = len(word), len(backoff)
        require(type(start) is int and 0 <= start < states and _all_below(word, len(words)))
        require(is_offsets(checked(arrays["first_arc"], np.int32, states + 1), arcs))
        require(_all_below(checked(arrays["next_state"], np.int32, arcs), states))
        require(_are_costs(arrays["cost"], arcs) and _are_costs(arrays["backoff_cost"], states))
        require(backoff.min() >= NO_STATE and (backoff < np.arange(states, dtype=np.int32)).all())
    return LanguageModel(words, Automaton._make([*map(arrays.get, _COLUMNS), start]), counts)


def _all_below(indices: Ints, limit: int) -> bool:
    return bool(indices.view(np.uint32).max(initial=0) < limit)  # negatives wrap to large


def _are_costs(costs: Floats, count: int) -> bool:
    most = MAX_ORDER * NEVER  # backing off through every order
    is_shaped = (costs.dtype, costs.shape) == (np.float32, (count,))
    return is_shaped and bool(-most <= costs.min() and costs.max() <= most)
