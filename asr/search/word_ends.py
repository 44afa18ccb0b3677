"""From the word ends that a search recorded to a word graph.

Any word may follow any other that ends where it starts, here with matching
boundary phones. That restores the alternatives that recombination merged away.
"""

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.scalars import i64
from asr.base.types import Floats, Ints, Records, Seconds
from asr.lattice.graph import NO_WORD, WordGraph, build_graph
from asr.lm.automaton import SENTENCE_END, Automaton, step
from asr.search.tokens import NONE
from asr.search.vocabulary import Vocabulary


def word_graph(
    ends: Records,
    frames: int,
    lm: Automaton,
    vocabulary: Vocabulary,
    sides: int,
    beam: float,
    frame_step: Seconds,
) -> WordGraph | None:
    """The graph of the word ends on paths within `beam` of the best; None if no sentence ended.

    It has no LM costs yet. If no word ended at the last frame, a null edge covers the rest.
    """
    slack = np.full(len(ends), np.inf)
    links, heads = np.empty(len(ends), np.int32), np.full(sides**2, NONE, np.int32)
    _find_slack(ends, lm, float(beam), slack, links, heads)
    kept = ends[(slack < beam) & (ends["origin"] != NONE)]
    if not len(kept):
        return None
    last, origins = kept["frame"][-1], ends[kept["origin"]]
    places = np.concatenate([origins, kept])
    inner = (places["frame"] > 0) & (places["frame"] < last)
    keys = places["frame"].astype(np.int64) * sides**2 + places["boundary"] * inner
    keys, node = np.unique(keys, return_inverse=True)
    time, (source, target) = keys // sides**2, node.reshape(2, -1)

    # Histories that met at both ends give the same edge.
    label = kept["pronunciation"]
    order = np.lexsort((kept["acoustic"], label, source * len(time) + target))
    columns = np.stack([source, target, label])[:, order]
    edges = order[np.diff(columns, prepend=-2).any(axis=0)]
    label, spoken = label[edges], label[edges] != NONE
    word = vocabulary.word[label]
    paused = origins["boundary"][edges] < sides, kept["boundary"][edges] % sides == 0
    cost = vocabulary.cost[label, paused[0].astype(int), paused[1].astype(int)]
    table = {
        "source": source[edges],
        "target": target[edges],
        "word": np.where(spoken, word, NO_WORD),
        "variant": (label - vocabulary.first_variant[word]) * spoken,
        "acoustic": kept["acoustic"][edges],
        "pronunciation": cost * spoken,
    }
    if last < frames:
        rest = {"source": len(time) - 1, "target": len(time), "word": NO_WORD}
        table = {name: np.append(column, rest.get(name, 0)) for name, column in table.items()}
        time = np.append(time, frames)
    return build_graph(vocabulary.words, time, **table, frame_step=frame_step)


@leaf_kernel
def _find_slack(
    ends: Records, lm: Automaton, beam: float, slack: Floats, links: Ints, heads: Ints
) -> None:
    """How much worse than the best path the best one through each word end is.

    A word end that lost recombination inherits the future of a rival at its boundary.
    """
    high, best = len(ends), np.inf
    while high:
        low = high - 1
        while low and ends[low - 1].frame == ends[low].frame:
            low -= 1
        if best == np.inf:  # the sentence ends at the last frame where it can
            for i in range(low, high):
                slack[i] = ends[i].score + step(lm, i64(ends[i].history), i64(SENTENCE_END))[0]
                best = min(best, slack[i])
            for i in range(low, high if best < np.inf else low):
                slack[i] -= best
        else:
            for i in range(low, high):
                if slack[i] < beam:
                    links[i], heads[ends[i].boundary] = heads[ends[i].boundary], i
            for i in range(low, high):
                rival = heads[ends[i].boundary]
                while rival != NONE:
                    behind = max(ends[i].score - ends[rival].score, 0.0)
                    slack[i], rival = min(slack[i], slack[rival] + behind), links[rival]
        for i in range(low, high):
            heads[ends[i].boundary] = NONE
            if ends[i].origin != NONE:
                slack[ends[i].origin] = min(slack[ends[i].origin], slack[i])
        high = low
