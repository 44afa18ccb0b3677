from itertools import product

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, TOPOLOGIES, Contexts, PhoneSet
from asr.acoustic.questions import cluster_phones, make_questions
from asr.acoustic.tree import ContextMoments, grow_by_count, grow_by_likelihood

PHONES = PhoneSet.of("abcd", TOPOLOGIES["single"], TOPOLOGIES["single"])
A, B, C, D = (PHONES.index[name] for name in "abcd")


def contexts(rows, position=0):
    left, phone, right = np.array(rows, np.int32).T
    return Contexts(left, phone, right, np.full(len(rows), position, np.int32))


def moments(rows, means, frames=100):
    noise = np.random.default_rng(0).standard_normal((len(rows) * frames, 2))
    features = (np.repeat(means, frames)[:, None] + noise).astype(np.float32)
    lengths, weight = np.full(len(rows), frames), np.ones(len(features), np.float32)
    return ContextMoments.of(contexts(rows), np.zeros(len(rows), int), lengths, features, weight)


def test_the_tree_finds_a_planted_class_of_left_neighbours():
    rows = list(product((A, B, C, D), repeat=3))
    own = {A: 0, B: 20, C: 1, D: 21}
    data = moments(
        rows, [own[phone] + 5 * (phone == A and left in (B, D)) for left, phone, _ in rows]
    )
    questions = make_questions(PHONES, cluster_phones(data.by_phone(PHONES)))
    tying = grow_by_likelihood(PHONES, data, questions, 7, 50, cross_word=True)
    state = tying(contexts([(left, A, 0) for left in (A, B, C, D)]))[:, 0]
    assert tying.states == 7
    assert state[0] == state[2] != state[1] == state[3]
    assert (tying.state_phone[state] == A).all()

    within = grow_by_likelihood(PHONES, data, questions, 7, 50, cross_word=False)
    assert len(set(within(contexts([(A, A, A), (B, A, A)], BEGINS_WORD))[:, 0])) == 1
    assert grow_by_likelihood(PHONES, data, questions, 99, 1000, cross_word=True).states == 6


def test_counted_contexts_back_off_to_right_left_and_none():
    seen = [(B, A, B)] * 4 + [(A, A, C), (B, A, C)] * 2 + [(D, A, A), (D, A, D)] * 2 + [(C, A, A)]
    tying = grow_by_count(PHONES, moments(seen, np.zeros(len(seen))), 4, cross_word=True)
    groups = [
        [(B, A, B)],
        [(A, A, C), (B, A, C), (D, A, C)],
        [(D, A, A), (D, A, D), (D, A, B)],
        [(C, A, A), (A, A, B), (B, A, D)],
    ]
    states = [set(tying(contexts(group))[:, 0]) for group in groups]
    assert [len(each) for each in states] == [1] * 4
    assert len(set.union(*states)) == 4


def test_moments_of_parts_add_up_to_the_whole():
    first, second = moments([(A, B, C), (A, A, A)], [1, 2]), moments([(D, B, C), (A, B, C)], [3, 4])
    total = first + second
    assert total.sums[:, -1].tolist() == [100, 200, 100]
    np.testing.assert_allclose(total.sums.sum(0), first.sums.sum(0) + second.sums.sum(0))
