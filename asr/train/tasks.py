"""The map side of training: what is done to one shard. Each task takes the shard last."""

import operator
from dataclasses import replace
from functools import reduce
from itertools import groupby, islice, pairwise
from pathlib import Path

import numpy as np

from asr.acoustic.fmllr_basis import FmllrBasis, estimate_transform, fmllr_gradient
from asr.acoustic.lda import LdaStatistics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import BEGINS_WORD, SILENCE_PHONE, PhoneSet
from asr.acoustic.sgmm import Sgmm, SgmmMoments
from asr.acoustic.statistics import Frames, Moments, class_moments, mixture_moments
from asr.acoustic.transforms import (
    RowStatistics,
    apply_transform,
    fmllr_statistics,
    mllt_statistics,
)
from asr.acoustic.tree import ContextMoments
from asr.acoustic.tying import Tying, within_word
from asr.base.ragged import rows_of
from asr.base.types import Bools, Floats, Ints
from asr.frontend.mfcc import Cepstra
from asr.frontend.normalisation import loud_frames
from asr.frontend.projection import FrontEnd
from asr.search.phone_graph import PAUSE, transcript_graph
from asr.search.viterbi import UNALIGNED, StateAlignment, align, aligned_states
from asr.search.vocabulary import Vocabulary
from asr.train.masks import unit_weights
from asr.train.shards import Shard, read, write

_SPLICED_FRAMES = 25_000  # at a time, since they are wide
_EDGE_FRAMES = 15
_FMLLR_FRAMES = 15_000  # of a speaker; more would change little
_PIECE_FRAMES = 30, 500  # of speech, the least and the most, for the fMLLR basis


def _file(prefix: Path, kind: str, shard: Shard) -> Path:
    return prefix.with_name(f"{prefix.name}-{shard.cepstra.name}.{kind}")


def compile_transcripts(
    prefix: Path, vocabulary: Vocabulary, phones: PhoneSet, shard: Shard
) -> Shard:
    examples = shard.examples
    transcripts = [[vocabulary.index[word] for word in example.words] for example in examples]
    graph = transcript_graph(transcripts, vocabulary, phones)
    weight = unit_weights(examples, graph, vocabulary)
    arrays = graph._asdict() | graph.contexts._asdict()
    del arrays["contexts"]
    return replace(shard, graph=write(_file(prefix, "graph", shard), weight=weight, **arrays))


def normalise(prefix: Path, front_end: FrontEnd, shard: Shard) -> Shard:
    """Estimate each speaker's normalisation, by the function that decoding uses."""
    rows = [
        row
        for speech in shard.speaker_cepstra()
        for row in [front_end.normalisation(speech)] * len(speech)
    ]
    path = write(_file(prefix, "normalisation", shard), rows=np.array(rows))
    return replace(shard, normalisation=path)


def _features(front_end: FrontEnd, shard: Shard) -> Floats:
    return np.concatenate([front_end(cepstra) for cepstra in shard.normalised_cepstra()])


def project(prefix: Path, front_end: FrontEnd, shard: Shard) -> Shard:
    return _write_features(prefix, _features(front_end, shard), shard)


def _write_features(prefix: Path, features: Floats, shard: Shard) -> Shard:
    if shard.transforms:
        transforms = read(shard.transforms)["transforms"]
        for frames, transform in zip(shard.speaker_frames(), transforms, strict=True):
            features[frames] = apply_transform(transform, features[frames])
    return replace(shard, features=write(_file(prefix, "features", shard), features=features))


def _chosen(share: float, shard: Shard) -> Bools:
    """The shortest utterances, which are the easiest to align, that make up a share of a shard."""
    lengths = np.diff(shard.first_frame())
    order = np.argsort(lengths, kind="stable")
    chosen = np.zeros(len(lengths), bool)
    chosen[order] = np.cumsum(lengths[order]) - lengths[order] < share * lengths.sum()
    return chosen


def flat_moments(tying: Tying, share: float, shard: Shard) -> Moments:
    """A first guess: quiet frames are pauses, and the transcript's states share the rest evenly."""
    graph, unit_weight = shard.phone_graph()
    features, loudness = read(shard.features)["features"], read(shard.cepstra)["loudness"]
    state, weight = np.zeros(len(features), np.int32), np.zeros(len(features), np.float32)
    unit_states, first_frame = tying(graph.contexts), shard.first_frame()
    pause = np.unique(tying.root[SILENCE_PHONE])
    for span in np.flatnonzero(_chosen(share, shard)):
        frames, units = (
            slice(*first_frame[span : span + 2]),
            np.arange(*graph.first_unit[span : span + 2]),
        )
        path = _one_path(graph.source, graph.target, graph.token, units)
        states = unit_states[path]
        trust = np.broadcast_to(unit_weight[path, None], states.shape)[states >= 0]
        states, loud = states[states >= 0], _likely_speech(loudness[frames])
        state[frames], weight[frames] = np.resize(pause[pause >= 0], frames.stop - frames.start), 1
        if len(states):
            place = np.arange(len(loud)) * len(states) // max(len(loud), 1)
            state[frames][loud], weight[frames][loud] = states[place], trust[place]
    return class_moments(Frames(features, state, weight), tying.states)


def _likely_speech(loudness: Floats) -> Ints:
    """Frame numbers. Stored features have no loudness, so there the ends are taken for pauses."""
    if len(loudness) and not np.ptp(loudness):
        margin = min(_EDGE_FRAMES, len(loudness) // 8)
        return np.arange(margin, len(loudness) - margin)
    return np.flatnonzero(loud_frames(loudness))


def _one_path(source: Ints, target: Ints, token: Ints, units: Ints) -> list[int]:
    onward = dict(zip(source[units][::-1].tolist(), units[::-1].tolist(), strict=True))
    path, junction = [], source[units[0]]
    while junction in onward:
        path.append(onward[junction])
        junction = target[path[-1]]
    return [unit for unit in path if token[unit] != PAUSE]


def realign(prefix: Path, model: AcousticModel, share: float, shard: Shard) -> tuple[Shard, Floats]:
    """Also returns how many frames each tied state has, and how often it is entered."""
    graph, first_frame = shard.phone_graph()[0], shard.first_frame()
    starts, chosen = first_frame[:-1], _chosen(share, shard)
    ends = np.where(chosen, first_frame[1:], starts)
    found = align(model, graph, read(shard.features)["features"], starts, ends)
    unit, place = np.full(first_frame[-1], UNALIGNED, np.int32), np.zeros(first_frame[-1], np.int8)
    covered = chosen[rows_of(first_frame)]
    unit[covered], place[covered] = found.unit, found.place
    alignment = StateAlignment(first_frame, unit, place, np.where(chosen, found.cost, np.nan))
    return _label(prefix, model.tying, alignment, shard)


def relabel(prefix: Path, tying: Tying, shard: Shard) -> tuple[Shard, Floats]:
    """Carry the alignment over to a new tying."""
    return _label(prefix, tying, shard.aligned(), shard)


def _label(
    prefix: Path, tying: Tying, alignment: StateAlignment, shard: Shard
) -> tuple[Shard, Floats]:
    graph, unit_weight = shard.phone_graph()
    state = aligned_states(tying, graph, alignment)
    weight = unit_weight[alignment.unit] * (alignment.unit != UNALIGNED)
    path = write(
        _file(prefix, "alignment", shard),
        unit=alignment.unit,
        place=alignment.place,
        cost=alignment.cost,
        state=state,
        weight=weight,
    )
    counts = [np.bincount(state, w, tying.states) for w in (weight, weight * alignment.entered)]
    return replace(shard, alignment=path), np.array(counts)


def state_moments(states: int, shard: Shard) -> Moments:
    return class_moments(shard.frames(), states)


def gaussian_moments(mixtures: Mixtures, shard: Shard) -> Moments:
    return mixture_moments(mixtures, shard.frames())


def unadapted_moments(front_end: FrontEnd, mixtures: Mixtures, shard: Shard) -> Moments:
    frames = shard.frames()
    return mixture_moments(
        mixtures, Frames(_features(front_end, shard), frames.state, frames.weight)
    )


def sgmm_moments(sgmm: Sgmm, sample: slice, shard: Shard) -> SgmmMoments:
    return sgmm.moments(shard.frames()[sample])


def context_moments(phones: PhoneSet, cross_word: bool, shard: Shard) -> ContextMoments:
    alignment, frames = shard.aligned(), shard.frames()
    begins = np.flatnonzero(alignment.entered)
    contexts = shard.phone_graph()[0].contexts.take(alignment.unit[begins])
    emission = phones.tables.emission[contexts.phone, alignment.place[begins]]
    lengths = np.diff(begins, append=len(alignment.unit))
    contexts = contexts if cross_word else within_word(contexts)
    return ContextMoments.of(contexts, emission, lengths, frames.features, frames.weight)


def _speech(model: AcousticModel, shard: Shard) -> Frames:
    frames = shard.frames()
    return Frames(frames.features, frames.state, frames.weight * model.is_speech[frames.state])


def lda_moments(
    front_end: FrontEnd, model: AcousticModel, splice: int, shard: Shard
) -> LdaStatistics:
    frames, first = _speech(model, shard), shard.first_frame()

    def moments(run: list[tuple[int, Cepstra]]) -> LdaStatistics:
        spliced = np.concatenate([front_end.splice(cepstra, splice) for _, cepstra in run])
        part = frames[run[0][0] : run[0][0] + len(spliced)]
        return LdaStatistics.of(replace(part, features=spliced), model.tying.states)

    placed = zip(first, shard.normalised_cepstra(), strict=False)
    runs = groupby(placed, lambda each: each[0] // _SPLICED_FRAMES)
    return reduce(operator.add, (moments(list(run)) for _, run in runs))


def mllt_moments(model: AcousticModel, stride: int, shard: Shard) -> RowStatistics:
    return mllt_statistics(model.mixtures, _speech(model, shard)[::stride])


def piece_gradients(
    front_end: FrontEnd, model: AcousticModel, stride: int, shard: Shard
) -> list[tuple[Floats, float]]:
    """The `fmllr_gradient` and the weight of the start of every `stride`th utterance."""
    speech, found = _speech(model, shard), []
    utterances = zip(pairwise(shard.first_frame()), shard.normalised_cepstra(), strict=True)
    for (low, high), cepstra in islice(utterances, 0, None, stride):
        chosen = np.flatnonzero(speech.weight[low:high])[: _PIECE_FRAMES[1]]
        piece = replace(speech[low:high], features=front_end(cepstra))[chosen]
        if (weight := float(piece.weight.sum())) >= _PIECE_FRAMES[0]:
            found.append((fmllr_gradient(model.mixtures, piece), weight))
    return found


def adapt_speakers(
    prefix: Path,
    front_end: FrontEnd,
    model: AcousticModel,
    prior: RowStatistics,
    basis: FmllrBasis | None,
    shard: Shard,
) -> Shard:
    """Estimate each speaker's fMLLR transform, and apply it to the features."""
    speech, features = _speech(model, shard), _features(front_end, shard)
    speech = Frames(features, speech.state, speech.weight)
    old = read(shard.transforms)["transforms"] if shard.transforms else [None] * len(shard.speakers)
    transforms = []
    for frames, transform in zip(shard.speaker_frames(), old, strict=True):
        stride = np.count_nonzero(speech.weight[frames]) // _FMLLR_FRAMES + 1
        statistics = fmllr_statistics(model.mixtures, speech[frames][::stride], transform)
        transforms.append(estimate_transform(statistics, prior, basis))
    path = write(_file(prefix, "transforms", shard), transforms=np.array(transforms))
    return _write_features(prefix, features, replace(shard, transforms=path))


def spoken_variants(shard: Shard) -> list[Ints]:
    """For each aligned utterance, its trusted pronunciations in order, and PAUSE for pauses."""
    (graph, weight), alignment = shard.phone_graph(), shard.aligned()
    spoken = []
    for units in np.split(alignment.unit, alignment.first_frame[1:-1]):
        units = units[np.diff(units, prepend=UNALIGNED) != 0]
        units = units[(graph.contexts.position[units] & BEGINS_WORD > 0) & (weight[units] >= 0.5)]
        spoken.append(graph.pronunciation[units])
    return spoken
