"""Scoring the word and phone times of TextGrids against reference TextGrids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import fold, strip_punctuation
from asr.base.types import Seconds, StrPath
from asr.corpus.textgrid import Interval, read_textgrid
from asr.corpus.utterance import Skipped
from asr.evaluate.alignment import align_words

PLACES = "all", "after a pause", "before a pause", "elsewhere"
TOLERANCES = 10, 20, 50  # ms

_TIER = re.compile(r"(?:(.*?)[\s_-]+)?(word|phone)(?:me)?s?", re.IGNORECASE)
_SILENCE = {"", "sil", "sp", "<sil>", "<eps>", "<p:>", "#", "h#"}
_SILENT_PHONES = {"pau", "epi"}
_SHORTEST_PAUSE: Seconds = 0.005


class BoundaryErrors(NamedTuple):
    """A summary of the starts and ends of intervals. Times are in milliseconds."""

    boundaries: int
    mean: float  # of the absolute errors
    median_signed: float  # positive if the hypothesis is late
    within: dict[int, float]  # the percentage within each of TOLERANCES


class TierScore(NamedTuple):
    intervals: int  # of the reference, pauses aside
    paired: int  # with an interval of the same label; only these are scored
    errors: dict[str, BoundaryErrors]  # for those of PLACES that occur


class BoundaryScore(NamedTuple):
    tiers: dict[str, TierScore]  # "words" and "phones", if the reference has them
    skipped: list[Skipped]  # reference files


def score_boundaries(
    reference: StrPath, hypothesis: StrPath, tiers: Mapping[str, str] | None = None
) -> BoundaryScore:
    """Compare two TextGrids, or those of the same names in two folders.

    `tiers` gives the reference's own names for "words" and "phones", if they are others.
    """
    names = {name: kind for kind, name in (tiers or {}).items()}
    counts: dict[str, int] = defaultdict(int)
    errors: dict[str, list[tuple[str, Seconds]]] = defaultdict(list)
    skipped = []
    for ours, theirs in _file_pairs(Path(reference), Path(hypothesis)):
        try:
            if theirs is None:
                raise InputError(f"{hypothesis} has no single TextGrid of this name")
            for kind, true, found in list(_tier_pairs(ours, theirs, names)):
                counts[kind] += len(true)
                errors[kind] += _errors(true, found)
        except InputError as error:
            skipped.append(Skipped(str(ours), str(error)))
    if not any(errors.values()):
        cause = skipped[0].reason if skipped else "no interval has the same label in both"
        raise InputError(f"nothing could be scored: {cause}")
    scores = {kind: _summary(counts[kind], errors[kind]) for kind in sorted(counts, reverse=True)}
    return BoundaryScore(scores, skipped)


def _file_pairs(reference: Path, hypothesis: Path) -> list[tuple[Path, Path | None]]:
    """By the path below the folder, or else by a file name that occurs once in each."""
    references, hypotheses = _textgrids(reference), _textgrids(hypothesis)
    if reference.is_file() and hypothesis.is_file():
        return [(reference, hypothesis)]
    ours, theirs = (Counter(fold(p.stem) for p in t.values()) for t in (references, hypotheses))
    stems = ((fold(path.stem), path) for path in hypotheses.values())
    unique = {stem: path for stem, path in stems if ours[stem] == theirs[stem] == 1}
    return [
        (path, hypotheses.get(name) or unique.get(fold(path.stem)))
        for name, path in references.items()
    ]


def _textgrids(root: Path) -> dict[str, Path]:
    if root.is_file():
        return {fold(root.stem): root}
    paths = (p for p in sorted(root.rglob("[!.]*")) if p.suffix.lower() == ".textgrid")
    found = {fold(path.relative_to(root).with_suffix("").as_posix()): path for path in paths}
    if not found:
        raise InputError("holds no TextGrid" if root.exists() else "does not exist", root)
    return found


def _tier_pairs(
    reference: Path, hypothesis: Path, names: Mapping[str, str]
) -> Iterator[tuple[str, list[Interval], list[Interval]]]:
    """Speakers are compared apart if both files name the same ones, and else in time order."""
    ours, theirs = _read_tiers(reference, names), _read_tiers(hypothesis, names)
    if not ours:
        raise InputError("has no tier of words or phones; give the names of its tiers", reference)
    for kind, true in ours.items():
        found = theirs.get(kind, {})
        if true.keys() == found.keys():
            yield from ((kind, true[speaker], found[speaker]) for speaker in true)
        else:
            merged = (sorted(each for tier in t.values() for each in tier) for t in (true, found))
            yield kind, next(merged), next(merged)


def _read_tiers(path: Path, names: Mapping[str, str]) -> dict[str, dict[str, list[Interval]]]:
    """Intervals of speech with comparable labels, by kind and speaker."""
    tiers: dict[str, dict[str, list[Interval]]] = defaultdict(dict)
    listed = read_textgrid(path)
    named = {names[name] for name, _ in listed if name in names}
    for name, intervals in listed:
        match = _TIER.fullmatch(name.strip())
        if name in names:
            kind, speaker = names[name], ""
        elif match and f"{match[2].lower()}s" not in named:
            kind, speaker = f"{match[2].lower()}s", match[1] or ""
        else:
            continue
        labelled = (each._replace(text=_label(each.text, kind)) for each in intervals)
        tiers[kind][speaker] = [each for each in labelled if each.text]
    return tiers


def _label(text: str, kind: str) -> str:
    """Without case, a word's punctuation or a phone's stress; empty for a pause."""
    label = fold(text.strip())
    if label in _SILENCE or (kind == "phones" and label in _SILENT_PHONES):
        return ""
    return strip_punctuation(label) if kind == "words" else label.rstrip("0123456789") or label


def _errors(true: Sequence[Interval], found: Sequence[Interval]) -> Iterator[tuple[str, Seconds]]:
    for i, j in align_words([each.text for each in true], [each.text for each in found]).pairs:
        if i is not None and j is not None and true[i].text == found[j].text:
            follows = i > 0 and true[i].start - true[i - 1].end < _SHORTEST_PAUSE
            precedes = i + 1 < len(true) and true[i + 1].start - true[i].end < _SHORTEST_PAUSE
            yield "elsewhere" if follows else "after a pause", found[j].start - true[i].start
            yield "elsewhere" if precedes else "before a pause", found[j].end - true[i].end


def _summary(intervals: int, errors: Sequence[tuple[str, Seconds]]) -> TierScore:
    by_place = {}
    for place in PLACES:
        signed = np.round([1000 * error for at, error in errors if place in (at, "all")], 3)
        if len(signed):
            size = np.abs(signed)
            within = {ms: float(100 * np.mean(size <= ms)) for ms in TOLERANCES}
            median = float(np.median(signed))
            by_place[place] = BoundaryErrors(len(size), float(size.mean()), median, within)
    return TierScore(intervals, len(errors) // 2, by_place)
