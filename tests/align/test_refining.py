import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from asr.align.boundaries import refine_boundaries
from asr.recognize.forced import Forced
from asr.search.phone_graph import PAUSE


def forced(words, first):
    first, words = np.array(first), np.array(words)
    states = np.concatenate(
        [2 * row + (np.arange(size) >= size - 2) for row, size in enumerate(np.diff(first))]
    )
    return Forced(words, words, None, first, states, ["word"] * (words.max() + 1))


@pytest.mark.parametrize("late", [0, 1, 2])
def test_boundaries_move_to_the_changes_of_sound(aligner, late):
    """Noises of three colours, which change between frames, with faint noise around them."""
    draw = np.random.default_rng(late)
    edges = np.cumsum([0, 8000, *draw.integers(1300, 2200, 600), 8000])
    filters = [1, -0.9], [1, 0.9], [1, 0, 0.9]
    parts = [
        lfilter([1], filters[n % 3], draw.normal(0, 0.02, size))
        for n, size in enumerate(np.diff(edges))
    ]
    parts[0], parts[-1] = parts[0] * 1e-3, parts[-1] * 1e-3
    cepstra = aligner.model.acoustics.front_end.mfcc(np.concatenate(parts, dtype="f4"))
    true = edges / 160
    first = np.rint(true).astype(int)
    first[2:-2] += late
    first[[1, -2]] += -3, 6
    (found,) = refine_boundaries(
        [(forced([PAUSE, *[0] * 600, PAUSE], first), cepstra)], aligner.model
    )
    errors = found - true
    assert abs(np.median(errors)) < 0.3 and np.abs(errors).mean() < 0.45
    assert np.abs(errors[[1, -2]]).max() < 1.5


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 12)), min_size=1), st.integers(0, 2))
def test_phones_stay_in_order_and_within_the_audio(aligner, rows, level):
    is_word, lengths = map(np.array, zip(*rows, strict=True))
    first = np.append(0, np.cumsum(lengths))
    samples = np.random.default_rng(0).normal(0, 0.1 * level, first[-1] * 160).astype("f4")
    words = np.where(is_word, np.cumsum(is_word) - 1, PAUSE)
    cepstra = aligner.model.acoustics.front_end.mfcc(samples)
    (found,) = refine_boundaries([(forced(words, first), cepstra)], aligner.model)
    assert found[0] >= 0 and found[-1] <= first[-1] + 1e-9
    assert (np.diff(found) >= is_word - 1e-9).all()
