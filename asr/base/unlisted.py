"""Recognising the results in folders from release 0.1.0, which kept no ledger of names."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

OLD_LEDGER = ".asr-written"  # a digest on each line, with no names
_PLAIN_TABLES = "reco2file_and_channel", "segments", "text", "utt2spk", "spk2utt", "utt2num_frames"
_TABLES: dict[str, tuple[str, ...]] = {  # the kind of run, then the files that go with the table
    **dict.fromkeys(_PLAIN_TABLES, ("export-kaldi",)),
    "wav.scp": ("export-kaldi", "wav/*-" + "[0-9a-f]" * 12 + ".wav"),
    "feats.scp": ("export-kaldi", "feats.ark"),
    "cmvn.scp": ("export-kaldi", "cmvn.ark"),
    "words.txt": ("lattice", "lattices.ark.txt"),
}
_SEGMENT_GRAPHS = "lattices/*-" + "[0-9]" * 8 + ".slf.gz"
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\x04\xff"  # ours; an editor or gzip would write another
_REPORT_SECONDS = 600  # that writing a self-training report may have taken

Found = tuple[str, Path, bool]  # the kind of run, the file, and whether it is unedited


def unlisted_results(folder: Path, is_listed: Callable[[Path], bool]) -> Iterator[Found]:
    """Yield (kind, path, whether unedited) for each result that release 0.1.0 left in a folder.

    `is_listed` says whether the old ledger has a file's digest. Other files count as edited if they
    are newer than the one that their run wrote last.
    """
    yield from list(_decode(folder)) or _segment_graphs(folder)
    yield from _self_training(folder)
    if (folder / OLD_LEDGER).is_file():
        yield from _kaldi_files(folder, is_listed)


def _decode(folder: Path) -> Iterator[Found]:
    if facts := _report(last := folder / "report.json", "asr decode folder"):
        for path in _matching(folder, last.name, "text", "words.ctm", "lattices/*.slf.gz"):
            is_left_over = facts.get("finished") is False and path.suffix == ".gz"
            yield "decode", path, is_left_over or _time(path) <= _time(last)


def _segment_graphs(folder: Path) -> Iterator[Found]:
    for path in _matching(folder, _SEGMENT_GRAPHS):
        with path.open("rb") as file:
            is_intact = file.read(len(_GZIP_HEADER)) == _GZIP_HEADER
        yield "graphs", path, is_intact


def _self_training(folder: Path) -> Iterator[Found]:
    if _report(first := folder / "rounds.json", "asr self-training report"):
        last = folder / "transcribe-next.txt"
        end = _time(last) if 0 <= _time(last) - _time(first) < _REPORT_SECONDS else _time(first)
        names = first.name, "rounds.png", "text", "segments", "words.ctm", last.name
        yield from (("self-train", path, _time(path) <= end) for path in _matching(folder, *names))


def _kaldi_files(folder: Path, is_listed: Callable[[Path], bool]) -> Iterator[Found]:
    """The old ledger has their tables, but not the files that the tables belong to."""
    for table, (kind, *patterns) in _TABLES.items():
        if (path := folder / table).is_file() and is_listed(path):
            yield kind, path, True
            for path in _matching(folder, *patterns):
                yield kind, path, _time(path) <= _time(folder / OLD_LEDGER)


def _report(path: Path, format_: str) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        facts = json.loads(path.read_bytes()) if path.is_file() else {}
        if facts.get("format") == format_:
            return facts
    return None


def _matching(folder: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def _time(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0.0
