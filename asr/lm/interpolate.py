"""Linear interpolation of n-gram models, merged into one back-off model."""

from collections.abc import Iterable, Sequence

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.spelling import fold
from asr.base.types import Floats, Int32s, Ints
from asr.lm.assemble import Listing, assemble
from asr.lm.automaton import SENTENCE_START, UNKNOWN, Automaton, LanguageModel, step
from asr.lm.mixture import as_shares, fit_mixture
from asr.lm.ngrams import normalize, spell_out, to_cost, to_lm, to_ngrams
from asr.lm.scoring import score_numbers, word_numbers
from asr.lm.tokens import Tokens, number_sentences


def fit_weights(lms: Sequence[LanguageModel], dev: Iterable[Sequence[str]] | Tokens) -> Floats:
    """The weights that give a development text the lowest perplexity."""
    tokens = dev if isinstance(dev, Tokens) else number_sentences(dev)
    text = np.concatenate([np.zeros(0, np.int32), *tokens.blocks()])
    columns = []
    for lm in lms:
        numbers = word_numbers(lm, tokens.words)[text]
        known = (numbers != UNKNOWN) & (numbers != SENTENCE_START)
        columns.append(np.exp(-score_numbers(lm, numbers)[0]) * known)
    return fit_mixture(np.stack(columns, axis=1))


def interpolate_lms(
    lms: Sequence[LanguageModel], weights: Sequence[float] | Floats
) -> LanguageModel:
    """Each n-gram that any model lists gets the mixture's exact probability; the rest back off.

    A model gives nothing to a word that it lacks. Words that differ only in case take the spelling
    of the first model that has them.
    """
    shares = as_shares(weights, len(lms))
    words, renumberings = _join_vocabularies(lms)
    pieces: dict[int, list[Listing]] = {}
    for lm, renumbering in zip(lms, renumberings, strict=True):
        levels = to_ngrams(lm).levels
        for order, level in enumerate(levels, 1):
            rows = renumbering[spell_out(levels[:order], np.arange(len(level.word)))]
            pieces.setdefault(order, []).append(Listing.bare(rows))
    ngrams, suffixes = assemble(words, [Listing.join(n, pieces.pop(n)) for n in list(pieces)])
    mixed = [np.zeros_like(level.cost) for level in ngrams.levels]
    counts = np.zeros(len(words), np.int64)
    for lm, renumbering, share in zip(lms, renumberings, shares, strict=True):
        own, known = np.full(len(words), UNKNOWN, np.int32), np.zeros(len(words), bool)
        own[renumbering], known[renumbering] = np.arange(len(lm.words)), True
        states = np.zeros(1, np.int32)
        for level, probability in zip(ngrams.levels, mixed, strict=True):
            states, cost = states[level.context], np.empty_like(level.cost)
            _step_each(lm.automaton, states, own[level.word], cost)
            probability += np.exp(-cost) * known[level.word] * np.float32(share)
        counts[renumbering] += 0 if lm.counts is None else lm.counts
    for level, probability in zip(ngrams.levels, mixed, strict=True):
        level.cost[:] = to_cost(probability)
    normalize(ngrams.levels, suffixes)
    has_counts = all(lm.counts is not None for lm in lms)
    return LanguageModel(words, to_lm(ngrams, suffixes).automaton, counts if has_counts else None)


def _join_vocabularies(lms: Sequence[LanguageModel]) -> tuple[list[str], list[Int32s]]:
    index: dict[str, int] = {}
    renumberings = []
    for lm in lms:
        unmatched = {fold(word): word for word in reversed(index) if word not in lm.index}
        spelled = [word if word in index else unmatched.pop(fold(word), word) for word in lm.words]
        renumberings.append(np.array([index.setdefault(w, len(index)) for w in spelled], np.int32))
    return list(index), renumberings


@leaf_kernel
def _step_each(lm: Automaton, states: Ints, words: Ints, cost: Floats) -> None:
    for i in range(len(words)):
        cost[i], states[i] = step(lm, states[i], words[i])
