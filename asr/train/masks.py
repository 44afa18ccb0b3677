"""From the trust in each word or phone of a transcript to a weight for each unit of its graph.

Frames take the weight of the unit that they are aligned with, so the mask follows each alignment.
"""

from collections.abc import Sequence

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints
from asr.search.phone_graph import PAUSE, PhoneGraph
from asr.search.vocabulary import Vocabulary
from asr.train.shards import Example, Trust


def unit_weights(examples: Sequence[Example], graph: PhoneGraph, vocabulary: Vocabulary) -> Floats:
    weight = np.ones(len(graph.token), np.float32)
    if all(example.weights is None for example in examples):
        return weight
    length = np.diff(vocabulary.first_phone)[graph.pronunciation]
    place = (_phone_numbers(graph) + 0.5) / length
    for example, low, high in zip(examples, graph.first_unit, graph.first_unit[1:], strict=False):
        if example.weights is not None:
            weight[low:high] = _weights(example.weights, graph.token[low:high], place[low:high])
    return weight


def _phone_numbers(graph: PhoneGraph) -> Ints:
    """Each unit's place in its word. The junctions inside a pronunciation are consecutive."""
    position = graph.contexts.position
    second = np.unique(graph.target[position & (BEGINS_WORD | ENDS_WORD) == BEGINS_WORD])
    second = np.append(0, second)[np.searchsorted(second, graph.source, "right")]
    return np.where(position & BEGINS_WORD, 0, graph.source - second + 1)


def _weights(trust: Sequence[Trust], token: Ints, place: Floats) -> Floats:
    """A variant of another length shares out the phones' weights in proportion.

    A pause is trusted no more than what is on either side of it.
    """
    if not trust:
        return np.zeros(len(token))
    by_word = [each if isinstance(each, Sequence) else (each,) for each in trust]
    first = offsets_of([len(each) for each in by_word])
    values = np.array([value for each in by_word for value in each])
    pause = token == PAUSE
    phone = first[token] + (place * np.diff(first)[token]).astype(int)
    padded = np.pad(values, 1, "edge")
    weight = values[np.where(pause, 0, phone)]
    weight[pause] = np.minimum(padded[first], padded[first + 1])
    return weight.astype(np.float32)
