"""What self-training leaves beside its model: the rounds, and the pool's automatic transcripts."""

import heapq
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.files import write_text, writing
from asr.base.locks import exclusively
from asr.base.spelling import as_field
from asr.base.types import StrPath
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.evaluate.plots import plotting
from asr.train.selftraining.labels import Label, LabelledShard
from asr.train.selftraining.rounds import Round, SelfTraining
from asr.train.selftraining.selection import is_speech

_FORMAT, _ROUNDS = "asr self-training report", "rounds.json"
_FILES = (_ROUNDS, "rounds.png", "text", "segments", "words.ctm", "transcribe-next.txt")
_SUGGESTIONS = 1000
_EFFORT_SECONDS = 2.0  # of opening any piece, which makes scraps poor value
_SAME_SPEAKER = 0.9  # what each earlier suggestion leaves of the worth of a speaker's others
_PANELS: dict[str, dict[str, str | None]] = {
    "Error rate (%)": {"dev_wer": "dev words", "pool_wer": "pool words", "pool_per": "pool phones"},
    "Hours of the pool kept": {"hours_kept": None},
    "Gaussians": {"gaussians": None},
    "Mean confidence": {"mean_confidence": None},
}


def round_rows(rounds: Sequence[Round]) -> list[dict[str, Any]]:
    return [
        {
            "round": number,
            "hours_kept": each.hours_kept,
            "states": each.model.states,
            "gaussians": each.model.gaussians,
            "mean_confidence": each.mean_confidence,
            "dev_wer": each.model.dev_wer,
            "pool_wer": each.pool_wer,
            "pool_per": each.pool_per,
            "cpu_seconds": round(each.model.cpu_seconds + (each.pool_cpu_seconds or 0), 1),
            "model": str(each.model.folder),
        }
        for number, each in enumerate(rounds)
    ]


def check_report_folder(folder: Path) -> None:
    """Refuse a folder in which a report would replace the user's files."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file; the report is a folder", folder)
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((folder / _ROUNDS).read_bytes()).get("format") == _FORMAT:
            return
    for path in filter(Path.exists, map(folder.joinpath, _FILES)):
        raise InputError("was not written by `asr self-train`; choose another report folder", path)


def write_report(result: SelfTraining, folder: StrPath) -> None:
    folder, rows = Path(folder), round_rows(result.rounds)
    check_report_folder(folder)
    with exclusively(folder):
        facts = {"format": _FORMAT, "version": 1, "best": result.best, "rounds": rows}
        write_text(folder / _ROUNDS, json.dumps(facts, indent=2) + "\n")
        plot_rounds(rows, result.best, folder / "rounds.png")
        _write_transcripts(result.labels, folder)
        lines = (
            f"{_place(label)} {errors:.1f} {_text(label)}\n"
            for label, errors in worth_transcribing(result.labels)
        )
        write_text(folder / "transcribe-next.txt", "".join(lines))


def plot_rounds(rows: Sequence[dict[str, Any]], best: int, path: StrPath) -> None:
    with plotting(path, 14, 3.6) as figure:
        for axes, (title, curves) in zip(figure.subplots(1, 4), _PANELS.items(), strict=True):
            for key, name in curves.items():
                if points := [(row["round"], row[key]) for row in rows if row[key] is not None]:
                    axes.plot(*zip(*points, strict=True), "o-", label=name, clip_on=False)
            axes.axvline(best, color="grey", linestyle=":", label="round kept")
            axes.set(title=title, xlabel="Round", xticks=range(len(rows)))
            axes.set(xlim=(-0.3, len(rows) - 0.7), ylim=(0, 1.1 * axes.get_ylim()[1]))
            axes.grid()
        figure.axes[0].legend()


def worth_transcribing(labelled: Sequence[LabelledShard]) -> list[tuple[Label, float]]:
    """Speech with the most expected errors for its length, spread over speakers; and the errors."""
    ranked = heapq.nlargest(_SUGGESTIONS, _worths(labelled), key=lambda each: each[0])
    return [(label, _expected_errors(label)) for _, label in ranked]


def _worths(labelled: Sequence[LabelledShard]) -> Iterator[tuple[float, Label]]:
    earlier = Counter[str]()
    for shard in labelled:
        for label in sorted(filter(is_speech, shard.labels()), key=_error_density, reverse=True):
            yield _error_density(label) * _SAME_SPEAKER ** earlier[label.utterance.speaker], label
            earlier[label.utterance.speaker] += 1


def _expected_errors(label: Label) -> float:
    return sum(1 - word.confidence for word in label.words)


def _error_density(label: Label) -> float:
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
                    line = f"{as_field(label.utterance.id)} {_text(label)}".rstrip()
                    text.write(f"{line}\n".encode())
                    segments.write(f"{_place(label)}\n".encode())
                offset = label.utterance.start
                words += [
                    CtmWord(recording, channel, offset + start, end - start, word, confidence)
                    for word, start, end, confidence, *_ in label.words
                ]
            ctm.write(format_ctm(words).encode())


def _place(label: Label) -> str:
    utterance = label.utterance
    end = utterance.end or utterance.start + label.duration
    names = " ".join(map(as_field, (utterance.id, utterance.recording.id)))
    return f"{names} {utterance.start:.2f} {end:.2f}"


def _text(label: Label) -> str:
    return " ".join(word.text for word in label.words)
