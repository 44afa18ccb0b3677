"""Where graphs are kept: `lattices/ID.slf.gz` in a decode folder, or other tools' files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from asr.base.errors import InputError, printable
from asr.base.outputs import file_name
from asr.base.progress import track
from asr.base.types import StrPath
from asr.lattice.foreign import Lattice
from asr.lattice.slf import NodeTimes, read_slf

FileFormat = Literal["slf", "kaldi", "openfst", "graphviz"]

_SLF = re.compile(r"\.(slf|lat)(\.(gz|xz|bz2))?$", re.IGNORECASE)
_SUFFIXES: dict[FileFormat, re.Pattern[str]] = {
    "slf": _SLF,
    "kaldi": re.compile(r"\.ark(\.txt)?(\.(gz|xz|bz2))?$", re.IGNORECASE),
    "openfst": re.compile(r"\.fst(\.txt)?$", re.IGNORECASE),
    "graphviz": re.compile(r"\.(dot|gv)$", re.IGNORECASE),
}


def lattice_path(folder: StrPath, utterance: str) -> Path:
    """Where a decode folder keeps an utterance's graph."""
    return Path(folder, "lattices", file_name(utterance, ".slf.gz"))


def lattice_files(folder: StrPath) -> dict[str, Path]:
    """The SLF files of a decode folder, or of a folder that holds them directly, by id."""
    inner = Path(folder, "lattices")
    files = {
        _id_of(path): path
        for path in sorted((inner if inner.is_dir() else Path(folder)).glob("*"))
        if _SLF.search(path.name) and not path.name.startswith("._")
    }
    if not files:
        raise InputError("holds no word graphs (.slf or .lat files, compressed or not)", folder)
    return files


def _id_of(path: Path) -> str:
    return printable(unquote(_SLF.sub("", path.name)))


def format_of(path: StrPath) -> FileFormat | None:
    return next((name for name, suffix in _SUFFIXES.items() if suffix.search(str(path))), None)


def read_lattices(
    path: StrPath,
    skipped: list[tuple[str, str]] | None = None,
    *,
    symbols: StrPath | None = None,
    node_times: NodeTimes | None = None,
    only: str | None = None,
) -> Iterator[Lattice]:
    """Read a folder, an SLF file, or a Kaldi archive (named .ark or .ark.txt, or with `symbols`).

    Given a list, the bad graphs of a folder or an archive go there, as (id, reason). `only` is
    the id of the one graph to read.
    """
    path = Path(path)
    if path.is_dir():
        files = {name: file for name, file in lattice_files(path).items() if only in (None, name)}
        for utterance, file in track(files.items(), "Word graphs", len(files)):
            try:
                yield read_slf(file, node_times)._replace(utterance=utterance)
            except InputError as error:
                if skipped is None:
                    raise
                skipped.append((utterance, str(error)))
    elif symbols is not None or format_of(path) == "kaldi":
        from asr.lattice.kaldi import read_kaldi

        archive = read_kaldi(path, symbols, skipped=skipped)
        yield from (each for each in archive if only in (None, each.utterance))
    else:
        lattice = read_slf(path, node_times)
        if only in (None, utterance := lattice.utterance or _id_of(path)):
            yield lattice._replace(utterance=utterance)
