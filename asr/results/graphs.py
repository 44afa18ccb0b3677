"""Word graphs on disk, with what their decode recorded about them."""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from asr.base.types import Seconds, StrPath
from asr.evaluate.origin import DecodeRecord, read_record, read_report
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
