"""Writing any number of graphs in any format."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder, file_name
from asr.base.types import StrPath
from asr.lattice.export import write_graphviz, write_openfst, write_symbols
from asr.lattice.folder import FileFormat, format_of, lattice_path
from asr.lattice.foreign import Lattice
from asr.lattice.kaldi import write_kaldi
from asr.lattice.slf_writer import WordPlace, write_slf


def write_lattices(
    path: StrPath,
    lattices: Iterable[Lattice],
    to: FileFormat | None = None,
    word_on: WordPlace = "link",
) -> None:
    """Write one file if `path` has the format's suffix, and else a folder.

    Kaldi and OpenFst labels are listed in the folder's words.txt, or in FILE.words.txt.
    """
    path, named = Path(path), format_of(path)
    to = to or named or "slf"
    if named not in (None, to):
        raise InputError(f"this name is for {named}, not {to}", path)
    symbols = path.with_name(f"{path.name}.words.txt") if named else path / "words.txt"
    if to in ("kaldi", "openfst"):
        OutputFolder(symbols.parent, [symbols.name])  # as a lang folder has its own words.txt
    if to == "kaldi":
        write_kaldi(path if named else path / "lattices.ark.txt", lattices, symbols)
        return
    if named and len(lattices := list(islice(lattices, 2))) > 1:
        raise InputError("one file holds one graph; name a folder for several", path)
    numbers: dict[str, int] = {}
    for utterance, graph, weights in lattices:
        if to == "slf":
            file = path if named else lattice_path(path, utterance)
            write_slf(file, graph, weights, utterance, word_on)
        elif to == "openfst":
            file = path if named else path / file_name(utterance, ".fst.txt")
            write_openfst(file, graph, weights, numbers)
        else:
            write_graphviz(path if named else path / file_name(utterance, ".dot"), graph, weights)
    if numbers:
        write_symbols(symbols, numbers)
