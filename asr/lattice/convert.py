"""Writing any number of graphs in any format."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import Path

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder, choose_format, file_name
from asr.base.types import StrPath
from asr.lattice.export import write_graphviz, write_openfst, write_symbols
from asr.lattice.folder import SUFFIXES, FileFormat, format_of, lattice_path
from asr.lattice.foreign import Lattice
from asr.lattice.kaldi import write_kaldi
from asr.lattice.slf_writer import WordPlace, write_slf

_WITH_SYMBOLS = "kaldi", "openfst"


def write_lattices(
    path: StrPath,
    lattices: Iterable[Lattice],
    to: FileFormat | None = None,
    word_on: WordPlace = "link",
    report: Callable[[Path], None] | None = None,
) -> None:
    """Write one file if `path` has the format's suffix, and else a folder.

    Kaldi and OpenFst labels are listed in the folder's words.txt, or in FILE.words.txt. The graphs
    replace those of an earlier run. `report` may add files to a folder of SLF before it appears.
    """
    path, to = Path(path), choose_format(path, to, SUFFIXES, "slf")
    lattices = iter(lattices)
    if (first := next(lattices, None)) is None:
        raise InputError("there is no usable graph to write")
    lattices = chain([first], lattices)
    if path.is_dir() or not format_of(path):
        # Graphs that are there already would be read with the new ones, so they must be ours.
        earlier = (file.relative_to(path).as_posix() for file in path.glob("lattices/*"))
        names = [name for name in earlier if format_of(name)] if to == "slf" else []
        names += ["words.txt"] * (to in _WITH_SYMBOLS)
        with OutputFolder(path, "lattice", names) as out:
            _write(
                lattices, to, word_on, lambda name: out.staging / name, out.staging / "words.txt"
            )
            if report and to == "slf":
                report(out.staging)
        return
    if to != "kaldi" and len(lattices := list(islice(lattices, 2))) > 1:
        raise InputError("one file holds one graph; name a folder for several", path)
    if to not in _WITH_SYMBOLS:
        _write(lattices, to, word_on, lambda _: path, path)
        return
    symbols = f"{path.name}.words.txt"
    with OutputFolder(path.parent, "lattice-symbols", [symbols], replaces=lambda _: False) as out:
        _write(lattices, to, word_on, lambda _: path, out.path(symbols))


def _write(
    lattices: Iterable[Lattice],
    to: FileFormat,
    word_on: WordPlace,
    place: Callable[[StrPath], Path],
    symbols: Path,
) -> None:
    """`place` turns a file's name in a folder into the path to write."""
    if to == "kaldi":
        write_kaldi(place("lattices.ark.txt"), lattices, symbols)
        return
    numbers: dict[str, int] = {}
    for utterance, graph, weights in lattices:
        if to == "slf":
            write_slf(place(lattice_path("", utterance)), graph, weights, utterance, word_on)
        elif to == "openfst":
            write_openfst(place(file_name(utterance, ".fst.txt")), graph, weights, numbers)
        else:
            write_graphviz(place(file_name(utterance, ".dot")), graph, weights)
    if numbers:
        write_symbols(symbols, numbers)
