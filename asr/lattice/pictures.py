"""Pictures of a graph: its likely words over the spectrogram, and their posteriors over time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.evaluate.plots import plotting
from asr.lattice.graph import NO_WORD
from asr.lattice.posteriors import Posteriors

if TYPE_CHECKING:
    from asr.corpus.audio import Audio

_TEXT = {"ha": "center", "fontsize": 8, "clip_on": True}
_DYNAMIC_RANGE = 65  # dB


def save_picture(
    path: StrPath,
    posteriors: Posteriors,
    audio: "Audio | None" = None,
    span: tuple[Seconds, Seconds] = (0.0, 20.0),
    least: float = 0.05,
) -> None:
    """Draw both pictures for a stretch of time, as PNG, SVG or PDF."""
    duration = posteriors.graph.frames * posteriors.graph.frame_step
    span = span[0], min(span[1], duration)
    if span[0] >= span[1]:
        raise InputError(f"there is nothing to draw: the graph lasts {duration:.2f} s")
    width = float(np.clip(2.5 * (span[1] - span[0]), 8, 100))
    with plotting(path, width, 6) as figure:
        above, below = figure.subplots(2, sharex=True)
        if audio is not None:
            _draw_spectrogram(above, audio, span)
        _draw_graph(above, posteriors, span, least)
        _draw_posteriors(below, posteriors, span, least)


def _draw_graph(
    axes: Any, posteriors: Posteriors, span: tuple[Seconds, Seconds], least: float
) -> None:
    """Draw each word hypothesis with a posterior of `least` or more as a bar, thick if likely."""
    graph = posteriors.graph
    word, start_frame, end_frame = graph.hypotheses
    start, end = start_frame * graph.frame_step, end_frame * graph.frame_step
    shown = (word != NO_WORD) & (posteriors.hypothesis >= least)
    shown = np.flatnonzero(shown & (end > span[0]) & (start < span[1]))
    rows: dict[int, int] = {}
    busy: list[tuple[float, int]] = []  # (until, row)
    for entry in sorted(
        shown.tolist(), key=lambda entry: (start[entry], -posteriors.hypothesis[entry])
    ):
        busy = [(until, row) for until, row in busy if until > start[entry]]
        rows[entry] = min(set(range(len(busy) + 1)) - {row for _, row in busy})
        busy.append((end[entry], rows[entry]))
    place = axes.get_xaxis_transform()
    for entry, row in rows.items():
        height = (row + 0.5) / (max(rows.values()) + 1.5)
        times, width = (start[entry], end[entry]), 0.5 + 3 * posteriors.hypothesis[entry]
        axes.plot(times, [height] * 2, "|-", color="crimson", linewidth=width, transform=place)
        label = graph.words[word[entry]]
        axes.text(np.mean(times), height + 0.03, label, transform=place, **_TEXT)
    axes.set(xlim=span)
    if not axes.images:
        axes.set(yticks=[])


def _draw_posteriors(
    axes: Any, posteriors: Posteriors, span: tuple[Seconds, Seconds], least: float
) -> None:
    """Draw a curve for each stretch where a word's frame posterior reaches `least`."""
    graph = posteriors.graph
    (word, start, end), level = posteriors.frame.pieces()
    breaks = np.flatnonzero((word[1:] != word[:-1]) | (start[1:] != end[:-1])) + 1
    for run in np.split(np.arange(len(word)), breaks):
        times = np.append(start[run], end[run[-1]]) * graph.frame_step
        top = level[run].argmax()
        visible = times[-1] > span[0] and times[0] < span[1] and level[run[top]] >= least
        if visible and word[run[0]] != NO_WORD:
            color = axes.stairs(level[run], times).get_edgecolor()
            label, middle = graph.words[word[run[0]]], times[top : top + 2].mean()
            axes.text(middle, level[run[top]] + 0.02, label, color=color, **_TEXT)
    axes.set(xlim=span, ylim=(0, 1.1), xlabel="seconds", ylabel="posterior")


def _draw_spectrogram(axes: Any, audio: "Audio", span: tuple[Seconds, Seconds]) -> None:
    import librosa

    samples = audio.samples[int(span[0] * audio.rate) : int(span[1] * audio.rate)]
    window = audio.rate // 50
    if len(samples) <= window:
        raise InputError("the audio ends before the stretch to be drawn")
    magnitudes = np.abs(librosa.stft(samples, n_fft=window, hop_length=window // 4))
    axes.imshow(
        librosa.amplitude_to_db(magnitudes, ref=np.max, top_db=_DYNAMIC_RANGE),
        extent=(span[0], span[0] + len(samples) / audio.rate, 0, audio.rate / 2),
        origin="lower",
        aspect="auto",
        cmap="Blues",
        alpha=0.7,
    )
    axes.set(ylabel="Hz")
