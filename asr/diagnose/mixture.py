"""Rosenberg's (1984) model: each other word beats a token by chance, at one of a few rates."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.base.types import Floats

ErrorMeasure = Literal["standard", "efficiency"]

_STARTS = (0.3, 3e-2, 3e-3, 3e-4, 1e-5)
_BOUNDS = (-25, 25)


class BinomialMixture(NamedTuple):
    weights: Floats  # the paper's h
    probabilities: Floats  # the paper's p, largest first

    def error(self, sizes: ArrayLike, measure: ErrorMeasure = "standard", top: int = 1) -> Floats:
        """The expected error in percent at each vocabulary size: (26), (27), or (19) for top-c."""
        from scipy.special import betainc

        size, p = np.asarray(sizes, float)[..., None], self.probabilities
        if measure == "efficiency":
            return 100 * (1 + np.expm1(size * np.log1p(-p)) / (p * size)) @ self.weights
        tail = betainc(top, np.maximum(size - top, 1), p)  # of a binomial of size - 1 trials
        return 100 * (tail * (size > top)) @ self.weights


class CurveFit(NamedTuple):
    name: str
    parameters: dict[str, list[float]]
    mixture: BinomialMixture
    r: float | None  # the correlation of model and measurement; None if either is constant


class ErrorCurve(NamedTuple):
    """Error percentages by vocabulary size."""

    sizes: ArrayLike
    errors: ArrayLike
    measure: ErrorMeasure = "standard"
    top: int = 1


def fit_mixture(curve: ErrorCurve, components: int) -> CurveFit:
    """Fit a mixture of so many components to the errors by least squares (section 3.3)."""
    from scipy.special import expit, logit, softmax

    def mixture(parameters: Floats) -> BinomialMixture:
        weights, p = softmax(np.r_[parameters[components:], 0]), expit(parameters[:components])
        order = np.argsort(-p)
        return BinomialMixture(weights[order], p[order])

    starts = [np.r_[logit(p), [-2] * (components - 1)] for p in combinations(_STARTS, components)]
    _, best, r = _least_squares(curve, mixture, starts)
    name = f"{components} component{'s' * (components > 1)}"
    return CurveFit(name, {"h": best.weights.tolist(), "p": best.probabilities.tolist()}, best, r)


def fit_continuous(curve: ErrorCurve) -> CurveFit:
    """Let the normal deviate of p be normally distributed, as it is when distances are.

    A few components put all easy tokens at one rate, and so overshoot beyond the fitted sizes.
    """
    from scipy.special import ndtr, softmax

    grid = np.linspace(5, -5, 401)

    def mixture(parameters: Floats) -> BinomialMixture:
        p = ndtr(parameters[0] + abs(parameters[1]) * grid)
        return BinomialMixture(softmax(-(grid**2) / 2), p.clip(1e-300, 1 - 1e-12))

    (mean, spread), best, r = _least_squares(curve, mixture, [(-2, 0.5), (-4, 1.5), (-8, 3)])
    return CurveFit("continuous", {"mean": [float(mean)], "spread": [abs(float(spread))]}, best, r)


def _least_squares(
    curve: ErrorCurve, mixture: Callable[[Floats], BinomialMixture], starts: Sequence[ArrayLike]
) -> tuple[Floats, BinomialMixture, float | None]:
    from scipy.optimize import least_squares

    errors = np.asarray(curve.errors, float)

    def residuals(parameters: Floats) -> Floats:
        return mixture(parameters).error(curve.sizes, curve.measure, curve.top) - errors

    attempts = [least_squares(residuals, start, bounds=_BOUNDS, max_nfev=150) for start in starts]
    best = min(attempts, key=lambda attempt: attempt.cost)
    fitted = errors + best.fun
    varies = min(np.ptp(errors), np.ptp(fitted)) > 1e-9
    return best.x, mixture(best.x), float(np.corrcoef(fitted, errors)[0, 1]) if varies else None
