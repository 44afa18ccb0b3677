"""Matching a text with recognised words, and sharing a long text out among segments."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from asr.base.types import Bools, Ints
from asr.evaluate.alignment import align_words

_RUN = 3  # words in a row that agree make an anchor
_SMALL_GAP = 40  # words; in a larger gap, single words would agree by chance
_STRETCH = 1.5  # heard words for each unmatched word of the text, at most


def match_words(text: Sequence[str], heard: Sequence[str]) -> list[tuple[int, int]]:
    """Rising pairs of positions that hold the same word.

    Anchors come first: an edit path over single words would scatter a sentence over any stretch of
    other speech that happens to hold its words.
    """
    anchors = [(-1, -1)]
    for i, j in _common_runs(text, heard):
        for pair in zip(range(i, i + _RUN), range(j, j + _RUN), strict=True):
            if pair[0] > anchors[-1][0] and pair[1] > anchors[-1][1]:
                anchors.append(pair)
    pairs = []
    for (i, j), (k, m) in zip(anchors, [*anchors[1:], (len(text), len(heard))], strict=True):
        pairs.append((i, j))
        if k - i > 1 and m - j > 1:
            between = _match_gap(text[i + 1 : k], heard[j + 1 : m], i >= 0, k < len(text))
            pairs += [(i + 1 + a, j + 1 + b) for a, b in between]
    return pairs[1:]


def _common_runs(text: Sequence[str], heard: Sequence[str]) -> list[tuple[int, int]]:
    if min(len(text), len(heard)) < _RUN:
        return []
    runs = [
        [" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)]
        for words in (text, heard)
    ]
    partners = enumerate(align_words(*runs).reference_partners)
    return [(i, j) for i, j in partners if j is not None and runs[0][i] == runs[1][j]]


def _match_gap(
    text: Sequence[str], heard: Sequence[str], follows_anchor: bool, precedes_anchor: bool
) -> list[tuple[int, int]]:
    """Where the two differ much in length, only words near an anchor can match."""
    reach = min(2 * min(len(text), len(heard)) + _RUN, _SMALL_GAP)
    if max(len(text), len(heard)) <= reach or not (follows_anchor or precedes_anchor):
        is_small = len(text) <= _SMALL_GAP and (len(heard) <= _SMALL_GAP or len(text) <= _RUN)
        return _blocks(text, heard) if is_small else []
    head = _blocks(text[:reach], heard[:reach]) if follows_anchor else []
    i, j = (head[-1][0] + 1, head[-1][1] + 1) if head else (0, 0)
    i, j = max(i, len(text) - reach), max(j, len(heard) - reach)
    tail = _blocks(text[i:], heard[j:]) if precedes_anchor else []
    return head + [(i + a, j + b) for a, b in tail]


def _blocks(text: Sequence[str], heard: Sequence[str]) -> list[tuple[int, int]]:
    blocks = SequenceMatcher(None, text, heard, autojunk=False).get_matching_blocks()
    return [(i + step, j + step) for i, j, size in blocks for step in range(size)]


def share_text(text: Sequence[str], heard: Sequence[Sequence[str]]) -> Ints:
    """Where each segment's words begin in the text, and where the last one's end.

    An unmatched word stays near the closest match.
    """
    flat = [word for words in heard for word in words]
    pairs = np.array(match_words(text, flat), int).reshape(-1, 2)
    at = np.arange(len(text))
    known = np.vstack([[-1, -1], pairs, [len(text), len(flat)]])
    place = np.interp(at, *known.T)
    if len(pairs):
        nearest = pairs[np.rint(np.interp(at, pairs[:, 0], np.arange(len(pairs)))).astype(int)]
        reach = _STRETCH * np.abs(at - nearest[:, 0])
        place = np.maximum.accumulate(place.clip(nearest[:, 1] - reach, nearest[:, 1] + reach))
    first = np.searchsorted(place, np.cumsum([len(words) for words in heard[:-1]]) - 0.5)
    return np.array([0, *first, len(text)])


def is_anchored(text: Sequence[str], heard: Sequence[Sequence[str]], first: Ints) -> Bools:
    """For each result of `share_text`, whether unique words around it were heard there."""
    flat = [word for words in heard for word in words]
    runs = Counter(zip(*(text[n:] for n in range(4)), strict=False))
    anchored = np.zeros(len(first), bool)
    for n, at in enumerate(np.cumsum([len(words) for words in heard[:-1]], dtype=int), 1):
        around = tuple(text[max(first[n] - 2, 0) : first[n] + 2])
        anchored[n] = runs[around] == 1 and around == tuple(flat[max(at - 2, 0) : at + 2])
    return anchored
