"""Giving a graph the costs of a language model."""

from dataclasses import replace

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Cost
from asr.lattice.expand import expand
from asr.lattice.graph import NO_WORD, Weights, WordGraph, check_arguments
from asr.lattice.prune import prune
from asr.lm.automaton import NO_STATE, LanguageModel
from asr.lm.scoring import word_numbers

# The look-ahead knows only unigrams, so expansion keeps this much more than the final beam.
_LOOKAHEAD_ERROR = 6.0


def apply_lm(
    graph: WordGraph, lm: LanguageModel, weights: Weights, beam: Cost = 8.0
) -> WordGraph | None:
    """Replace `language` by the LM's costs, splitting nodes by history, and prune to `beam`.

    Words that the LM lacks count as <unk>. The result is None if the LM bars every path.
    """
    check_arguments(graph, weights)
    if not isinstance(lm, LanguageModel):
        raise InputError(f"expected a LanguageModel from `load_lm`, not {type(lm).__name__}")
    if not beam >= 0:
        raise InputError(f"the beam must be 0 or more, not {beam}")
    lm_word = np.append(word_numbers(lm, graph.words), np.int32(NO_WORD))[graph.word]
    # A grammar has no unigrams to look ahead with, and its few states need no pruning.
    is_grammar = lm.automaton.backoff_state[lm.automaton.start] == NO_STATE
    width = np.inf if is_grammar else beam + _LOOKAHEAD_ERROR
    expanded = expand(graph, lm.automaton, lm_word, weights, width)
    if expanded is None and width < np.inf:  # the paths that were kept may all have been barred
        expanded = expand(graph, lm.automaton, lm_word, weights, np.inf)
    return expanded and prune(expanded, weights, beam)


def subtract_lm(graph: WordGraph, lm: LanguageModel) -> WordGraph | None:
    """Take an LM out of a `language` that mixes it with other costs, as Kaldi's graph cost does.

    The rest joins `pronunciation`, where `apply_lm` leaves it alone.
    """
    mixed = replace(graph, pronunciation=graph.pronunciation + graph.language)
    split = apply_lm(mixed, lm, Weights(), np.inf)
    return split and replace(
        split, pronunciation=split.pronunciation - split.language, language=0 * split.language
    )
