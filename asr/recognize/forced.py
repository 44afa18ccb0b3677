"""Forced alignment of given words, as phones with times."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.phones import BEGINS_WORD, Contexts
from asr.base.types import Cost, Floats, Int32s, Ints
from asr.search.phone_graph import PAUSE, transcript_graph
from asr.search.viterbi import align, aligned_states
from asr.search.vocabulary import Vocabulary

_BEAM = 120.0
WIDE_BEAM = 500.0  # among repeated words, a wrong count can lead for a long time
_TRIAL_BEAM = 400.0  # a lost path would count against its words


# A place in a text: one word, or its readings, each as words (maybe none) and a cost in LM units.
TextToken = str | Sequence[tuple[Sequence[str], Cost]]


class Forced(NamedTuple):
    """A forced alignment, with a row for each phone and each pause."""

    token: Ints  # its place in the text, or PAUSE
    word: Ints  # its place in `words`, or PAUSE
    contexts: Contexts
    first_frame: Ints  # [rows + 1]
    states: Int32s  # the tied state of each frame
    words: list[str]  # those of the readings that fit best

    def word_frames(self) -> tuple[Ints, Ints]:
        """The first frame of each word, and the frame after its last."""
        rows, words = np.flatnonzero(self.word != PAUSE), np.arange(len(self.words))
        first, after = (np.searchsorted(self.word[rows], words, side) for side in ("left", "right"))
        return self.first_frame[rows[first]], self.first_frame[rows[after - 1] + 1]

    def part(self, frames: slice) -> "Forced":
        """Just these frames, which cut no word. Its words count from 0, and are its tokens."""
        first = self.first_frame.clip(frames.start, frames.stop) - frames.start
        rows = np.flatnonzero(np.diff(first))
        own = np.unique(self.word[rows][self.word[rows] != PAUSE])
        word = np.where(self.word[rows] == PAUSE, PAUSE, np.searchsorted(own, self.word[rows]))
        words, first = [self.words[n] for n in own], np.append(first[rows], first[-1])
        return Forced(word, word, self.contexts.take(rows), first, self.states[frames], words)

    def readings(self, tokens: Sequence[TextToken]) -> list[int]:
        """Which reading each token of the aligned text got."""
        owner = self.token[np.diff(np.maximum.accumulate(self.word), prepend=PAUSE) > 0]
        first = np.searchsorted(owner, np.arange(len(tokens) + 1)).tolist()
        return [
            0 if isinstance(token, str) else [[*r[0]] for r in token].index(self.words[low:high])
            for token, (low, high) in zip(tokens, pairwise(first), strict=True)
        ]


def is_repetitive(tokens: Sequence[TextToken]) -> bool:
    """Whether the words repeat so much that only counting can place them."""
    plain = [token for token in tokens if isinstance(token, str)]
    return 2 * len(set(plain)) < len(plain)


def force(
    tokens: Sequence[TextToken],
    features: Floats,
    model: Decodable,
    vocabulary: Vocabulary,
    beam: float = _BEAM,
) -> Forced | None:
    """Align a text with all of the features. None if it cannot be fitted into them."""
    if sum(isinstance(token, str) or all(r[0] for r in token) for token in tokens) >= len(features):
        return None
    beam = max(beam, WIDE_BEAM) if is_repetitive(tokens) else beam
    index = vocabulary.index
    numbers = [
        index[token]
        if isinstance(token, str)
        else [([index[w] for w in r[0]], r[1]) for r in token]
        for token in tokens
    ]
    graph = transcript_graph([numbers], vocabulary, model.phones)
    alignment = align(model, graph, features, np.array([0]), np.array([len(features)]), beam)
    if np.isinf(alignment.cost[0]):
        return None
    first = np.flatnonzero(np.diff(alignment.unit, prepend=-2, append=-2))
    unit, states = alignment.unit[first[:-1]], aligned_states(model.tying, graph, alignment)
    contexts, is_pause = graph.contexts.take(unit), graph.token[unit] == PAUSE
    begins = (contexts.position & BEGINS_WORD > 0) & ~is_pause
    words = [vocabulary.words[n] for n in vocabulary.word[graph.pronunciation[unit[begins]]]]
    word = np.where(is_pause, PAUSE, np.cumsum(begins) - 1)
    return Forced(graph.token[unit], word, contexts, first, states, words)


def forced_costs(
    trials: Sequence[tuple[Sequence[str], int, int]],
    features: Floats,
    model: Decodable,
    vocabulary: Vocabulary,
) -> Floats:
    """The acoustic cost of each (words, start, end); infinite if the words do not fit."""
    sentences = [[vocabulary.index[word] for word in words] for words, _, _ in trials]
    starts, ends = np.array([trial[1:] for trial in trials]).T.copy()
    graph = transcript_graph(sentences, vocabulary, model.phones)
    return align(model, graph, features, starts, ends, _TRIAL_BEAM).cost
