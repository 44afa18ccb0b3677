"""A tree over features of the hypothesis as a confidence measure (Eide and others 1995, 3.2)."""

from collections.abc import Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.ragged import offsets_of, rows_of
from asr.base.types import Floats, Ints
from asr.confidence.tree import WordTree
from asr.lattice.graph import NO_WORD, WordGraph
from asr.lattice.nbest import Sentence, n_best
from asr.lattice.posteriors import FramePosteriors
from asr.recognize.model import Model
from asr.recognize.properties import Columns, TimedSentences, word_properties
from asr.search.edges import pronunciations_of

LIST_LENGTH = 100
DECODER_WEIGHT = 1.0  # the best on LibriSpeech dev


def hypothesis_properties(model: Model, graph: WordGraph, edges: Ints, snr: float) -> Columns:
    """The tree's features, with a row for each of `edges`: the word edges of one sentence."""
    sentences = n_best(graph, model.decision.weights, LIST_LENGTH)
    return _properties(model, graph, [edges], sentences, snr)


def tree_confidence(model: Model, graph: WordGraph, edges: Ints, snr: float) -> Floats:
    """The model's tree's confidence in each edge of one sentence. Pauses get 1."""
    tree, spoken, confidence = tree_of(model), graph.word[edges] != NO_WORD, np.ones(len(edges))
    if spoken.any():
        confidence[spoken] = tree.confidence(
            hypothesis_properties(model, graph, edges[spoken], snr)
        )
    return confidence


def rate_sentences(model: Model, graph: WordGraph, snr: float) -> tuple[list[Sentence], Floats]:
    """The N best sentences, and the mean negated log confidence of each one's words."""
    tree, sentences = tree_of(model), n_best(graph, model.decision.weights, LIST_LENGTH)
    paths = _word_edges(graph, sentences)
    first = offsets_of([len(path) for path in paths])
    if not first[-1]:
        return sentences, np.zeros(len(sentences))
    costs = -np.log(tree.confidence(_properties(model, graph, paths, sentences, snr)))
    lengths, total = np.diff(first), np.bincount(rows_of(first), costs, len(paths))
    return sentences, np.where(lengths, total / np.maximum(lengths, 1), costs.mean())


def reorder(
    sentences: Sequence[Sentence], doubt: Floats, decoder_weight: float = DECODER_WEIGHT
) -> list[Sentence]:
    """Sort the result of `rate_sentences`, best first, by `doubt` plus the weighted cost per word.

    With a weight of 0, the decoder's own cost plays no part, as in the paper.
    """
    costs = np.array([sentence.cost for sentence in sentences])
    words = max(len(sentences[0].words), 1)
    order = np.argsort(doubt + decoder_weight * costs / words, kind="stable")
    return [sentences[number] for number in order]


def tree_of(model: Model) -> WordTree:
    """The model's confidence tree, or an InputError that says how to get one."""
    if model.tree is None:
        raise InputError("the model has no confidence tree; `asr confidence-tree` fits one")
    return model.tree


def _properties(
    model: Model, graph: WordGraph, paths: Sequence[Ints], sentences: Sequence[Sentence], snr: float
) -> Columns:
    edges, vocabulary = np.concatenate(paths), model.vocabulary
    pronunciation = pronunciations_of(graph, vocabulary)[edges]
    word, start, end = graph.spans(edges)
    first = offsets_of([len(path) for path in paths])
    spoken = TimedSentences(
        first, graph.spell(edges), pronunciation, start, end, graph.acoustic[edges]
    )
    columns = word_properties(spoken, vocabulary, model, snr)

    # As in word spotting, a sentence has the word if it has it at the word's middle frame.
    listed = _word_edges(graph, sentences)
    owner = rows_of(offsets_of([len(path) for path in listed]))
    spans = graph.spans(np.concatenate(listed))
    costs = np.array([sentence.cost for sentence in sentences])
    odds = np.exp((costs[0] - costs) * model.decision.weights.posterior_scale)
    for name, votes in ("nbest_weighted", odds), ("nbest_unweighted", np.ones(len(odds))):
        shares = FramePosteriors(spans, votes[owner] / votes.sum(), graph.frames)
        columns[name] = shares.at(word, (start + end) // 2).round(6)
    return columns


def _word_edges(graph: WordGraph, sentences: Sequence[Sentence]) -> list[Ints]:
    return [each.edges[graph.word[each.edges] != NO_WORD] for each in sentences]
