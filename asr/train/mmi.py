"""Boosted MMI (Povey and others, 2008): raise the transcript's posterior in a lattice."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import Frames, Moments, mixture_moments, score_frames
from asr.lattice.graph import Weights, WordGraph
from asr.lattice.paths import forward_backward
from asr.lattice.posteriors import Posteriors
from asr.lattice.rescore import apply_lm
from asr.lattice.weights import LM_WEIGHT
from asr.lm.automaton import LanguageModel
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.edges import align_edges
from asr.search.vocabulary import Vocabulary
from asr.train.shards import Shard, read, write

WEIGHTS = Weights(LM_WEIGHT)
BOOST = 0.1  # for each frame that a path spends in the wrong phone
_PRUNING = Pruning(beam=11.0, max_active=1500, graph_beam=9.0)
_NEGLIGIBLE = 2e-3
_IMPOSSIBLE = 1e6  # the cost of a word with too few frames for its HMMs
_EDGE_COLUMNS = ("source", "target", "word", "variant", "pronunciation", "language")


@dataclass(frozen=True, eq=False)
class MmiStatistics:
    """Numerator and denominator statistics, less the occupancy that they have in common."""

    numerator: Moments
    denominator: Moments
    objective: float

    def __add__(self, other: "MmiStatistics") -> "MmiStatistics":
        return MmiStatistics(
            self.numerator + other.numerator,
            self.denominator + other.denominator,
            self.objective + other.objective,
        )


def _lattice_path(prefix: Path, shard: Shard) -> Path:
    return prefix.with_name(f"{prefix.name}-{shard.cepstra.name}.lattices")


def make_denominator_lattices(
    prefix: Path, decoder: Decoder, lm: LanguageModel, model: AcousticModel, shard: Shard
) -> None:
    """Decode a shard with a weak LM, and store its word graphs end to end."""
    frames, graphs, spans = shard.frames(), [], []
    for low, high in pairwise(shard.first_frame()):
        if frames.weight[low:high].any():
            search = Search(decoder, model, WEIGHTS, _PRUNING)
            search.feed(frames.features[low:high])
            graph = search.finish()
            if graph := graph and apply_lm(graph, lm, WEIGHTS, _PRUNING.graph_beam):
                numbers = np.array([*map(lm.index.__getitem__, graph.words), -1], np.int32)
                graphs.append(replace(graph, word=numbers[graph.word]))
                spans.append((low, high, len(graph.time), len(graph.word)))
    names = ("time", *_EDGE_COLUMNS) if graphs else ()
    columns = {name: np.concatenate([getattr(each, name) for each in graphs]) for name in names}
    write(_lattice_path(prefix, shard), spans=np.array(spans).reshape(-1, 4), **columns)


def shard_statistics(
    prefix: Path, vocabulary: Vocabulary, model: AcousticModel, shard: Shard
) -> MmiStatistics:
    stored, frames = read(_lattice_path(prefix, shard)), shard.frames()
    parts, objective, node, edge = [frames[:0]], 0.0, 0, 0
    for low, high, nodes, edges in stored["spans"]:
        columns = {name: stored[name][edge : edge + edges] for name in _EDGE_COLUMNS}
        used, word = np.unique(np.append(columns.pop("word"), -1), return_inverse=True)
        graph = WordGraph(
            [vocabulary.words[number] for number in used[1:]],
            stored["time"][node : node + nodes],
            word=word[:-1].astype(np.int32) - 1,
            acoustic=np.zeros(edges, np.float32),
            **columns,
        )
        contrast, gain = contrast_frames(graph, frames[low:high], model, vocabulary)
        parts.append(contrast)
        objective, node, edge = objective + gain, node + nodes, edge + edges
    signed = Frames.join(parts)
    numerator, denominator = (
        mixture_moments(model.mixtures, replace(signed, weight=np.maximum(weight, 0)))
        for weight in (signed.weight, -signed.weight)
    )
    return MmiStatistics(numerator, denominator, objective)


def contrast_frames(
    graph: WordGraph, truth: Frames, model: AcousticModel, vocabulary: Vocabulary
) -> tuple[Frames, float]:
    """Frames weighted by the transcript's occupancy less the graph's, and the objective.

    The objective leaves out the transcript's LM and transition costs, which do not change.
    """
    aligned = align_edges(graph, np.arange(len(graph.word)), truth.features, model, vocabulary)
    span, frame, state = aligned.visits(model)
    phone = model.tying.state_phone
    wrong = np.bincount(span, phone[state] != phone[truth.state[frame]], len(aligned.start))
    cost = np.minimum(aligned.alignment.cost, _IMPOSSIBLE) - BOOST * WEIGHTS.lm_weight * wrong
    graph = replace(graph, acoustic=cost[aligned.span].astype(np.float32))
    posteriors = Posteriors(graph, WEIGHTS)
    occupancy = np.bincount(aligned.span, posteriors.edge, len(aligned.start))[span]
    likely = occupancy > _NEGLIGIBLE / 10

    frame = np.append(frame[likely], np.arange(len(truth.state)))
    state = np.append(state[likely], truth.state)
    _, first, pair = np.unique(frame * len(phone) + state, return_index=True, return_inverse=True)
    weight = np.bincount(pair, np.append(-occupancy[likely], np.ones(len(truth.state))))
    weight *= truth.weight[frame[first]]
    kept = np.abs(weight) > _NEGLIGIBLE
    contrast = Frames(
        truth.features[frame[first[kept]]], state[first[kept]], weight[kept].astype("f4")
    )
    own = score_frames(model.mixtures, truth)[0].sum(dtype=float) / WEIGHTS.lm_weight
    return contrast, own + forward_backward(graph, posteriors.costs).forward[-1]


def extended_baum_welch(
    mixtures: Mixtures, statistics: MmiStatistics, smoothing: float
) -> Mixtures:
    """Each Gaussian's old self counts as `smoothing` frames plus twice its denominator count."""
    contrast = Moments(statistics.numerator.sums - statistics.denominator.sums)
    old = mixtures.unit_moments()
    inertia = (smoothing + 2 * statistics.denominator.count)[:, None]
    mean, variance = Moments(contrast.sums + inertia * old).mean_and_variance()
    variance = np.clip(variance, mixtures.variance / 2, mixtures.variance * 2)
    return Mixtures.of(mixtures.first, mixtures.weight, mean, variance)
