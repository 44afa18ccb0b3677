"""Word graphs on disk, with what their decode recorded about them."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.evaluate.ctm import CtmWord
from asr.evaluate.decoded import read_decoded
from asr.evaluate.origin import DecodeRecord, Place, read_record, read_report
from asr.evaluate.transcripts import read_transcripts
from asr.lattice.folder import read_lattices
from asr.lattice.foreign import Lattice
from asr.lattice.silence import drop_redundant_silence
from asr.lattice.slf import NodeTimes

log = logging.getLogger(__name__)


@dataclass
class GraphSet:
    """Iterates over the graphs of a folder or a file, and lists the bad ones in `skipped`.

    A weight that is given replaces the files' own. The other options are those of `read_lattices`.
    """

    path: Path
    lm_weight: float | None = None
    word_penalty: float | None = None
    posterior_scale: float | None = None
    symbols: Path | None = None
    frame_step: Seconds | None = None
    node_times: NodeTimes | None = None
    only: str | None = None
    skipped: list[tuple[str, str]] = field(default_factory=list, init=False)
    reweighted: set[str] = field(default_factory=set, init=False)  # whose weights were replaced

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def home(self) -> Path | None:
        """The decode folder that the graphs are in, if any."""
        folder = self.path if self.path.is_dir() else self.path.parent
        folder = folder.absolute().parent if folder.absolute().name == "lattices" else folder
        inside = self.path.is_dir() or self.path.absolute().parent.name == "lattices"
        return folder if inside and read_report(folder) else None

    @cached_property
    def record(self) -> DecodeRecord | None:
        return read_record(self.home) if self.home else None

    @cached_property
    def rejected(self) -> frozenset[str]:
        """The utterances that the decode found to be outside its grammar."""
        return frozenset(map(str, read_report(self.home).get("rejected", ()) if self.home else ()))

    @cached_property
    def decoded(self) -> dict[str, list[CtmWord]]:
        """The decode's own timed words, by utterance."""
        home = self.home
        return read_decoded(home).timed if home and (home / "text").is_file() else {}

    @property
    def new_weights(self) -> dict[str, float]:
        names = "lm_weight", "word_penalty", "posterior_scale"
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def __iter__(self) -> Iterator[Lattice]:
        options = {x: getattr(self, x) for x in ("symbols", "node_times", "frame_step", "only")}
        for lattice in read_lattices(self.path, self.skipped, **options):
            weights = lattice.weights._replace(**self.new_weights)
            if not all(map(math.isclose, weights, lattice.weights)):
                self.reweighted.add(lattice.utterance)
            yield lattice._replace(weights=weights)

    def for_posteriors(self) -> Iterator[Lattice]:
        """The graphs without the silence edges that would count a pause twice."""
        return (each._replace(graph=drop_redundant_silence(each.graph)) for each in self)

    def accepted(self) -> Iterator[Lattice]:
        """`for_posteriors`, without the utterances that a grammar rejected."""
        return (each for each in self.for_posteriors() if each.utterance not in self.rejected)

    def recorded_place(self, utterance: str) -> Place | None:
        return self.record.utterances.get(utterance) if self.record else None

    def place(self, lattice: Lattice) -> Place:
        """Where its speech lies. Without a record, an utterance is a recording of its own."""
        name, graph = lattice.utterance, lattice.graph
        if place := self.recorded_place(name):
            return place
        named = (word[:2] for word in self.decoded.get(name, ()) if word.recording == name)
        return Place(*next(named, (name, "A")), 0.0, graph.seconds(graph.frames))

    def refuse_as_output(self, folder: Path) -> None:
        """Raise an InputError if graphs that are written to `folder` would replace these."""
        source = self.path.resolve()
        places = source, source.parent, (source / "lattices").resolve()
        if (folder / "lattices").resolve() in places:
            raise InputError("holds the input's graphs, which would be overwritten", folder)

    def with_references(self, path: StrPath, encoding: str) -> Iterator[tuple[Lattice, list[str]]]:
        """Each graph that has a reference in `path`, with that reference's plain words."""
        references = read_transcripts(path, encoding)
        for lattice in self:
            if lattice.utterance in references:
                yield lattice, references.pop(lattice.utterance)
            else:
                self.skipped.append((lattice.utterance, f"no line of {path} has this id"))
        if references:
            log.warning("%d references have no graph and are left out", len(references))


def as_graph_set(graphs: StrPath) -> GraphSet:
    """The graphs at a path. A GraphSet counts as a path, and keeps its options."""
    if not isinstance(graphs, str | PathLike):
        raise InputError(f"expected the path of word graphs, not {type(graphs).__name__}")
    return graphs if isinstance(graphs, GraphSet) else GraphSet(Path(graphs))
