"""How well a model predicts text: costs, n-gram hits and perplexity."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints
from asr.lm.automaton import (
    NO_STATE,
    SENTENCE_END,
    SENTENCE_START,
    UNKNOWN,
    Automaton,
    LanguageModel,
    first_at_least,
)
from asr.lm.tokens import Tokens, number_sentences


class Perplexity(NamedTuple):
    """Unknown words are left out, sentence ends count, and rates are percentages."""

    perplexity: float
    oov_rate: float
    sentences: int
    words: int
    hit_rates: list[float]  # the share of predictions made by an n-gram of order 1, 2, ...
    phone_perplexity: float | None


def word_numbers(lm: LanguageModel, words: Iterable[str]) -> Ints:
    """The model's number for each word as users type it, or UNKNOWN."""
    index, find = lm.index, lm.spellings.find
    return np.array([index.get(find(word) or "", UNKNOWN) for word in words], np.int32)


def score_numbers(lm: LanguageModel, numbers: Ints) -> tuple[Floats, Ints]:
    """The cost of each token, and the state whose arc gave it; NO_STATE if it is barred.

    SENTENCE_START costs nothing and returns to the start state.
    """
    cost, source = np.zeros(len(numbers)), np.full(len(numbers), NO_STATE, np.int32)
    _walk(lm.automaton, numbers, cost, source)
    return cost, source


def _first_states(automaton: Automaton) -> list[int]:
    """The first state of each order, since states are numbered by the length of their history."""
    firsts = [0]
    while True:
        reached = int(automaton.next_state[: automaton.first_arc[firsts[-1]]].max(initial=0)) + 1
        if reached in (firsts[-1], len(automaton.backoff_state)) or automaton.backoff_state[-1] < 0:
            return firsts
        firsts.append(reached)


@leaf_kernel
def _walk(lm: Automaton, numbers: Ints, cost: Floats, source: Ints) -> None:
    history = lm.start
    for i in range(len(numbers)):
        if numbers[i] == SENTENCE_START:
            history = lm.start
            continue
        state = history
        while state != NO_STATE:
            end = lm.first_arc[state + 1]
            arc = first_at_least(lm.word, lm.first_arc[state], end, numbers[i])
            if arc < end and lm.word[arc] == numbers[i]:
                cost[i] += lm.cost[arc]
                source[i], history = state, lm.next_state[arc]
                break
            cost[i] += lm.backoff_cost[state]
            state = lm.backoff_state[state]
        if state == NO_STATE:
            cost[i] = np.inf


def perplexity(
    lm: LanguageModel,
    sentences: Iterable[Sequence[str]] | Tokens,
    phones: Mapping[str, int] | None = None,
) -> Perplexity:
    """`phones` gives the length of words; those that it lacks stay out of the figure by phone."""
    tokens = sentences if isinstance(sentences, Tokens) else number_sentences(sentences)
    lines, words = int(tokens.counts[SENTENCE_END]), int(tokens.counts[UNKNOWN:].sum())
    if not words:
        raise InputError("the text has no words")
    numbers, size = word_numbers(lm, tokens.words), len(tokens.words)
    known = (numbers != UNKNOWN) & (numbers != SENTENCE_START)
    first_states = _first_states(lm.automaton)
    word_cost, hits = np.zeros(size), np.zeros(len(first_states) + 1)
    for block in tokens.blocks():
        cost, source = score_numbers(lm, numbers[block])
        order = np.searchsorted(first_states, source, side="right")
        word_cost += np.bincount(block, cost, size)
        hits += np.bincount(order[known[block]], minlength=len(hits))
    if hits[0]:
        raise InputError("the grammar does not accept all of the text, so it has no perplexity")
    by_phone = None
    lengths = np.array([(phones or {}).get(word, 0) for word in tokens.words]) * known
    lengths[SENTENCE_END] = 0
    if spoken := lengths @ tokens.counts:
        by_phone = _exp((word_cost[lengths > 0].sum() + word_cost[SENTENCE_END]) / spoken)
    return Perplexity(
        perplexity=_exp(word_cost[known].sum() / hits.sum()),
        oov_rate=100 * int(tokens.counts[numbers == UNKNOWN].sum()) / words,
        sentences=lines,
        words=words,
        hit_rates=(100 * hits[1:] / hits.sum()).tolist(),
        phone_perplexity=by_phone,
    )


def _exp(cost: float) -> float:
    return math.exp(min(cost, 700))  # beyond which a float overflows
