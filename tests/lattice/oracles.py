"""Small random graphs and LMs, and brute force over their paths."""

import itertools
import re

import numpy as np

from asr.lattice.graph import NO_WORD, Weights, build_graph
from asr.lm.automaton import MARKERS, NO_STATE, Automaton, LanguageModel

WORDS = ["a", "b", "c", "d"]
WEIGHTS = Weights(7.0, 0.4, 0.8)


def random_graph(seed, nodes=8, extra=12):
    """Has nodes that share a time, parallel edges and silence, given in shuffled order."""
    random = np.random.default_rng(seed)
    time = np.append(0, np.cumsum(random.integers(0, 4, nodes - 1) * 2))
    time[-1] += 1
    pairs = [(node, node + 1) for node in range(nodes - 1)]
    for source in random.integers(0, nodes - 1, extra):
        pairs.append((source, min(nodes - 1, source + random.integers(1, 4))))
    source, target = random.permutation(pairs).T
    word = np.where(time[source] < time[target], random.integers(-1, 4, len(pairs)), NO_WORD)
    name = random.permutation(nodes)
    return build_graph(
        WORDS,
        time[np.argsort(name)],
        name[source],
        name[target],
        word,
        variant=random.integers(0, 2, len(pairs)),
        acoustic=random.uniform(-5, 15, len(pairs)),
        pronunciation=random.uniform(0, 1, len(pairs)),
        language=random.uniform(0, 1, len(pairs)),
        first=name[0],
        last=name[-1],
    )


def graph_of(*edges):
    """From (start, end, word or None, LM cost), with one node for each time."""
    start, end, text, cost = zip(*edges, strict=True)
    time, words = np.unique(start + end), sorted({word for word in text if word})
    word = [words.index(word) if word else NO_WORD for word in text]
    ends = time.searchsorted(start), time.searchsorted(end)
    return build_graph(words, time, *ends, word, language=cost)


def all_paths(graph, node=0):
    if node == len(graph.time) - 1:
        return [[]]
    edges = np.flatnonzero(graph.source == node)
    return [[edge, *rest] for edge in edges for rest in all_paths(graph, graph.target[edge])]


def path_cost(graph, path, weights=WEIGHTS):
    return sum(
        float(graph.acoustic[edge]) / weights.lm_weight
        + float(graph.language[edge])
        + float(graph.pronunciation[edge])
        + (weights.word_penalty if graph.word[edge] != NO_WORD else 0)
        for edge in path
    )


def path_posteriors(graph, weights=WEIGHTS):
    paths = all_paths(graph)
    odds = np.exp([-weights.posterior_scale * path_cost(graph, path, weights) for path in paths])
    return list(zip(paths, odds / odds.sum(), strict=True))


def frame_posteriors(graph, weights=WEIGHTS):
    """[word, frame], with silence in the last row."""
    table = np.zeros((len(graph.words) + 1, graph.frames))
    for path, posterior in path_posteriors(graph, weights):
        for edge in path:
            table[graph.word[edge], graph.start[edge] : graph.end[edge]] += posterior
    return table


def scored_sentences(graph, weights=WEIGHTS):
    return sorted((graph.spell(path), path_cost(graph, path, weights)) for path in all_paths(graph))


def automaton_lm(words, states, start):
    """From a list of ({word: (cost, next state)}, back-off cost, back-off state)."""
    words = [*MARKERS, *words]
    arcs = [sorted((words.index(w), *arc) for w, arc in own.items()) for own, _, _ in states]
    word, cost, after = zip(*itertools.chain(*arcs), strict=True)
    _, backoff_cost, backoff_state = zip(*states, strict=True)
    columns = np.cumsum([0, *map(len, arcs)]), word, cost, after, backoff_cost, backoff_state
    return LanguageModel(words, Automaton(*map(np.array, columns, "iififi"), start))


def random_trigram(seed):
    """A sparse back-off LM, and a function that scores a sentence from its tables."""
    random = np.random.default_rng(seed)
    costs = {(word,): random.uniform(1, 3) for word in [*WORDS, "<s>", "</s>", "<unk>"]}
    for order in (1, 2):
        for history in [gram for gram in costs if len(gram) == order and "</s>" not in gram]:
            for word in [*WORDS, "</s>"]:
                if random.random() < 0.4:
                    costs[(*history, word)] = random.uniform(0, 2)
    histories = [(), *(gram for gram in costs if len(gram) < 3)]
    backoff = {history: random.uniform(0, 1) for history in histories}

    def state(gram):
        return histories.index(gram) if gram in histories else state(gram[1:])

    def cost(gram):
        return costs[gram] if gram in costs else backoff.get(gram[:-1], 0) + cost(gram[1:])

    def score(sentence):
        tokens = ("<s>", *sentence, "</s>")
        return sum(cost(tokens[max(0, end - 3) : end]) for end in range(2, len(tokens) + 1))

    states = [
        (
            {gram[-1]: (costs[gram], state(gram)) for gram in costs if gram[:-1] == history},
            backoff[history],
            state(history[1:]) if history else NO_STATE,
        )
        for history in histories
    ]
    return automaton_lm(WORDS, states, state(("<s>",))), score


def damaged(text, seed):
    """The text with a few of its tokens replaced, or cut short."""
    random = np.random.default_rng(seed)
    tokens = re.split(r"([\s=,])", text)
    junk = [
        "",
        "-1",
        "0",
        "3",
        "1e99",
        "-1e99",
        "nan",
        "inf",
        "-inf",
        "x",
        "\n",
        "'",
        "\\",
        "9" * 30,
    ]
    for place in random.integers(0, len(tokens), random.integers(1, 3)):
        tokens[place] = random.choice(junk)
    return "".join(tokens[: len(tokens) if seed % 8 else random.integers(len(tokens))])
