"""Writing Praat TextGrids. Praat loads overlaps and empty intervals wrongly, so none is written."""

from collections.abc import Iterable, Iterator

from asr.base.types import Seconds
from asr.corpus.textgrid import Interval, Tier


def format_textgrid(tiers: Iterable[Tier], duration: Seconds) -> str:
    """A TextGrid in Praat's long text form. An interval that overlaps the one before is cut."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    extent = {"xmin": 0, "xmax": (duration := round(float(duration), 6))}
    content = [
        {"class": "IntervalTier", "name": name, "entries": [*_apart(intervals, duration)], **extent}
        for name, intervals in tiers
    ]
    return getTextgridAsStr({"tiers": content, **extent}, "long_textgrid", includeBlankSpaces=True)


def _apart(intervals: list[Interval], duration: Seconds) -> Iterator[Interval]:
    reached = 0.0
    for start, end, text in sorted(intervals):
        start, end = max(_rounded(start), reached), min(_rounded(end), duration)
        if start < end:
            yield Interval(start, reached := end, text)


def _rounded(seconds: Seconds) -> float:
    """Python writes less than 0.0001 with an exponent, which some readers misread."""
    return round(float(seconds), 6) if seconds >= 1e-4 else 0.0
