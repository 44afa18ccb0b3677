"""Combining named features into the probability that a word is right."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.base.checks import checked, refusing_damage, require
from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Bools, Floats, StrPath
from asr.evaluate.confidence import best_threshold

Method = Literal["logistic", "lda", "network"]
Features = Mapping[str, Floats]

FORMAT = Format("confidence calibration", 2)
LEAST_EXAMPLES = 10  # of right words, and of wrong ones
_WORDS_FOR_NETWORK = 3000
_NETWORKS, _UNITS = 3, 8
_LIMIT = 5.0  # standard deviations: nothing was learnt about features further out
_SUREST = 7.0  # as a logit


class Gaps(NamedTuple):
    """What `confidence.errors` needs beside the words' confidence."""

    weights: Floats  # [features + 1]: a logistic regression for a deletion before a word
    words_each: float  # the deleted words for each such gap, those after a last word included
    inserted_share: float  # of the wrong words


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A network with one hidden tanh layer and a direct linear path; either may be zero."""

    names: Sequence[str]
    mean: Floats  # [features]
    deviation: Floats  # [features]
    hidden: Floats  # [features + 1, units], biases last
    output: Floats  # [features + units + 1]: the direct path, the units, the bias
    threshold: float = 0.5  # words below it are tagged false
    gaps: Gaps | None = None

    def apply(self, features: Features) -> Floats:
        """Columns that the calibration does not name are ignored."""
        if missing := [name for name in self.names if name not in features]:
            raise InputError(f"the calibration needs the features {', '.join(missing)}")
        inputs = self._standardize(features)
        units = np.tanh(inputs @ self.hidden[:-1] + self.hidden[-1])
        logits = np.hstack([inputs, units]) @ self.output[:-1] + self.output[-1]
        return 1 / (1 + np.exp(-logits.clip(-_SUREST, _SUREST)))

    def missing_before(self, features: Features) -> Floats:
        """The probability that a word is missing before each one. It needs `gaps`."""
        assert self.gaps
        return replace(self, hidden=self.hidden[:, :0], output=self.gaps.weights).apply(features)

    def shifted(self, logit: float) -> "Calibration":
        """The calibration that adds this to every word's logit."""
        return replace(self, output=np.append(self.output[:-1], self.output[-1] + logit))

    def __repr__(self) -> str:
        return f"<Calibration of {len(self.names)} features>"

    def save(self, path: StrPath) -> None:
        arrays = {name: getattr(self, name) for name in ("mean", "deviation", "hidden", "output")}
        if self.gaps:
            arrays["gaps"] = np.append(self.gaps.weights, self.gaps[1:])
        save_arrays(path, FORMAT, arrays, names=list(self.names), threshold=self.threshold)

    @classmethod
    def load(cls, path: StrPath) -> "Calibration":
        arrays, facts, _ = load_arrays(path, FORMAT)
        with refusing_damage(path):
            names = [str(name) for name in facts["names"]]
            size, hidden = len(names), checked(arrays["hidden"], float, len(names) + 1, None)
            mean, deviation = (checked(arrays[name], float, size) for name in ("mean", "deviation"))
            output = checked(arrays["output"], float, size + hidden.shape[1] + 1)
            require(size and (deviation > 0).all())
            gaps = None
            if "gaps" in arrays:
                values = checked(arrays["gaps"], float, size + 3)
                gaps = Gaps(values[:-2], *values[-2:].tolist())
                require(gaps.words_each >= 0 <= gaps.inserted_share < 1)
            return cls(names, mean, deviation, hidden, output, float(facts["threshold"]), gaps)

    def _standardize(self, features: Features) -> Floats:
        scores = (_matrix(features, self.names) - self.mean) / self.deviation
        return np.where(np.isnan(scores), 0.0, scores.clip(-_LIMIT, _LIMIT))


# For a model without dev data: 0.6 × the logit of (5.7) - 0.6, as fitted on read English.
UNTUNED = Calibration(
    ["maximum"], np.zeros(1), np.full(1, 2.0), np.zeros((2, 0)), np.array([1.2, -0.6])
)


def stack_features(utterances: Sequence[Features]) -> dict[str, Floats]:
    """Join the columns of several utterances."""
    return {name: np.concatenate([each[name] for each in utterances]) for name in utterances[0]}


def fit_calibration(
    features: Features, correct: ArrayLike, method: Method | None = None
) -> Calibration:
    """Fit on held-out words. By default a network, or logistic regression if words are few."""
    correct = np.asarray(correct, bool)
    if min(right := int(correct.sum()), wrong := int((~correct).sum())) < LEAST_EXAMPLES:
        raise InputError(
            f"calibration needs {LEAST_EXAMPLES} right and {LEAST_EXAMPLES} wrong words;"
            f" there are {right} and {wrong}"
        )
    method = method or ("network" if len(correct) >= _WORDS_FOR_NETWORK else "logistic")
    values = np.ma.masked_invalid(_matrix(features, list(features)))
    mean, deviation = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    deviation[deviation < 1e-9] = 1.0
    blank = Calibration(list(features), mean, deviation, np.zeros(0), np.zeros(0))
    inputs = blank._standardize(features)
    if method == "network":
        hidden, output = _fit_networks(inputs, correct)
    else:
        hidden, output = np.zeros((len(mean) + 1, 0)), _fit_linear(inputs, correct, method)
    fitted = replace(blank, hidden=hidden, output=output)
    if method == "lda":  # its probabilities assume Gaussian features, so 0.5 means little
        return replace(fitted, threshold=best_threshold(fitted.apply(features), correct))
    return fitted


def _matrix(features: Features, names: Sequence[str]) -> Floats:
    return np.array([features[name] for name in names], float).T


def _fit_linear(inputs: Floats, correct: Bools, method: Method) -> Floats:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression

    if method == "lda":
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-3)
    else:
        model = LogisticRegression(C=0.1, max_iter=500)
    model.fit(inputs, correct)
    return np.append(model.coef_[0], model.intercept_)


def _fit_networks(inputs: Floats, correct: Bools) -> tuple[Floats, Floats]:
    """Average the logits of a few small networks and a linear model, as one wider network."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    options = {"activation": "tanh", "solver": "lbfgs", "alpha": 10.0, "max_iter": 60}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is meant
        networks = [
            MLPClassifier((_UNITS,), random_state=seed, **options).fit(inputs, correct)
            for seed in range(_NETWORKS)
        ]
    linear = _fit_linear(inputs, correct, "logistic")
    hidden = np.hstack([np.vstack([net.coefs_[0], net.intercepts_[0]]) for net in networks])
    bias = linear[-1] + sum(net.intercepts_[1] for net in networks)
    output = np.concatenate([linear[:-1], *(net.coefs_[1][:, 0] for net in networks), bias])
    return hidden, output / (_NETWORKS + 1)
