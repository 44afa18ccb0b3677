"""Where graphs are kept: `lattices/ID.slf.gz` in a decode folder, or other tools' files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from asr.base.compression import plain_name
from asr.base.errors import InputError, printable
from asr.base.outputs import file_name
from asr.base.progress import track
from asr.base.types import Seconds, StrPath
from asr.lattice.foreign import Lattice
from asr.lattice.kaldi_archive import is_archive
from asr.lattice.slf import NodeTimes, read_slf

FileFormat = Literal["slf", "kaldi", "openfst", "graphviz"]

_SLF = re.compile(r"\.(slf|lat)(\.(gz|xz|bz2))?$", re.IGNORECASE)
_KALDI_JOB = re.compile(r"lat\.(\d+)(\.gz)?|lattices\.ark\.txt")  # the archives of a folder
SUFFIXES: dict[str, FileFormat] = {
    ".slf": "slf",
    ".lat": "slf",
    ".ark": "kaldi",
    ".ark.txt": "kaldi",
    ".fst": "openfst",
    ".fst.txt": "openfst",
    ".dot": "graphviz",
    ".gv": "graphviz",
}


def lattice_path(folder: StrPath, utterance: str) -> Path:
    """Where a decode folder keeps an utterance's graph."""
    return Path(folder, "lattices", file_name(utterance, ".slf.gz"))


def lattice_files(folder: StrPath) -> dict[str, Path]:
    """The SLF files of a decode folder, or of a folder that holds them directly, by id."""
    if not (files := _slf_files(Path(folder))):
        kinds = ".slf or .lat files, compressed or not, or Kaldi's lat.N.gz"
        raise InputError(f"holds no word graphs ({kinds})", folder)
    return files


def holds_graphs(path: Path) -> bool:
    """Whether it is a folder of word graphs, or a file with the name of one."""
    if path.is_dir():
        return bool(_slf_files(path) or _kaldi_files(path))
    return format_of(path) in ("slf", "kaldi") or bool(_KALDI_JOB.fullmatch(path.name))


def _slf_files(folder: Path) -> dict[str, Path]:
    inner = folder / "lattices"
    return {
        _id_of(path): path
        for path in sorted((inner if inner.is_dir() else folder).glob("*"))
        if _SLF.search(path.name) and not path.name.startswith("._")
    }


def _kaldi_files(folder: Path) -> list[Path]:
    files = (path for path in folder.glob("lat*") if _KALDI_JOB.fullmatch(path.name))
    return sorted(files, key=lambda path: (len(path.name), path.name))


def _id_of(path: Path) -> str:
    return printable(unquote(_SLF.sub("", path.name)))


def format_of(path: StrPath) -> FileFormat | None:
    name = plain_name(Path(path)).lower()
    return next((kind for suffix, kind in SUFFIXES.items() if name.endswith(suffix)), None)


def read_lattices(
    path: StrPath,
    skipped: list[tuple[str, str]] | None = None,
    *,
    symbols: StrPath | None = None,
    node_times: NodeTimes | None = None,
    frame_step: Seconds | None = None,
    only: str | None = None,
) -> Iterator[Lattice]:
    """Yield (utterance id, graph, weights) from a folder, an SLF file or a Kaldi archive.

    `symbols` (words.txt) and `frame_step` are for Kaldi, and `node_times` is for SLF. If `skipped`
    is a list, the bad graphs of a folder or an archive go there, as (id, reason). `only` is the id
    of the one graph to read.
    """
    path = Path(path)
    if path.is_dir():
        archives = [] if _slf_files(path) else _kaldi_files(path)
    else:
        is_kaldi = format_of(path) == "kaldi" or (path.is_file() and is_archive(path))
        archives = [path] * is_kaldi
    if archives:
        from asr.lattice.kaldi import read_kaldi

        for archive in archives:
            found = read_kaldi(archive, symbols, frame_step, skipped)
            yield from (each for each in found if only in (None, each.utterance))
    elif frame_step is not None:
        raise InputError("SLF has its own times; a frame step is only for Kaldi archives", path)
    elif path.is_dir():
        files = {name: file for name, file in lattice_files(path).items() if only in (None, name)}
        for utterance, file in track(files.items(), "Word graphs", len(files)):
            try:
                yield read_slf(file, node_times)._replace(utterance=utterance)
            except InputError as error:
                if skipped is None:
                    raise
                skipped.append((utterance, str(error)))
    else:
        lattice = read_slf(path, node_times)
        if only in (None, utterance := lattice.utterance or _id_of(path)):
            yield lattice._replace(utterance=utterance)
