"""The word graphs that an `asr lattice` command is given."""

import functools
import inspect
import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.options import exit_if_skipped

if TYPE_CHECKING:
    from asr.evaluate.origin import Source
    from asr.lattice.foreign import Lattice
    from asr.results.graphs import GraphSet

log = logging.getLogger(__name__)


def number(description: str, least: float = 0.0) -> Any:
    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= 1e6:
            raise typer.BadParameter(f"must lie between {least:g} and a million")
        return value

    return typer.Option(help=description, metavar="NUMBER", callback=check)


def _shared(
    path: Annotated[
        Path, typer.Argument(metavar="GRAPHS", help="A decode folder, SLF, or Kaldi lattices.")
    ],
    lm_weight: Annotated[float | None, number("Default: the file's.", 1e-3)] = None,
    word_penalty: Annotated[float | None, number("In LM units. Default: the file's.", -1e6)] = None,
    posterior_scale: Annotated[
        float | None, number("Multiplies costs for posteriors. Default: the file's.", 1e-3)
    ] = None,
    symbols: Annotated[Path | None, typer.Option(help="The words.txt of Kaldi lattices.")] = None,
    frame_step: Annotated[
        float | None, number("Seconds a frame of Kaldi lattices: 0.03 for chain models.", 1e-4)
    ] = None,
    node_times: Annotated[
        Literal["end", "start"] | None,
        typer.Option(help="For SLF with words on nodes: HTK has end, Sphinx start."),
    ] = None,
) -> None:
    """The argument and the options that every such command has: the fields of a GraphSet."""


def write_graphs(
    graphs: "GraphSet",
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

    graphs.refuse_as_output(output)
    report = None
    if record := graphs.record:
        decision = replace(record.decision, **graphs.new_weights)
        if is_grammar and decision.rule == "consensus":
            decision = replace(decision, rule="tfer")  # consensus could leave the grammar
        changes = {"steps": (*record.steps, step), "decision": decision}
        changes |= {"is_grammar": is_grammar} if rescoring_lm else {}
        record = replace(record, **changes, rescoring_lm=rescoring_lm or record.rescoring_lm)
        report = functools.partial(write_report, record=record, rejected=sorted(graphs.rejected))
    try:
        write_lattices(output, lattices, to, word_on, report)
    except InputError:
        for name, reason in graphs.skipped[:5]:
            log.warning("skipped %s: %s", name, reason)
        raise


def with_graphs(function: Callable[..., None]) -> Callable[..., None]:
    """Spread the first parameter of a command, which is a GraphSet, out as options."""
    shared = inspect.signature(_shared).parameters
    argument, *options = shared.values()
    _, *own = inspect.signature(function).parameters.values()

    @functools.wraps(function)
    def run(**values: Any) -> None:
        from asr.results.graphs import GraphSet

        graphs = GraphSet(**{name: values.pop(name) for name in shared})
        function(graphs, **values)
        exit_if_skipped(graphs.skipped)

    parameters = [argument, *own, *options]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
