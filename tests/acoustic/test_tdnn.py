"""The network as numpy runs it."""

from dataclasses import replace

import numpy as np
import pytest

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.acoustic.lanes import LANES
from asr.acoustic.tdnn import STRIDE, WINDOW, Tdnn, margin
from asr.base.errors import InputError
from asr.frontend.mfcc import Cepstra
from asr.frontend.online import slice_cepstra
from asr.recognize.model import load_model


@pytest.fixture(scope="module")
def acoustics(demo_model):
    """With random weights."""
    plain, random = load_model(demo_model).acoustics, np.random.default_rng(0)
    states = plain.model.tying.states
    shapes = (
        (WINDOW * 13, 24),
        (2, 24, 8),
        (2, 8, 24),
        *[(3, 24)] * 3,
        (24, 15),
        (states, 5),
        states,
    )
    return replace(plain, tdnn=Tdnn(*(random.standard_normal(s, np.float32) / 3 for s in shapes)))


def noise(frames):
    values = np.random.default_rng(frames).standard_normal((frames, 13), np.float32)
    return Cepstra(values, np.full(frames, 50, np.float32))


def test_numpy_computes_what_pytorch_does():
    torch = pytest.importorskip("torch")
    from asr.train.neural.module import TdnnModule

    torch.manual_seed(0)
    module, log_prior = TdnnModule(13, 30, 48, 3), np.linspace(-5, -1, 30, dtype=np.float32)
    frames = 3 + 2 * torch.randn(20 * STRIDE + 2 * margin(3), 16, 13)
    module.initialise(frames, log_prior)
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += torch.randn_like(parameter) / 10
        for _ in range(20):  # gathers the batch statistics
            module(frames)
        logits = module.output(module.eval()(frames))[:, 0].flatten(0, 1).numpy()
    tdnn = module.export(log_prior)
    scores = tdnn.forward(frames[:, 0].numpy()) @ tdnn.output_weight.T + tdnn.output_bias
    assert logits.shape == (20 * STRIDE, 30) and logits.std(axis=0).min() > 0.1
    np.testing.assert_allclose(scores, logits - log_prior, atol=2e-3)


def test_the_gaussian_scorer_gives_the_output_layers_scores(acoustics):
    tdnn, hmms = acoustics.tdnn, acoustics.model
    layer = tdnn.output_layer(hmms.tying, hmms.loop, 1.5)
    features = tdnn.embed(noise(3 * LANES), acoustics.front_end)
    expected = 1.5 * (features @ tdnn.output_weight.T + tdnn.output_bias)
    pairs = layer.score_pairs(features, *np.indices(expected.shape).reshape(2, -1))
    table = layer.score_all(features.reshape(LANES, 3, -1))[:, : len(hmms.loop)]
    for scores in pairs, table.transpose(2, 0, 1):
        np.testing.assert_allclose(scores.reshape(expected.shape), expected, atol=1e-4)


@pytest.mark.parametrize("frames", [0, 1, 2, 3, 4, 100])
def test_every_frame_has_an_embedding(acoustics, frames):
    assert acoustics.tdnn.embed(noise(frames), acoustics.front_end).shape == (frames, 5)


def test_an_embedding_depends_on_its_context_alone(acoustics):
    tdnn, whole = acoustics.tdnn, noise(100)
    expected = tdnn.embed(whole, acoustics.front_end)[30:]
    for end in 80, 81, 82:
        part = slice_cepstra(Cepstra(*(each[:end] for each in whole)), 30)
        inner = slice(tdnn.context, end - 30 - tdnn.context)
        found = tdnn.embed(part, acoustics.front_end)
        np.testing.assert_allclose(found[inner], expected[inner], atol=1e-4)


def test_the_weights_are_stored_and_checked(acoustics, tmp_path):
    save_acoustics(acoustics, path := tmp_path / "acoustics.bin")
    np.testing.assert_equal(load_acoustics(path).tdnn.arrays, acoustics.tdnn.arrays)
    for name, array in acoustics.tdnn.arrays.items():
        for wrong in array[:-1], array[..., :-1], array[None], array * np.nan, array.astype("f8"):
            save_acoustics(replace(acoustics, tdnn=replace(acoustics.tdnn, **{name: wrong})), path)
            with pytest.raises(InputError, match="damaged"):
                load_acoustics(path)
