"""Recognising what was really said, with an LM that is biased to a text but allows common words."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.acoustic.decodable import Decodable
from asr.base.types import Floats, Int32s, Ints
from asr.lattice.graph import NO_WORD, Weights
from asr.lattice.paths import best_path
from asr.lattice.rescore import apply_lm
from asr.lattice.weights import LM_WEIGHT
from asr.lm.assemble import Listing, assemble
from asr.lm.automaton import MARKERS, SENTENCE_END, SENTENCE_START, LanguageModel
from asr.lm.ngrams import is_ngram, normalize, to_cost, to_lm
from asr.recognize.model import Model
from asr.search.decoder import Decoder, Pruning, Search
from asr.search.network import build_network
from asr.search.vocabulary import speakable

_FILLERS = 3000  # the commonest words of the model's LM stand in for any other speech
_OWN_SHARE = 0.3  # of the unigrams' probability, for the text's words
_FOLLOWS = 0.7  # the probability that the text goes on as written, at each order
_ENDS = 0.05
_WEIGHTS = Weights(LM_WEIGHT)
_PRUNING = Pruning(beam=11.5, max_active=250, graph_beam=0.5)


class Recognised(NamedTuple):
    words: list[str]
    starts: Ints  # each word's first frame
    ends: Ints  # the frame after its last


class BiasedDecoder:
    """One network serves all texts that are made of `words`; each gets an LM of its own."""

    def __init__(self, model: Model, words: Iterable[str]) -> None:
        self._model, lexicon = model, model.lexicon()
        common = {lexicon.find(w) or w: count for w, count in _commonest(model).items()}
        self._words = [*MARKERS, *sorted({*words, *common}.difference(MARKERS))]
        self._index = {word: number for number, word in enumerate(self._words)}
        self._general = np.array([common.get(word, 0.0) for word in self._words])
        self._general /= self._general.sum()
        acoustic = model.acoustics.model
        self._vocabulary = speakable(
            self._lm([]), lexicon, acoustic.phones, model.pause_probability, quiet=True
        )
        self._network = build_network(self._vocabulary, acoustic)

    def expecting(self, words: Sequence[str]) -> Callable[[Floats, Decodable], Recognised]:
        """A function that recognises features, with an LM that expects these words in order."""
        lm, acoustics = self._lm(words), self._model.acoustics
        step = acoustics.front_end.mfcc.step
        decoder = Decoder(self._network, self._vocabulary, lm.automaton, acoustics.model, step)
        return partial(_recognise, lm, decoder)

    def _lm(self, words: Sequence[str]) -> LanguageModel:
        numbers = [SENTENCE_START, *(self._index[word] for word in words), SENTENCE_END]
        text = np.array(numbers, np.int32)
        own = np.bincount(text[1:-1], minlength=len(self._words)) / max(len(words), 1)
        unigrams = _OWN_SHARE * own + (1 - _OWN_SHARE - _ENDS) * self._general
        unigrams[SENTENCE_END] = _ENDS
        listings = [_listing(np.arange(len(unigrams), dtype=np.int32)[:, None], unigrams)]
        for order in range(2, min(len(text), 3) + 1):
            rows, counts = np.unique(sliding_window_view(text, order), return_counts=True, axis=0)
            context = np.cumsum(np.diff(rows[:, :-1], axis=0, prepend=-1).any(axis=1)) - 1
            listings.append(
                _listing(rows, _FOLLOWS * counts / np.bincount(context, counts)[context])
            )
        ngrams, suffixes = assemble(self._words, listings)
        normalize(ngrams.levels, suffixes)
        lm = to_lm(ngrams, suffixes)
        vars(lm)["index"] = self._index  # spares each LM the building of its own
        return lm


def _recognise(
    lm: LanguageModel, decoder: Decoder, features: Floats, model: Decodable
) -> Recognised:
    search = Search(decoder, model, _WEIGHTS, _PRUNING)
    search.feed(features)
    graph = search.finish()
    graph = graph and apply_lm(graph, lm, _WEIGHTS, _PRUNING.graph_beam)
    if graph is None:
        return Recognised([], np.zeros(0, int), np.zeros(0, int))
    path = best_path(graph, graph.costs(_WEIGHTS))
    path = path[graph.word[path] != NO_WORD]
    return Recognised(graph.spell(path), graph.start[path], graph.end[path])


def _listing(rows: Int32s, probability: Floats) -> Listing:
    return Listing.bare(rows)._replace(cost=to_cost(probability))


def _commonest(model: Model) -> dict[str, float]:
    lm = model.lm
    if lm.counts is not None:
        weight = lm.counts + 1.0
    else:
        weight = np.exp(-lm.automaton.cost[: len(lm.words)]) if is_ngram(lm) else np.ones(1)
    weight = (weight + 1e-12) * (np.diff(model.vocabulary.first_variant) > 0)
    chosen = np.argsort(-weight, kind="stable")[:_FILLERS]
    return {lm.words[word]: float(weight[word]) for word in chosen if weight[word]}
