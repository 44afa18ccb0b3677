"""Plots of how good confidences are, and what every plot shares."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import NormalDist
from typing import IO, Any

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.types import Bools, Floats, Ints, StrPath
from asr.evaluate.confidence import (
    calibration_error,
    det_curve,
    equal_error_rate,
    prediction_errors,
    reliability,
)

Measures = Mapping[str, tuple[Floats, Bools]]  # by name: confidences, and which words are correct

_DET_TICKS = (0.5, 1, 2, 5, 10, 20, 40, 60, 80, 90)
_POINTS = 300  # of a curve
_STYLE = {
    "text.parse_math": False,  # a word such as `$x$` stays text
    "svg.hashsalt": "asr",  # equal plots give equal files
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
}


@contextmanager
def plotting(path: StrPath, width: float, height: float) -> Iterator[Any]:
    """A matplotlib figure, sized in inches, that is saved when the block ends."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError("the name of a plot ends in .png, .svg or .pdf", path)
    with writing(path) as file, plotting_into(file, kind, width, height) as figure:
        yield figure


@contextmanager
def plotting_into(
    file: IO[bytes], kind: str, width: float, height: float, style: Mapping[str, Any] | None = None
) -> Iterator[Any]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    settings: Any = {**_STYLE, **(style or {})}
    with rc_context(settings):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(file, format=kind, dpi=130)


def plot_confidences(path: StrPath, measures: Measures) -> None:
    with plotting(path, 15, 5) as figure:
        left, middle, right = figure.subplots(1, 3)
        draw_det(left, measures)
        draw_reliability(middle, measures)
        draw_prediction_errors(right, measures)


def draw_det(axes: Any, measures: Measures) -> None:
    labels = []
    for name, measure in measures.items():
        _, acceptance, rejection = det_curve(*measure)
        shown = _thinned(len(acceptance))
        axes.plot(_deviates(acceptance[shown]), _deviates(rejection[shown]))
        labels.append(f"{_short(name)}: equal error {equal_error_rate(*measure):.1f}%")
    axes.legend(list(axes.lines), labels, loc="lower left")
    ticks, names = _deviates(np.array(_DET_TICKS)), [f"{tick:g}" for tick in _DET_TICKS]
    axes.set_xticks(ticks, names)
    axes.set_yticks(ticks, names)
    axes.set(xlabel="Wrong words accepted (%)", ylabel="Right words rejected (%)", title="DET")
    _square(axes, ticks[0], ticks[-1])


def draw_reliability(axes: Any, measures: Measures) -> None:
    labels = []
    for name, measure in measures.items():
        words, stated, accuracy = reliability(*measure)
        (line,) = axes.plot(stated, accuracy)
        axes.scatter(stated, accuracy, 10 + 300 * words / words.sum(), color=line.get_color())
        labels.append(f"{_short(name)}: off by {calibration_error(*measure):.1f} points")
    axes.legend(list(axes.lines), labels, loc="lower right")
    axes.set(xlabel="Confidence", ylabel="Share of words that are right", title="Reliability")
    _square(axes, -0.02, 1.02)


def draw_prediction_errors(axes: Any, measures: Measures) -> None:
    for measure in measures.values():
        tagged, wrong = prediction_errors(*measure)
        shown = _thinned(len(tagged))
        axes.plot(tagged[shown], wrong[shown], ".-" if len(shown) < _POINTS else "-", ms=3)
    axes.legend(list(axes.lines), list(map(_short, measures)), loc="upper left")
    axes.set(xlabel="Words tagged, surest first (%)", ylabel="Wrong tags (%)", title="Tagging")
    axes.set(xlim=(0, 101), ylim=0, box_aspect=1)
    axes.grid()


def _thinned(points: int) -> Ints:
    return np.linspace(0, points - 1, min(points, _POINTS)).round().astype(int)


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"…{name[-23:]}"


def _square(axes: Any, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], ":", color="grey")
    axes.set(xlim=(low, high), ylim=(low, high), aspect="equal")
    axes.grid()


def _deviates(percentages: Floats) -> Floats:
    """Percentages as normal deviates, on which a DET curve is nearly straight."""
    return np.vectorize(NormalDist().inv_cdf)((percentages / 100).clip(1e-6, 1 - 1e-6))
