"""What self-training leaves beside its model: the rounds, and the pool's automatic transcripts."""

import heapq
import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.outputs import OutputFolder
from asr.base.spelling import as_field
from asr.base.types import StrPath
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.evaluate.plots import plotting
from asr.train.selftraining.clips import write_clips
from asr.train.selftraining.labels import LabelledShard, PoolLabel
from asr.train.selftraining.rounds import RoundResult, SelfTraining

log = logging.getLogger(__name__)

CLIPS = 100

_FORMAT, _ROUNDS = "asr self-training report", "rounds.json"
_FILES = (_ROUNDS, "rounds.png", "text", "segments", "words.ctm", "transcribe-next.txt")
_SUGGESTIONS = 1000
_EFFORT_SECONDS = 2.0  # of opening any piece, which makes scraps poor value
_SAME_SPEAKER = 0.9  # what each earlier suggestion leaves of the worth of a speaker's others
_PANELS = {
    "dev_wer": "Dev WER (%)",
    "hours_kept": "Hours of the pool kept",
    "gaussians": "Gaussians",
    "mean_confidence": "Mean confidence",
}


def round_rows(rounds: Sequence[RoundResult]) -> list[dict[str, Any]]:
    return [
        {
            "round": number,
            "hours_kept": each.hours_kept,
            "states": each.model.states,
            "gaussians": each.model.gaussians,
            "mean_confidence": each.mean_confidence,
            "dev_wer": each.model.dev_wer,
            "cpu_seconds": each.cpu_seconds,
            "model": str(each.model.folder),
        }
        for number, each in enumerate(rounds)
    ]


def report_folder(folder: StrPath) -> OutputFolder:
    """Entering it refuses a folder in which a report would replace the user's files."""
    return OutputFolder(folder, "self-train", _FILES)


def write_report(result: SelfTraining, folder: StrPath, clips: int = CLIPS) -> None:
    """Write the rounds' figures, the pool's transcripts, and up to `clips` clips to correct."""
    with report_folder(folder) as out:
        fill_report(result, out, clips)


def fill_report(result: SelfTraining, out: OutputFolder, clips: int) -> None:
    if not (isinstance(result, SelfTraining) and isinstance(clips, int) and clips >= 0):
        raise InputError("a report needs what `self_train` returns, and a count of clips from 0")
    rows, suggested = round_rows(result.rounds), worth_transcribing(result.labels)
    facts = {"format": _FORMAT, "version": 2, "best": result.best, "rounds": rows}
    out.write(_ROUNDS, json.dumps(facts, indent=2) + "\n")
    plot_rounds(rows, result.best, out.path("rounds.png"))
    _write_transcripts(result.labels, out.staging)
    lines = (f"{_place(label)} {errors:.1f} {label.text}\n" for label, errors in suggested)
    out.write("transcribe-next.txt", "".join(lines))
    audible = [label for label, _ in suggested if not label.utterance.features][:clips]
    place = write_clips(audible, out.folder / "transcribe-next")
    if audible:
        log.info("the %d clips that are most worth correcting are in %s", len(audible), place)


def plot_rounds(rows: Sequence[dict[str, Any]], best: int, path: StrPath) -> None:
    with plotting(path, 14, 3.6) as figure:
        for axes, (key, title) in zip(figure.subplots(1, 4), _PANELS.items(), strict=True):
            if points := [(row["round"], row[key]) for row in rows if row[key] is not None]:
                axes.plot(*zip(*points, strict=True), "o-", clip_on=False)
            axes.axvline(best, color="grey", linestyle=":", label="round kept")
            axes.set(title=title, xlabel="Round", xticks=range(len(rows)))
            axes.set(xlim=(-0.3, len(rows) - 0.7), ylim=(0, 1.1 * axes.get_ylim()[1]))
            axes.grid()
        figure.axes[0].legend()


def worth_transcribing(labelled: Sequence[LabelledShard]) -> list[tuple[PoolLabel, float]]:
    """Speech with the most expected errors for its length, spread over speakers; and the errors."""
    ranked = heapq.nlargest(_SUGGESTIONS, _worths(labelled), key=lambda each: each[0])
    return [(label, _expected_errors(label)) for _, label in ranked]


def _worths(labelled: Sequence[LabelledShard]) -> Iterator[tuple[float, PoolLabel]]:
    earlier = Counter[str]()
    for shard in labelled:
        for label in sorted(
            filter(attrgetter("words"), shard.labels()), key=_error_density, reverse=True
        ):
            yield _error_density(label) * _SAME_SPEAKER ** earlier[label.utterance.speaker], label
            earlier[label.utterance.speaker] += 1


def _expected_errors(label: PoolLabel) -> float:
    return sum(1 - word.confidence for word in label.words)


def _error_density(label: PoolLabel) -> float:
    return _expected_errors(label) / (label.duration + _EFFORT_SECONDS)


def _write_transcripts(labelled: Sequence[LabelledShard], folder: Path) -> None:
    """In the order that a CTM needs, with one recording's words in memory at a time."""
    pieces = [
        ((as_field(each.file_and_channel[0]), each.file_and_channel[1]), each, shard, number)
        for shard in labelled
        for number, (each, *_) in enumerate(shard.shard.examples)
    ]
    pieces.sort(key=lambda piece: (piece[0], piece[1].start))
    with (
        writing(folder / "text") as text,
        writing(folder / "segments") as segments,
        writing(folder / "words.ctm") as ctm,
    ):
        for (recording, channel), group in groupby(pieces, key=lambda piece: piece[0]):
            words = []
            for label in (shard.label(number, utterance) for _, utterance, shard, number in group):
                if label.duration:
                    line = f"{as_field(label.utterance.id)} {label.text}".rstrip()
                    text.write(f"{line}\n".encode())
                    segments.write(f"{_place(label)}\n".encode())
                offset = label.utterance.start
                words += [
                    CtmWord(recording, channel, offset + start, end - start, word, confidence)
                    for word, start, end, confidence, *_ in label.words
                ]
            ctm.write(format_ctm(words).encode())


def _place(label: PoolLabel) -> str:
    utterance = label.utterance
    end = utterance.end or utterance.start + label.duration
    names = " ".join(map(as_field, (utterance.id, utterance.recording.id)))
    return f"{names} {utterance.start:.2f} {end:.2f}"
