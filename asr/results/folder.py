"""A decode folder that is made from other decodes' graphs, without audio."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder
from asr.base.types import StrPath
from asr.corpus.utterance import Skipped
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.evaluate.origin import REPORT, DecodeRecord, Place, write_report
from asr.lattice.folder import lattice_path
from asr.lattice.foreign import Lattice
from asr.lattice.slf_writer import write_slf
from asr.results.graphs import GraphSet


class DerivedWords(NamedTuple):
    """What a combination or a rescoring wrote."""

    words: dict[str, list[CtmWord]]  # by utterance, on the recordings' clocks
    skipped: list[Skipped]

    def __repr__(self) -> str:
        return f"<DerivedWords: {len(self.words)} utterances, {len(self.skipped)} skipped>"


class DerivedFolder:
    """Collects the utterances of a folder that `derived_folder` has opened."""

    def __init__(self, out: OutputFolder, inputs: Sequence[GraphSet]) -> None:
        self._out, self._inputs = out, inputs
        self._words: dict[str, list[CtmWord]] = {}
        self._places: dict[str, Place] = {}

    def add(self, lattice: Lattice, words: list[CtmWord], place: Place) -> None:
        name = lattice.utterance
        write_slf(lattice_path(self._out.staging, name), lattice.graph, lattice.weights, name)
        self._words[name], self._places[name] = words, place

    def finish(self, record: DecodeRecord, **figures: Any) -> DerivedWords:
        """Write the text, the CTM and the report. The record's utterances are filled in."""
        skipped = [Skipped(*each) for graphs in self._inputs for each in graphs.skipped]
        if not self._words:
            cause = "; {}: {}".format(*skipped[0]) if skipped else ""
            raise InputError(f"no graph is usable{cause}", self._inputs[0].path)
        rejected = []
        for graphs in self._inputs:
            for name in graphs.rejected.difference(self._words):
                rejected.append(name)
                self._words[name] = []
                if place := graphs.recorded_place(name):
                    self._places[name] = place
        words = dict(sorted(self._words.items()))
        lines = (" ".join([name, *(each.word for each in said)]) for name, said in words.items())
        self._out.write("text", "".join(f"{line}\n" for line in lines))
        self._out.write("words.ctm", format_ctm(x for said in words.values() for x in said))
        write_report(
            self._out.staging,
            replace(record, utterances=dict(sorted(self._places.items()))),
            decoded=len(words),
            skipped=[each._asdict() for each in skipped],
            rejected=sorted(rejected),
            **figures,
        )
        return DerivedWords(words, skipped)


@contextmanager
def derived_folder(
    folder: StrPath, kind: str, inputs: Sequence[GraphSet]
) -> Iterator[DerivedFolder]:
    """The results replace earlier ones of the same `kind` when the block ends cleanly."""
    for graphs in inputs:
        graphs.refuse_as_output(Path(folder))
    with OutputFolder(folder, kind, ["text", "words.ctm", REPORT]) as out:
        yield DerivedFolder(out, inputs)
