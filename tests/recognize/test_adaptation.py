import numpy as np

from asr.acoustic.statistics import Frames
from asr.recognize.adaptation import Adaptation, Adapter
from asr.recognize.model import load_model


def test_more_speech_brings_more_adaptation(demo_model):
    acoustics, random = load_model(demo_model).acoustics, np.random.default_rng(0)
    adapter, merged = Adapter(acoustics, Adaptation()), acoustics.model.mixtures.merged

    def adapted(frames):
        state = random.choice(np.flatnonzero(acoustics.model.is_speech), frames).astype(np.int32)
        features = random.normal(merged.mean[state] + 0.3, 1).astype(np.float32)
        speech = Frames(features, state, np.ones(frames, np.float32))
        return adapter.adapt([speech], adapter.unadapted)

    none, diagonal, full, means_too = map(adapted, (100, 300, 1000, 3000))
    assert none is adapter.unadapted
    assert diagonal.model is adapter.unadapted.model and diagonal.transform[0, 1] == 0
    assert full.model is acoustics.model and full.transform[0, 1] != 0
    assert full.second and means_too.second and not diagonal.second
    assert not np.array_equal(means_too.model.mixtures.mean, acoustics.model.mixtures.mean)
