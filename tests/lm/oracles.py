"""Slow, plain definitions to compare the models with."""

import math
import random
from collections import Counter

import numpy as np
from hypothesis import strategies as st

from asr.lm.automaton import SENTENCE_END

texts = st.lists(
    st.lists(st.sampled_from("abcde"), min_size=1, max_size=7), min_size=1, max_size=12
)


def zipf_text(seed, sentences=400, words=300):
    """Each word depends on the last, and counts are spread as in real text."""
    chance, text = random.Random(seed), []
    for _ in range(sentences):
        sentence = [0]
        for _ in range(chance.randint(1, 12)):
            rank = int(words ** (chance.random() ** 1.5))
            sentence.append((rank + sentence[-1] * (chance.random() < 0.3)) % words)
        text.append([f"w{number}" for number in sentence[1:]])
    return text


def arcs_of(lm, state):
    automaton = lm.automaton
    arcs = range(automaton.first_arc[state], automaton.first_arc[state + 1])
    return {automaton.word[a]: (automaton.cost[a], automaton.next_state[a]) for a in arcs}


def distribution(lm, state):
    below = lm.automaton.backoff_state[state]
    probabilities = np.zeros(len(lm.words))
    if below >= 0:
        probabilities = distribution(lm, below) * math.exp(-lm.automaton.backoff_cost[state])
    for word, (cost, _) in arcs_of(lm, state).items():
        probabilities[word] = math.exp(-cost)
    return probabilities


def assert_normalized(lm):
    states = range(len(lm.automaton.backoff_state))
    np.testing.assert_allclose([distribution(lm, state).sum() for state in states], 1, atol=2e-4)


def probability(lm, history, word):
    """Of `word` after `history`, which starts from no context at all."""
    state = 0
    for number in map(lm.index.get, history):
        while number not in (arcs := arcs_of(lm, state)):
            state = lm.automaton.backoff_state[state]
        state = arcs[number][1]
    return distribution(lm, state)[lm.index[word]]


def language(lm, longest):
    """Each sentence of a grammar up to a length, with its probability."""
    found, paths = {}, [((), lm.automaton.start, 1.0)]
    for words, state, mass in paths:
        for word, (cost, target) in arcs_of(lm, state).items():
            if word == SENTENCE_END:
                found[" ".join(words)] = mass * math.exp(-cost)
            elif len(words) < longest:
                paths.append(((*words, lm.words[word]), target, mass * math.exp(-cost)))
    return found


def occurrences(text, order):
    padded = [("<s>", *sentence, "</s>") for sentence in text]
    lengths = range(1, order + 1)
    return Counter(s[i : i + n] for s in padded for n in lengths for i in range(len(s) - n + 1))


def interpolated(text, cutoffs, kneser_ney):
    """Chen and Goodman's recursion, as a function of (history, word)."""
    order, seen = len(cutoffs), occurrences(text, len(cutoffs))
    del seen["<s>",]
    neighbours = Counter(ngram[1:] for ngram in seen)
    count = {ngram: (kneser_ney and neighbours[ngram]) or seen[ngram] for ngram in seen}
    discounts = {}
    for n in range(1, order + 1):
        tally = Counter(c for ngram, c in count.items() if len(ngram) == n)
        y = tally[1] / (tally[1] + 2 * tally[2])
        three = [c - (c + 1) * y * tally[c + 1] / tally[c] for c in (1, 2, 3)]
        discounts[n] = three if kneser_ney else [y] * 3

    def predict(history, word):
        n = len(history) + 1
        uniform = 1 / (sum(len(ngram) == 1 for ngram in seen) + 1)
        lower = predict(history[1:], word) if history else uniform
        rivals = {ngram: c for ngram, c in count.items() if ngram[:-1] == history}
        kept = {
            ngram[-1]: (c - discounts[n][min(c, 3) - 1]) / sum(rivals.values())
            for ngram, c in rivals.items()
            if seen[ngram] > cutoffs[n - 1]
        }
        return kept.get(word, 0) + (1 - sum(kept.values())) * lower

    return predict
