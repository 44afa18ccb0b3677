"""The word graphs that an `asr lattice` command is given."""

import functools
import inspect
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.options import exit_if_skipped, given

if TYPE_CHECKING:
    from asr.evaluate.origin import DecodeRecord, Source
    from asr.lattice.foreign import Lattice

log = logging.getLogger(__name__)


def number(description: str, least: float = 0.0) -> Any:
    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= 1e6:
            raise typer.BadParameter(f"must lie between {least:g} and a million")
        return value

    return typer.Option(help=description, metavar="NUMBER", callback=check)


@dataclass
class Graphs:
    """The argument and the options that every such command has."""

    path: Annotated[
        Path, typer.Argument(metavar="GRAPHS", help="A decode folder, SLF, or Kaldi lattices.")
    ]
    lm_weight: Annotated[float | None, number("Default: the file's.", 1e-3)] = None
    word_penalty: Annotated[float | None, number("In LM units. Default: the file's.", -1e6)] = None
    posterior_scale: Annotated[
        float | None, number("Multiplies costs for posteriors. Default: the file's.", 1e-3)
    ] = None
    symbols: Annotated[Path | None, typer.Option(help="The words.txt of Kaldi lattices.")] = None
    frame_step: Annotated[
        float | None, number("Seconds a frame of Kaldi lattices: 0.03 for chain models.", 1e-4)
    ] = None
    node_times: Annotated[
        Literal["end", "start"] | None,
        typer.Option(help="For SLF with words on nodes: HTK has end, Sphinx start."),
    ] = None
    only: str | None = field(default=None, init=False)  # an utterance's id
    skipped: list[tuple[str, str]] = field(default_factory=list, init=False)
    reweighted: set[str] = field(default_factory=set, init=False)  # by the options above

    @functools.cached_property
    def home(self) -> Path | None:
        """The decode folder that the graphs are in, if any."""
        from asr.evaluate.origin import read_report

        folder = self.path if self.path.is_dir() else self.path.parent
        folder = folder.absolute().parent if folder.absolute().name == "lattices" else folder
        inside = self.path.is_dir() or self.path.absolute().parent.name == "lattices"
        return folder if inside and read_report(folder) else None

    @functools.cached_property
    def record(self) -> "DecodeRecord | None":
        from asr.evaluate.origin import read_record

        return read_record(self.home) if self.home else None

    @functools.cached_property
    def rejected(self) -> frozenset[str]:
        """The utterances that the decode found to be outside its grammar."""
        from asr.evaluate.origin import read_report

        return frozenset(map(str, read_report(self.home).get("rejected", ()) if self.home else ()))

    @property
    def new_weights(self) -> dict[str, float]:
        names = "lm_weight", "word_penalty", "posterior_scale"
        return given(**{name: getattr(self, name) for name in names})

    def __iter__(self) -> Iterator["Lattice"]:
        from asr.lattice.folder import read_lattices

        options = {x: getattr(self, x) for x in ("symbols", "node_times", "frame_step", "only")}
        for lattice in read_lattices(self.path, self.skipped, **options):
            weights = lattice.weights._replace(**self.new_weights)
            if not all(map(math.isclose, weights, lattice.weights)):
                self.reweighted.add(lattice.utterance)
            yield lattice._replace(weights=weights)

    def for_posteriors(self) -> Iterator["Lattice"]:
        from asr.lattice.silence import drop_redundant_silence

        return (each._replace(graph=drop_redundant_silence(each.graph)) for each in self)

    def with_references(self, path: Path, encoding: str) -> Iterator[tuple["Lattice", list[str]]]:
        from asr.evaluate.transcripts import read_transcripts

        references = read_transcripts(path, encoding)
        for lattice in self:
            if lattice.utterance in references:
                yield lattice, references.pop(lattice.utterance)
            else:
                self.skipped.append((lattice.utterance, f"no line of {path} has this id"))
        if references:
            log.warning("%d references have no graph and are left out", len(references))


def write_graphs(
    graphs: Graphs,
    output: Path,
    lattices: Iterable["Lattice"],
    step: str,
    to: Any = None,
    word_on: Any = "link",
    rescoring_lm: "Source | None" = None,
    is_grammar: bool = False,
) -> None:
    """Write graphs that `step` has made from the input's, and carry its decode's record on."""
    from msgspec.structs import replace

    from asr.evaluate.origin import write_report
    from asr.lattice.convert import write_lattices

    source = graphs.path.resolve()
    if (output / "lattices").resolve() in (source, source.parent, (source / "lattices").resolve()):
        raise InputError("holds the input's graphs, which would be overwritten", output)
    report = None
    if record := graphs.record:
        decision = replace(record.decision, **graphs.new_weights)
        if is_grammar and decision.rule == "consensus":
            decision = replace(decision, rule="tfer")  # consensus could leave the grammar
        changes = {"steps": (*record.steps, step), "decision": decision}
        record = replace(record, **changes, rescoring_lm=rescoring_lm or record.rescoring_lm)
        report = functools.partial(write_report, record=record, rejected=sorted(graphs.rejected))
    try:
        write_lattices(output, lattices, to, word_on, report)
    except InputError:
        for name, reason in graphs.skipped[:5]:
            log.warning("skipped %s: %s", name, reason)
        raise


def with_graphs(function: Callable[..., None]) -> Callable[..., None]:
    """Spread the first parameter of a command, which is Graphs, out as its fields."""
    argument, *options = inspect.signature(Graphs).parameters.values()
    _, *own = inspect.signature(function).parameters.values()

    @functools.wraps(function)
    def run(**values: Any) -> None:
        graphs = Graphs(
            **{each.name: values.pop(each.name) for each in fields(Graphs) if each.init}
        )
        function(graphs, **values)
        exit_if_skipped(graphs.skipped)

    parameters = [argument, *own, *options]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
