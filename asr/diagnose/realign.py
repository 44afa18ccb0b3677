"""Aligning what one speaker said, or was heard to say, with a cost for each word and pause."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import BEGINS_WORD
from asr.acoustic.statistics import Frames
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints
from asr.frontend.mfcc import Cepstra
from asr.recognize.adaptation import Adaptation, Adapter
from asr.search.phone_graph import PAUSE, PhoneGraph, chain_graph, transcript_graph
from asr.search.viterbi import UNALIGNED, align, aligned_states
from asr.search.vocabulary import Vocabulary

_ADAPTATION_ROUNDS = 2


class Speech(NamedTuple):
    """Utterances end to end, and the model to hear them with."""

    model: AcousticModel
    features: Floats
    first_frame: Ints


class Path(NamedTuple):
    """An utterance's words and pauses in order."""

    pronunciation: Ints  # or PAUSE
    start: Ints  # frames of the utterance
    end: Ints
    acoustic: Floats  # costs
    variant: Floats  # of the pronunciation and of pausing around it, in LM units

    @property
    def words(self) -> "Path":
        return Path(*(column[self.pronunciation != PAUSE] for column in self))


def unadapted_speech(acoustics: Acoustics, utterances: Sequence[Cepstra]) -> Speech:
    front_end = acoustics.front_end
    normalise = front_end.normalisation(utterances)
    features = [front_end(normalise(cepstra)) for cepstra in utterances]
    first_frame = offsets_of([len(each) for each in features])
    return Speech(acoustics.first_pass, np.concatenate(features), first_frame)


def adapted_speech(acoustics: Acoustics, speech: Speech, graph: PhoneGraph) -> Speech:
    """With fMLLR estimated on these transcripts, as the search has it on its first pass's."""
    adapter = Adapter(acoustics, Adaptation(method="fmllr"))
    speaker, spans = adapter.unadapted, (speech.first_frame[:-1], speech.first_frame[1:])
    for _ in range(_ADAPTATION_ROUNDS):
        found = align(speaker.model, graph, speaker.hear(speech.features), *spans)
        states = aligned_states(speaker.model.tying, graph, found)
        frames = Frames(speech.features, states, (found.unit != UNALIGNED).astype(np.float32))
        speaker = adapter.adapt([frames], speaker)
    return Speech(speaker.model, speaker.hear(speech.features), speech.first_frame)


def sentence_graph(
    sentences: Sequence[Sequence[str]], vocabulary: Vocabulary, model: AcousticModel
) -> PhoneGraph:
    numbers = [[vocabulary.index[word] for word in words] for words in sentences]
    return transcript_graph(numbers, vocabulary, model.phones)


def best_paths(speech: Speech, graph: PhoneGraph, vocabulary: Vocabulary) -> list[Path | None]:
    """None for a sentence that does not fit its audio."""
    model, features, first_frame = speech
    found = align(model, graph, features, first_frame[:-1], first_frame[1:])
    if np.isinf(found.cost).all():
        return [None] * len(found.cost)
    bounds = np.flatnonzero(np.diff(found.unit, prepend=-2, append=-2))
    visits = np.flatnonzero(found.unit[bounds[:-1]] != UNALIGNED)
    units = found.unit[bounds[visits]]
    first = np.flatnonzero(graph.contexts.position[units] & BEGINS_WORD)
    last = np.append(first[1:], len(units)) - 1
    start, end = bounds[visits[first]], bounds[visits[last] + 1]

    # An alignment has one cost, so each word is aligned once more, alone, between its bounds.
    spoken = graph.pronunciation[units[first]]
    sides = graph.contexts.left[units[first]], graph.contexts.right[units[last]]
    chosen = np.where(spoken == PAUSE, len(vocabulary.cost), spoken)
    alone = align(model, chain_graph(vocabulary.with_pause, chosen, *sides), features, start, end)
    offset = first_frame[first_frame.searchsorted(start, side="right") - 1]
    variant = np.add.reduceat(graph.cost[units], first)
    columns = spoken, start - offset, end - offset, alone.cost, variant
    cuts = start.searchsorted(first_frame[1:-1])
    paths = map(Path, *(np.split(column, cuts) for column in columns))
    return [
        path if 0 < len(path.end) == np.isfinite(path.acoustic).sum() else None for path in paths
    ]
