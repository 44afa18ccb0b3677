"""Writing Praat TextGrids. Praat loads overlaps and empty intervals wrongly, so none is written."""

from collections.abc import Iterable, Iterator

from asr.base.types import Seconds
from asr.corpus.textgrid import Interval, Tier


def format_textgrid(tiers: Iterable[Tier], duration: Seconds) -> str:
    tiers, duration = list(tiers), round(duration, 6)
    extent = ["xmin = 0", f"xmax = {_number(duration)}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, tier in enumerate(tiers, 1):
        intervals = list(_without_gaps(tier.intervals, duration))
        fields = ['class = "IntervalTier"', f"name = {_quoted(tier.name)}", *extent]
        fields.append(f"intervals: size = {len(intervals)}")
        for place, (start, end, text) in enumerate(intervals, 1):
            fields += [f"intervals [{place}]:", f"    xmin = {_number(start)}"]
            fields += [f"    xmax = {_number(end)}", f"    text = {_quoted(text)}"]
        lines += [f"    item [{number}]:", *(f"        {field}" for field in fields)]
    return "\n".join(lines) + "\n"


def _without_gaps(intervals: list[Interval], duration: Seconds) -> Iterator[Interval]:
    reached = 0.0
    for start, end, text in sorted(intervals):
        start, end = max(round(start, 6), reached), min(round(end, 6), duration)
        if start < end:
            if reached < start:
                yield Interval(reached, start, "")
            yield Interval(start, reached := end, text)
    if reached < duration:
        yield Interval(reached, duration, "")


def _number(seconds: Seconds) -> str:
    return f"{seconds:.6f}".rstrip("0").rstrip(".")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
