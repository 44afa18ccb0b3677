"""Training the classifier of speech, music and noise."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.neural_network import MLPClassifier

from asr.base.types import Floats
from tools.speech_models.scenes import Material, examples

_HIDDEN = 192, 96, 48
_SCENES, _FRAMES = 1000, 110  # new in each round; of each scene
_REMEMBERED = 6  # rounds, from which each round's examples are drawn


def train_classifier(material: Material, rounds: int) -> dict[str, Floats]:
    """Scenes are made afresh throughout, so that the few real noises are never heard alike."""
    random = np.random.default_rng(0)
    network = MLPClassifier(_HIDDEN, alpha=0.03, batch_size=512, shuffle=False, random_state=0)
    memory, average = [], []
    for number, new in enumerate(_rounds(material, rounds)):
        memory = [*memory[1 - _REMEMBERED :], new]
        if not number:
            centre = memory[0][0].mean(axis=0)
        drawn = [(x[rows], y[rows]) for x, y in memory for rows in [random.random(len(y)) < 0.5]]
        inputs, classes = map(np.concatenate, zip(*drawn, strict=True))
        order = random.permutation(len(classes))
        network.partial_fit(inputs[order] - centre, classes[order], classes=[0, 1, 2])
        print(f"round {number + 1}: loss {network.loss_:.3f}", flush=True)
        # Averaging the late weights does what a falling learning rate would.
        share = 1 / max(number + 1 - 0.7 * rounds, 1)
        latest = [*network.coefs_, *network.intercepts_]
        average = [a + share * (b - a) for a, b in zip(average or latest, latest, strict=True)]
    weights, biases = average[: len(_HIDDEN) + 1], average[len(_HIDDEN) + 1 :]
    weights = [each.astype(np.float16) for each in weights]
    biases[0] = biases[0] - centre @ weights[0]
    layers = {f"weights{n}": each for n, each in enumerate(weights)}
    return layers | {f"bias{n}": each for n, each in enumerate(biases)}


def _rounds(material: Material, count: int) -> Iterator[list[Floats]]:
    """The inputs and classes of each round. The next is made while the network learns."""

    def make(seed: int) -> list[Floats]:
        random = np.random.default_rng(seed)
        scenes = (examples(random, material, _FRAMES) for _ in range(_SCENES))
        return [*map(np.concatenate, zip(*scenes, strict=True))]

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(make, 1)
        for number in range(1, count + 1):
            made, coming = coming, thread.submit(make, number + 1) if number < count else coming
            yield made.result()
