"""Subtitles from alignments: a file's own cues with new times, or new cues for a plain text."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from asr.align.alignment import AlignedWord, Alignment
from asr.base.subtitles import CLOCK, HIDDEN, hide_markup
from asr.base.types import Seconds
from asr.corpus.script import Script
from asr.corpus.textgrid import Interval
from asr.writers.sentences import is_speech, sentences
from asr.writers.subtitles import Cue, SubtitleOutput, format_clock, format_subtitles, split_cues

Span = tuple[Seconds, Seconds]

_SHORTEST: Seconds = 0.8  # a cue stays this long, if the next one leaves it room
_LEAST_ROOM: Seconds = 0.2
_INNER_CLOCK = re.compile(rf"<({CLOCK})>")  # WebVTT's, before a word


def alignment_subtitles(
    alignments: Sequence[Alignment], kind: SubtitleOutput, duration: Seconds
) -> str:
    """Of one recording. If its text was subtitles, their cues and markup are kept."""
    script = alignments[0].script
    if len(alignments) > 1 or script is None or script.format is None:
        cues = sorted(_new_cues(alignments), key=lambda cue: cue[:2])
        limits = [*(cue.start for cue in cues[1:]), duration]
        held = (c._replace(end=_held(c[:2], limit)) for c, limit in zip(cues, limits, strict=False))
        return format_subtitles(held, kind)
    words: list[list[AlignedWord]] = [[] for _ in script.cues]
    for word in filter(is_speech, alignments[0].items):
        if word.written and (cue := script.turns[word.written.turn].cue) is not None:
            words[cue].append(word)
    spans = _cue_spans(script, words, duration)
    if script.format == kind:
        return _with_times(script, words, spans, kind)
    return format_subtitles(sorted(_converted(script, spans), key=lambda cue: cue[:2]), kind)


def _new_cues(alignments: Sequence[Alignment]) -> Iterator[Cue]:
    found = [sentence for each in alignments for sentence in sentences(each)]
    has_several = len({sentence.speaker for sentence in found}) > 1
    for sentence in found:
        speaker = sentence.speaker if has_several else None
        yield from split_cues(_shown_words(sentence.words), speaker)


def _shown_words(words: Sequence[AlignedWord]) -> list[Interval]:
    """A word without a time is shown with its neighbour, unless most of the sentence has none."""
    if 2 * sum(word.status == "unspoken" for word in words) > len(words):
        words = [word for word in words if word.status != "unspoken"]
    shown: list[Interval] = []
    waiting: list[str] = []
    for word in words:
        waiting.append(word.text)
        if word.status != "unspoken":
            shown.append(Interval(word.start, word.end, " ".join(waiting)))
            waiting = []
    return [*shown[:-1], shown[-1]._replace(text=" ".join([shown[-1].text, *waiting]))]


def _cue_spans(
    script: Script, words: Sequence[Sequence[AlignedWord]], duration: Seconds
) -> list[Span]:
    """A cue spans its words. One without any, such as `[music]`, moves as its neighbours do."""
    cues = script.cues
    order = sorted(range(len(cues)), key=lambda number: cues[number].start)
    timed = [place for place, number in enumerate(order) if words[number]]
    spans = {n: (words[n][0].start, words[n][-1].end) for n in order if words[n]}
    old = [cues[number].start for number in spans] or [0.0]
    shifts = [spans[number][0] - cues[number].start for number in spans] or [0.0]
    moved = np.interp([cue.start for cue in cues], old, shifts).tolist()
    for place, number in enumerate(order):
        if not words[number]:
            at, cue = bisect_left(timed, place), cues[number]
            before = spans[order[timed[at - 1]]] if at else (0.0, 0.0)
            until = spans[order[timed[at]]][0] if at < len(timed) else duration
            since = before[1] if until - before[1] >= _LEAST_ROOM else before[0]
            length = max(min(cue.end - cue.start, until - since), 0.01)
            start = max(min(cue.start + moved[number], until - length), since)
            spans[number] = start, start + length
    for number, following in zip(order, [*order[1:], None], strict=False):
        if words[number]:
            limit = duration if following is None else spans[following][0]
            spans[number] = spans[number][0], _held(spans[number], limit)
    return [spans[number] for number in range(len(cues))]


def _held(span: Span, limit: Seconds) -> Seconds:
    """When a cue ends, if the next begins at `limit`."""
    return max(span[1], min(span[0] + _SHORTEST, limit))


def _with_times(
    script: Script,
    words: Sequence[Sequence[AlignedWord]],
    spans: Sequence[Span],
    kind: SubtitleOutput,
) -> str:
    """The file as it was, but for its times."""
    pieces, reached = [], 0
    for cue, own, span in zip(script.cues, words, spans, strict=True):
        changes = list(zip(cue.clocks, span, strict=True))
        for clock in _INNER_CLOCK.finditer(script.source, cue.text.start, cue.text.stop):
            later = (w.start for w in own if w.written and w.written.end > clock.start())
            changes.append((slice(*clock.span(1)), next(later, span[1])))
        for place, seconds in changes:
            pieces += [script.source[reached : place.start], format_clock(seconds, kind)]
            reached = place.stop
    return "".join([*pieces, script.source[reached:]])


def _converted(script: Script, spans: Sequence[Span]) -> Iterator[Cue]:
    """With the markup that SubRip and WebVTT share: italic, bold and underline."""
    speakers = {turn.cue: turn.speaker for turn in reversed(script.turns) if turn.speaker}
    for number, (cue, span) in enumerate(zip(script.cues, spans, strict=True)):
        text = re.sub(r"\{\\([ibu])([01])\}", _as_tag, script.source[cue.text])
        parts = re.split(r"(</?[ibu]>)", text)
        parts[::2] = [hide_markup(part, script.format).replace(HIDDEN, "") for part in parts[::2]]
        yield Cue(*span, "".join(parts), speakers.get(number), has_markup=True)


def _as_tag(override: re.Match[str]) -> str:
    return f"<{'/' * (override[2] == '0')}{override[1]}>"
