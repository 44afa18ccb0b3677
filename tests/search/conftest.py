"""Tiny random recognisers, and a plain Viterbi search to check the real ones against."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import TOPOLOGIES, Contexts, PhoneSet
from asr.acoustic.questions import make_questions
from asr.acoustic.tree import ContextMoments, grow_by_likelihood
from asr.lexicon.lexicon import Lexicon, Pauses, Pronunciation
from asr.lm.estimate import estimate_lm
from asr.search.vocabulary import speakable

SOUNDS = ["a0", "a1", "b", "c"]


@dataclass
class World:
    model: AcousticModel
    lexicon: Lexicon
    lm: object
    vocabulary: object
    features: np.ndarray

    def __post_init__(self):
        mixtures = self.model.mixtures
        each = norm.logpdf(self.features[:, None], mixtures.mean, np.sqrt(mixtures.variance))
        each = each.sum(axis=2) + np.log(mixtures.weight)
        self.emission = -logsumexp(each.reshape(len(each), -1, 2), axis=2)

    def readings(self, words):
        """Each way to say the words: (pronunciation cost, phone lists with None for pauses)."""
        for variants in product(*(self.lexicon.entries[word] for word in words)):
            for pauses in product((False, True), repeat=len(words) + 1):
                cost, parts = 0.0, [None] * pauses[0]
                for i, (phones, probability, (after, paused, unpaused)) in enumerate(variants):
                    cost -= np.log(probability * (paused if i == 0 or pauses[i] else unpaused))
                    cost -= np.log(after if i == len(words) - 1 or pauses[i + 1] else 1 - after)
                    parts += [phones] + [None] * pauses[i + 1]
                if parts:
                    yield cost, parts

    def acoustic_cost(self, parts):
        """Viterbi over a dense transition matrix."""
        phones, rows = self.model.phones, []
        words = [[phones.index[name] for name in part or ["SIL"]] for part in parts]
        for before, word, after in zip([[0], *words], words, [*words[1:], [0]], strict=False):
            line = [phones.base[before[-1]], *word, phones.base[after[0]]]
            rows += [
                (*line[i : i + 3], (i == 0) + 2 * (i == len(word) - 1)) for i in range(len(word))
            ]
        tied = self.model.tying(Contexts(*np.array(rows, np.int32).T))
        states, first = tied[tied >= 0], 0
        move = np.zeros((len(states), len(states) + 1))
        for row in rows:
            leave = np.array(phones.topologies[row[1]].leave)
            move[first : first + len(leave), first : first + len(leave) + 1] = leave
            first += len(leave)
        move *= 1 - self.model.loop[states, None]
        move[np.diag_indices(len(states))] = self.model.loop[states]
        with np.errstate(divide="ignore"):
            move, score = -np.log(move), -np.log(np.eye(1, len(states) + 1)[0])
        for frame in self.emission:
            score = ((score[:-1] + frame[states])[:, None] + move).min(axis=0)
        return score[-1]


@pytest.fixture(scope="session")
def make_world():
    def make(seed, frames, speech="three-state", silence="mesh", cross_word=True):
        random = np.random.default_rng(seed)
        phones = PhoneSet.of(SOUNDS, TOPOLOGIES[speech], TOPOLOGIES[silence])
        columns = (random.integers(limit, size=600) for limit in (*[len(phones.names)] * 3, 4))
        contexts = Contexts(*columns)
        emission = random.integers(phones.tables.emission.max(axis=1)[contexts.phone] + 1)
        data = random.normal(size=(600, 2)).astype(np.float32), np.ones(600, np.float32)
        moments = ContextMoments.of(contexts, emission, np.ones(600, int), *data)
        tying = grow_by_likelihood(phones, moments, make_questions(phones, []), 50, 2, cross_word)
        size = 2 * tying.states
        mixtures = Mixtures.of(
            np.arange(0, size + 1, 2),
            np.full(size, 0.5),
            random.normal(0, 2, (size, 2)),
            np.ones((size, 2)),
        )
        loop = random.uniform(0.2, 0.8, tying.states).astype(np.float32)
        model = AcousticModel(tying, loop, mixtures, np.ones_like(loop))

        def variant(length):
            pauses = Pauses(*random.uniform(0.2, 0.8, 3))
            return Pronunciation(
                tuple(random.choice(SOUNDS, length)), random.uniform(0.3, 1), pauses
            )

        entries = {"one": (variant(1),), "two": (variant(2), variant(3)), "six": (variant(2),)}
        entries["too"] = (variant(0)._replace(phones=entries["two"][0].phones),)
        lexicon = Lexicon(entries)
        lm = estimate_lm(
            [list(entries), *(random.choice(list(entries), 2).tolist() for _ in range(3))]
        )
        features = random.normal(0, 2, (frames, 2)).astype(np.float32)
        return World(model, lexicon, lm, speakable(lm, lexicon, phones, 0.5), features)

    return make
