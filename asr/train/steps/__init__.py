"""The steps that a recipe can name. Each is a function from a state and settings to a new state."""

from asr.train.stages import StepName
from asr.train.steps import data, mixtures, network, transforms, tying
from asr.train.steps.state import Step

STEPS: dict[StepName, Step] = {
    "flat": mixtures.flat,
    "align": data.align,
    "pronunciations": data.pronunciations,
    "augment": data.augment,
    "tie": tying.tie,
    "update": mixtures.update,
    "grow": mixtures.grow,
    "unadapted": transforms.unadapted,
    "mmi": mixtures.mmi,
    "subspace": mixtures.subspace,
    "network": network.network,
    "lda": transforms.lda,
    "mllt": transforms.mllt,
    "fmllr": transforms.fmllr,
}
