"""A model's facts, and its tying tree, for people to read."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.acoustic.questions import POSITION
from asr.acoustic.tying import LEAF
from asr.base.errors import InputError
from asr.lexicon.written import guess_language
from asr.lm.automaton import MARKERS
from asr.lm.ngrams import is_ngram
from asr.recognize.model.model import Model

_SUBJECTS = "left", "phone", "right", "position"
_POSITIONS = "inside", "first", "last", "alone"


def describe_model(model: Model) -> dict[str, Any]:
    """Plain values by name. A model of format 1 has no recipe or training data to show."""
    acoustics, (weights, rule, normalisation) = model.acoustics, model.decision
    front_end, acoustic, sgmm = acoustics.front_end, acoustics.model, acoustics.sgmm
    tdnn = acoustics.tdnn
    mfcc = {field.name: getattr(front_end.mfcc, field.name) for field in fields(front_end.mfcc)}
    return {
        "language": model.language or guess_language(model.lexicon()),
        "phones": len(acoustic.phones.index),
        "states": acoustic.mixtures.states,
        "gaussians": len(acoustic.mixtures.weight),
        "contexts": "cross-word" if acoustic.tying.cross_word else "within-word",
        "speaker_adaptive": acoustics.unadapted is not None,
        "fmllr_bases": acoustics.fmllr_basis and len(acoustics.fmllr_basis.matrices),
        "sgmm": sgmm and {"ubm_gaussians": len(sgmm.basis), "substates": len(sgmm.weight)},
        "neural_network": tdnn and {"blocks": len(tdnn.down), "weights": tdnn.size},
        "groups": list(acoustics.groups),
        "narrowband": model.narrowband is not None,
        "words": len(model.lm.words) - len(MARKERS),
        "pronunciations": len(model.vocabulary.cost),
        "ngrams" if is_ngram(model.lm) else "grammar_arcs": len(model.lm.automaton.word),
        "front_end": {name: value for name, value in mfcc.items() if np.ndim(value) == 0}
        | {"spliced_frames": 2 * front_end.context + 1, "dimensions": front_end.matrix.shape[1]},
        **weights._asdict(),
        "decision": rule,
        "normalisation": normalisation,
        "calibrated": model.calibration is not None,
        "training_data": dict(model.training_data),
        "recipe": dict(model.recipe),
    }


def describe_tree(model: AcousticModel, phone: str) -> list[str]:
    """The questions that lead to each of a phone's tied states, as indented lines."""
    tying, names = model.tying, model.phones.labels
    if phone not in model.phones.index:
        raise InputError(f"the model has no phone {phone}; it has: {' '.join(model.phones.index)}")

    def branch(node: int, label: str, indent: str) -> Iterator[str]:
        subject, child = tying.subject[node], tying.child[node]
        if subject == LEAF:
            size = f"{np.diff(model.mixtures.first)[child]} Gaussians"
            yield f"{indent}{label}tied state {child} ({size}, {model.occupancy[child]:.0f} frames)"
            return
        values = _POSITIONS if subject == POSITION else names
        asked = dict.fromkeys(v for v, yes in zip(values, tying.members[node], strict=False) if yes)
        yield f"{indent}{label}{_SUBJECTS[subject]} in {{{' '.join(asked)}}}?"
        yield from branch(child + 1, "yes: ", indent + "  ")
        yield from branch(child, "no: ", indent + "  ")

    roots = enumerate(tying.root[model.phones.index[phone]], 1)
    return [line for n, root in roots if root >= 0 for line in branch(root, f"{phone} {n}: ", "")]
