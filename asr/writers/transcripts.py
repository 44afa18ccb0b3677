"""Transcripts as text, JSON, CTM, subtitles and TextGrids."""

import html
import json
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.corpus.textgrid import Interval, Tier
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.recognize.transcript import Segment, TimedWord, Transcript
from asr.writers.textgrid import format_textgrid

OutputFormat = Literal["txt", "json", "ctm", "srt", "vtt", "textgrid"]
SUFFIXES = {name: f".{name}" for name in get_args(OutputFormat)} | {"textgrid": ".TextGrid"}
ONE_RECORDING = "srt", "vtt", "textgrid"
_VTT_HEADER = "WEBVTT\n\n"

_LINE = 42  # characters; a cue has two lines
_LONGEST_CUE: Seconds = 7.0
_CUE_PAUSE: Seconds = 0.7


def format_transcripts(
    transcripts: Transcript | Sequence[Transcript],
    kind: OutputFormat = "txt",
    with_ids: bool = False,
) -> str:
    """Subtitles and TextGrids hold one recording. `with_ids` concerns only text."""
    transcripts = [transcripts] if isinstance(transcripts, Transcript) else transcripts
    if kind not in get_args(OutputFormat):
        raise InputError(f"the formats are: {', '.join(get_args(OutputFormat))}")
    if kind in ONE_RECORDING and len({each.utterance.recording for each in transcripts}) != 1:
        raise InputError(f"a file in the {kind} format holds one recording")
    match kind:
        case "txt":
            lines = text_lines(transcripts, with_ids)
            return "".join(
                " ".join([*name, *(w.text for w in words)]) + "\n" for name, words in lines
            )
        case "json":
            content = {"version": 1, "transcripts": [_transcript_json(t) for t in transcripts]}
            return json.dumps(content, ensure_ascii=False) + "\n"
        case "ctm":
            return format_ctm(
                row
                for each in transcripts
                for row in _ctm(each.utterance.file_and_channel, each.words)
            )
        case "textgrid":
            return _textgrid(transcripts)
    cues = sorted(cue for each in transcripts for cue in _subtitle_cues(each.words))
    return _VTT_HEADER * (kind == "vtt") + _format_cues(cues, kind)


class LiveFormat:
    """Formats a stream's segments one at a time. JSON is then an object on each line."""

    def __init__(self, kind: OutputFormat) -> None:
        self._kind, self._cues, self.header = kind, 0, _VTT_HEADER * (kind == "vtt")

    def __call__(self, segment: Segment) -> str:
        match self._kind:
            case "txt":
                return segment.text and segment.text + "\n"
            case "json":
                return json.dumps(_segment_json(segment), ensure_ascii=False) + "\n"
            case "ctm":
                return format_ctm(_ctm(("stdin", "A"), segment.words))
        cues, first = list(_subtitle_cues(segment.words)), self._cues + 1
        self._cues += len(cues)
        return _format_cues(cues, self._kind, first)


def _ctm(place: tuple[str, str], words: Sequence[TimedWord]) -> Iterator[CtmWord]:
    return (CtmWord(*place, start, end - start, text, score) for text, start, end, score in words)


def text_lines(
    transcripts: Sequence[Transcript], with_ids: bool
) -> list[tuple[list[str], Sequence[TimedWord]]]:
    """A line for each utterance after its id, or else for each segment."""
    if with_ids:
        return [([each.utterance.id], each.words) for each in transcripts]
    segments = [segment for each in transcripts for segment in each.segments if segment.words]
    return [([], segment.words) for segment in sorted(segments, key=lambda s: s.start)]


def _segment_json(segment: Segment) -> dict[str, Any]:
    content: dict[str, Any] = {"start": segment.start, "end": segment.end, "text": segment.text}
    content["speaker"] = segment.speaker
    if segment.match is not None:
        content |= {"match": round(segment.match, 4), "rejected": segment.rejected}
    content["words"] = [
        {"word": text, "start": start, "end": end, "confidence": round(confidence, 4)}
        for text, start, end, confidence in segment.words
    ]
    return content


def _transcript_json(transcript: Transcript) -> dict[str, Any]:
    utterance = transcript.utterance
    recording, channel = utterance.file_and_channel
    return {
        "id": utterance.id,
        "recording": recording,
        "channel": channel,
        "speaker": utterance.speaker,
        "duration": transcript.duration,
        "text": transcript.text,
        "segments": [_segment_json(segment) for segment in transcript.segments],
    }


def _textgrid(transcripts: Sequence[Transcript]) -> str:
    words: dict[str, list[Interval]] = defaultdict(list)
    for each in transcripts:
        words[each.utterance.speaker] += [Interval(w.start, w.end, w.text) for w in each.words]
    tiers = (Tier(f"{name} - words" if len(words) > 1 else "words", words[name]) for name in words)
    return format_textgrid(tiers, max(t.utterance.start + t.duration for t in transcripts))


def _subtitle_cues(words: Sequence[TimedWord]) -> Iterator[Interval]:
    """Runs of words that are too long for a cue are split at their longest pause."""
    runs = [words] if words else []
    while runs:
        run = runs.pop()
        gaps = [run[i].start - run[i - 1].end for i in range(1, len(run))]
        lines = textwrap.wrap(" ".join(word.text for word in run), _LINE, break_long_words=False)
        fits = len(lines) <= 2 and run[-1].end - run[0].start <= _LONGEST_CUE
        if not gaps or (fits and max(gaps) < _CUE_PAUSE):
            yield Interval(run[0].start, run[-1].end, "\n".join(lines))
            continue
        # Favouring the middle keeps cues even, and the work near n log n.
        places = range(1, len(run))
        cut = max(places, key=lambda i: (gaps[i - 1] + 0.05) * min(i, len(run) - i) ** 0.5)
        runs += [run[cut:], run[:cut]]


def _format_cues(cues: Iterable[Interval], kind: OutputFormat, first: int = 1) -> str:
    """SRT has no escapes, so a word joiner keeps its players from seeing tags and arrows."""
    blocks = []
    for number, (start, end, text) in enumerate(cues, first):
        times = f"{_clock(start)} --> {_clock(end)}"
        if kind == "vtt":
            blocks.append(f"{times}\n{html.escape(text, quote=False)}\n\n")
        else:
            for mark in ("<", "{", "--"):
                text = text.replace(mark, mark + "\u2060")
            blocks.append(f"{number}\n{times.replace('.', ',')}\n{text}\n\n")
    return "".join(blocks)


def _clock(seconds: Seconds) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
