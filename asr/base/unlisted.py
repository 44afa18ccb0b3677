"""Recognising the results in folders from before there was a ledger of names (release 9af2b8e)."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

OLD_LEDGER = ".asr-written"  # a digest on each line, with no names
_KALDI_TABLES = (
    *("wav.scp", "reco2file_and_channel", "segments", "text", "utt2spk", "spk2utt"),
    *("feats.scp", "utt2num_frames", "cmvn.scp"),
)
_REPORT_SECONDS = 600  # that writing a self-training report may have taken

Found = tuple[str, Path, bool]  # the kind of run, the file, and whether it is unedited


def unlisted_results(folder: Path, is_listed: Callable[[Path], bool]) -> Iterator[Found]:
    """`is_listed` says whether the old ledger has a file's digest.

    Other files count as edited if they are newer than the one that their run wrote last.
    """
    if facts := _report(last := folder / "report.json", "asr decode folder"):
        patterns = "report.json", "text", "words.ctm", "lattices/*.slf.gz"
        for path in _matching(folder, *patterns):
            is_left_over = facts.get("finished") is False and path.suffix == ".gz"
            yield "decode", path, is_left_over or _time(path) <= _time(last)
    if _report(first := folder / "rounds.json", "asr self-training report"):
        last = folder / "transcribe-next.txt"
        end = _time(last) if 0 <= _time(last) - _time(first) < _REPORT_SECONDS else _time(first)
        names = "rounds.json", "rounds.png", "text", "segments", "words.ctm", last.name
        yield from (("self-train", path, _time(path) <= end) for path in _matching(folder, *names))
    if (last := folder / OLD_LEDGER).is_file():
        tables = [path for path in _matching(folder, *_KALDI_TABLES) if is_listed(path)]
        yield from (("export-kaldi", path, True) for path in tables)
        if tables:
            copies = "wav/*-" + "[0-9a-f]" * 12 + ".wav"
            archives = [f"{path.stem}.ark" for path in tables if path.stem in ("feats", "cmvn")]
            for path in _matching(folder, copies, *archives):
                yield "export-kaldi", path, _time(path) <= _time(last)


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
