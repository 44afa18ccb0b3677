"""Error against vocabulary size: measured on subsets, fitted, and carried to larger sizes."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Floats, Ints, StrPath
from asr.diagnose.distances import Distances
from asr.diagnose.mixture import CurveFit, ErrorCurve, ErrorMeasure, fit_continuous, fit_mixture
from asr.evaluate.plots import plotting

log = logging.getLogger(__name__)


class SubsetErrors(NamedTuple):
    """Averages by subset size. Errors are percentages."""

    sizes: Ints
    rivals: Floats  # the mean rank number or confusion number
    efficiency: Floats
    standard: Floats  # the word is not among the `top` nearest


@dataclass(frozen=True)
class SizeModel:
    measured: SubsetErrors
    fits: Sequence[CurveFit]  # one to three components, then the continuous fit, as the data allow
    measure: ErrorMeasure
    top: int
    fitted_up_to: int

    def predict(self, sizes: Sequence[int] | Ints | Floats) -> list[Floats]:
        """Each fit's error percentages at these vocabulary sizes."""
        return [fit.mixture.error(sizes, self.measure, self.top) for fit in self.fits]


def subset_errors(rivals: Ints, vocabulary: int, sizes: Ints, top: int = 1) -> SubsetErrors:
    """The paper's (28)-(33), from each token's number of rivals in the whole vocabulary.

    The rivals that fall in a random subset are hypergeometric, so the average over all subsets is
    exact where the paper draws a few.
    """
    from scipy.stats import hypergeom

    counts, tokens = np.unique(rivals, return_counts=True)
    size, share = sizes[:, None], tokens / tokens.sum()
    wrong = hypergeom.sf(top - 1, vocabulary - 1, counts, size - 1)
    # The mean of 1 / (1 + k), in closed form: the chance of meeting the word or a rival at all.
    met = 1 - hypergeom.pmf(0, vocabulary, counts + 1, size)
    efficiency = (1 - met * vocabulary / (size * (counts + 1))) * (counts > 0)
    mean = rivals.mean() * (sizes - 1) / (vocabulary - 1)
    return SubsetErrors(sizes, mean, 100 * efficiency @ share, 100 * wrong @ share)


def model_sizes(
    distances: Distances,
    measure: ErrorMeasure = "standard",
    top: int = 1,
    threshold: float | None = None,
    fit_up_to: int | None = None,
) -> SizeModel:
    """Model recognition error or, given a distance `threshold`, confusion error."""
    vocabulary = len(distances.words)
    if vocabulary < 2:
        raise InputError("a vocabulary needs at least two words")
    if top > 1 and measure == "efficiency":
        raise InputError("--top applies to standard error only")
    if threshold is not None:
        rivals = distances.confusion_numbers(threshold)
    else:
        rivals = distances.rank_numbers()
        if not distances.own.any():
            log.warning("each word is at distance 0 from itself, so it always wins; try --within")
        elif rivals.mean() > vocabulary / 2:
            log.warning(
                "this is worse than chance; if higher values are better, use --similarities"
            )
    limit = min(fit_up_to or vocabulary, vocabulary)
    sizes = np.unique([*_sizes_below(vocabulary), limit, vocabulary])
    measured = subset_errors(rivals, vocabulary, sizes, top)
    used = (sizes <= limit) & (sizes > top)
    if not used.any():
        raise InputError(f"nothing to fit: no subset has more than {top} words")
    curve = ErrorCurve(sizes[used], getattr(measured, measure)[used], measure, top)
    fits = [fit_mixture(curve, count) for count in (1, 2, 3) if 2 * count - 1 <= used.sum()]
    if used.sum() > 1:
        fits.append(fit_continuous(curve))
    return SizeModel(measured, fits, measure, top, limit)


def plot_size_model(path: StrPath, model: SizeModel, up_to: int = 0) -> None:
    with plotting(path, 7, 4.5) as figure:
        draw_size_model(figure.subplots(), model, up_to)


def draw_size_model(axes: Any, model: SizeModel, up_to: int = 0) -> None:
    sizes, errors = model.measured.sizes, getattr(model.measured, model.measure)
    grid = np.geomspace(sizes[0], max(sizes[-1], up_to), 200)
    for fit, curve in zip(model.fits, model.predict(grid), strict=True):
        r = "" if fit.r is None else f", r = {fit.r:.4f}"
        axes.plot(grid, curve, label=fit.name + r)
    used = sizes <= model.fitted_up_to
    axes.plot(sizes[used], errors[used], "ko", label="measured")
    if not used.all():
        axes.plot(sizes[~used], errors[~used], "ko", fillstyle="none", label="measured, not fitted")
    kind = f"Top-{model.top}" if model.top > 1 else model.measure.capitalize()
    axes.set(xscale="log", xlabel="Words in the vocabulary", ylabel=f"{kind} error (%)", ylim=0)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.grid()
    axes.legend()


def _sizes_below(vocabulary: int) -> list[int]:
    """The paper's sizes; a small vocabulary gets smaller ones, to give a fit enough points."""
    small = [2, 3, 5, 7] if vocabulary < 200 else []
    doubling = [100 << power for power in range(vocabulary.bit_length())]
    return [size for size in [*small, 10, 20, 50, *doubling] if size < vocabulary]
