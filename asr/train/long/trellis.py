"""Forward-backward over a chain of states, within a band and with jumps.

A path may jump to any state in the band at a small probability. So it gets past speech that the
text lacks and text that was not spoken, and no probability underflows.
"""

from typing import NamedTuple

import numpy as np

from asr.base.kernel import inline_kernel, leaf_kernel
from asr.base.scalars import f32, u32
from asr.base.types import Floats, Ints

_NEGLIGIBLE = 1e-5  # a posterior that is not worth counting


class Chain(NamedTuple):
    """States in a row. Each array has one value for each state."""

    phone: Ints  # int32: its column of the likelihoods
    stay: Floats  # float32: the probability of its self-loop
    step: Floats  # of reaching it from the state before
    skip: Floats  # of reaching it from the state before that


class ChainPosteriors(NamedTuple):
    phones: Floats  # float32[frames, phones]
    state: Ints  # the likeliest for each frame
    log_likelihood: float


def forward_backward(
    chain: Chain, likelihoods: Floats, low: Ints, width: int, jump: float
) -> ChainPosteriors:
    """Frame t may be in `width` states from `low[t]` on, which must not fall as t rises.

    `likelihoods` is float32[frames, phones], above 0. `jump` is the probability, at each frame, of
    a jump to one given state. A path may begin and end anywhere.
    """
    frames, states = len(likelihoods), len(chain.phone)
    if len(low) != frames or low[0] < 0 or low[-1] + width > states or (np.diff(low) < 0).any():
        raise ValueError("the band must rise, and lie within the chain")
    if chain.phone.min() < 0 or chain.phone.max() >= likelihoods.shape[1]:
        raise ValueError("a state's phone has no likelihoods")
    chain = Chain._make(np.pad(each, 2) for each in chain)
    low, alpha = (low + 2).astype(np.int32), np.empty((frames, width), np.float32)
    phones, state = np.zeros_like(likelihoods), np.zeros(frames, np.int32)
    rows = np.zeros((2, states + 4), np.float32)
    total = _forward(chain, likelihoods, low, f32(jump), rows[0], alpha)
    _backward(chain, likelihoods, low, f32(jump), rows[1], alpha, phones, state)
    return ChainPosteriors(phones, state - 2, total)


@leaf_kernel
def _forward(
    chain: Chain, likelihoods: Floats, low: Ints, jump: float, last: Floats, alpha: Floats
) -> float:
    """`alpha` gets each state's probability given the frames before. `last` is scratch."""
    width, total = alpha.shape[1], 0.0
    for frame in range(len(low)):
        at, row = low[frame], alpha[frame]
        stay, step, skip = chain.stay[at:], chain.step[at:], chain.skip[at:]
        same, before, second = last[at:], last[at - 1 :], last[at - 2 :]
        for n in range(width):
            row[n] = same[n] * stay[n] + before[n] * step[n] + second[n] * skip[n] + jump
        total += np.log(_emit(row, likelihoods[frame], chain.phone[at:], same))
        last[at - 2] = last[at - 1] = 0
    return total


@leaf_kernel
def _backward(
    chain: Chain,
    likelihoods: Floats,
    low: Ints,
    jump: float,
    later: Floats,
    alpha: Floats,
    phones: Floats,
    state: Ints,
) -> None:
    """Sums the posteriors into `phones`, and overwrites `alpha`. `later` is scratch."""
    width = alpha.shape[1]
    for frame in range(len(low) - 1, -1, -1):
        at, row, own = low[frame], alpha[frame], phones[frame]
        stay, step, skip = chain.stay[at:], chain.step[at + 1 :], chain.skip[at + 2 :]
        same, after, second = later[at:], later[at + 1 :], later[at + 2 :]
        beta, phone = alpha[frame + 1] if frame + 1 < len(low) else later[at:], chain.phone[at:]
        for n in range(width):
            beta[n] = same[n] * stay[n] + after[n] * step[n] + second[n] * skip[n] + jump
        _emit(beta[:width], likelihoods[frame], phone, same)
        later[at + width] = later[at + width + 1] = 0
        total, best = f32(0), f32(0)
        for n in range(width):
            row[n] *= same[n]
            total += row[n]
        least = total * f32(_NEGLIGIBLE)
        for n in range(width):
            if row[n] > least:
                own[u32(phone[n])] += row[n]
                if row[n] > best:
                    best, state[frame] = row[n], at + n
        for n in range(len(own)):
            own[n] /= total


@inline_kernel
def _emit(values: Floats, likelihoods: Floats, phone: Ints, result: Floats) -> float:
    """Multiply by each state's likelihood, and scale to a sum of 1. Returns the sum before."""
    total = f32(0)
    for n in range(len(values)):
        result[n] = values[n] * likelihoods[u32(phone[n])]
    for n in range(len(values)):
        total += result[n]
    scale = f32(1) / total
    for n in range(len(values)):
        result[n] *= scale
    return total
