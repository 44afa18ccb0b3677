"""Transcripts as text, JSON, CTM, subtitles, TextGrids and RTTM."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from asr.base.errors import InputError
from asr.corpus.textgrid import Interval, Tier
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.recognize.transcript import Segment, TimedWord, Transcript
from asr.speech.detection import PAUSE
from asr.writers.subtitles import format_subtitles, split_cues
from asr.writers.textgrid import format_textgrid

OutputFormat = Literal["txt", "json", "ctm", "srt", "vtt", "textgrid", "rttm"]
SUFFIXES: dict[OutputFormat, str] = {name: f".{name}" for name in get_args(OutputFormat)}
SUFFIXES["textgrid"] = ".TextGrid"
ONE_RECORDING = "srt", "vtt", "textgrid"


def format_transcripts(
    transcripts: Transcript | Iterable[Transcript],
    kind: OutputFormat = "txt",
    with_ids: bool = False,
) -> str:
    """Subtitles and TextGrids hold one recording. `with_ids` concerns only text."""
    transcripts = [transcripts] if isinstance(transcripts, Transcript) else list(transcripts)
    if not all(isinstance(each, Transcript) for each in transcripts):
        raise InputError("only Transcripts can be formatted; leave out what was Skipped")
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
        case "rttm":
            return "".join(
                _rttm(each.utterance.file_and_channel[0], each.utterance.channel, each.segments)
                for each in transcripts
            )
    speakers = _words_by_speaker(transcripts)
    labels = {name: name if len(speakers) > 1 else None for name in speakers}
    cues = (cue for name, words in speakers.items() for cue in split_cues(words, labels[name]))
    return format_subtitles(sorted(cues, key=lambda cue: cue.start), kind)


class LiveFormat:
    """Formats a stream's segments one at a time. JSON is then an object on each line."""

    def __init__(self, kind: OutputFormat) -> None:
        self._kind, self._cues = kind, 0
        self.header = format_subtitles([], kind) if kind == "vtt" else ""

    def __call__(self, segment: Segment) -> str:
        match self._kind:
            case "txt":
                return segment.text and segment.text + "\n"
            case "json":
                return json.dumps(_segment_json(segment), ensure_ascii=False) + "\n"
            case "ctm":
                return format_ctm(_ctm(("stdin", "A"), segment.words))
            case "rttm":
                return _rttm("stdin", None, [segment])
            case "textgrid":
                raise InputError("a TextGrid cannot be written a segment at a time")
        cues, first = list(split_cues(segment.words)), self._cues + 1
        self._cues += len(cues)
        return format_subtitles(cues, self._kind, first, header=False)


def _ctm(place: tuple[str, str], words: Sequence[TimedWord]) -> Iterator[CtmWord]:
    return (CtmWord(*place, start, end - start, text, score) for text, start, end, score in words)


def _rttm(recording: str, channel: int | None, segments: Sequence[Segment]) -> str:
    """A line for each turn, from its first word to its last. A pause ends a turn."""
    turns: list[Interval] = []
    for each in (each for each in segments if each.words or each.rejected):
        first, last = (each.words[0], each.words[-1]) if each.words else (each, each)
        speaker, start = "_".join(each.speaker.split()) or recording, first.start
        if turns and turns[-1].text == speaker and start - turns[-1].end < PAUSE:
            start = turns.pop().start
        turns.append(Interval(start, last.end, speaker))
    place = f"SPEAKER {recording} {(channel or 0) + 1}"
    return "".join(
        f"{place} {start:.3f} {end - start:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        for start, end, speaker in turns
    )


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
    for word, missing in zip(content["words"], segment.missing, strict=False):
        word["missing_before"] = round(missing, 4)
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
        "estimated_wer": transcript.estimated_wer,
        "segments": [_segment_json(segment) for segment in transcript.segments],
    }


def _textgrid(transcripts: Sequence[Transcript]) -> str:
    speakers = _words_by_speaker(transcripts)
    tiers = (
        Tier(
            f"{name} - words" if len(speakers) > 1 else "words",
            [Interval(word.start, word.end, word.text) for word in words],
        )
        for name, words in speakers.items()
    )
    return format_textgrid(tiers, max(t.utterance.start + t.duration for t in transcripts))


def _words_by_speaker(transcripts: Sequence[Transcript]) -> dict[str, list[TimedWord]]:
    """In order of time. Without any words there is still one speaker."""
    speakers: dict[str, list[TimedWord]] = defaultdict(list)
    for each in transcripts:
        for segment in each.segments:
            speakers[segment.speaker or each.utterance.speaker] += segment.words
    ordered = {name: sorted(words, key=lambda w: w.start) for name, words in speakers.items()}
    return ordered or {"": []}
