"""`asr combine` and `asr rover`: one result from those of several systems."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import Encoding, InputWeights, Output, exit_if_skipped, given


@command("Recognise and align", rank=60)
def combine(
    systems: Annotated[
        list[Path], typer.Argument(metavar="GRAPHS...", help="Each system's decode folder.")
    ],
    output: Output,
    weights: InputWeights = None,
) -> None:
    """Combine several decodes of one corpus by the posteriors of their word graphs.

    Lattices that need --symbols or --frame-step go through `asr lattice convert` first.
    """
    from asr.results.combination import combine_graphs

    exit_if_skipped(combine_graphs(systems, output, weights).skipped)


@command("Recognise and align", rank=70)
def rover(
    systems: Annotated[
        list[Path], typer.Argument(metavar="CTM...", help="Each system's CTM or decode folder.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CTM file. Default: stdout.")
    ] = None,
    weights: InputWeights = None,
    method: Annotated[
        Literal["maxconf", "avgconf", "meth1"] | None,
        typer.Option(help="How a word's confidences are pooled. Default: maxconf."),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The weight of votes against confidence. Default: 0.5.")
    ] = None,
    null_confidence: Annotated[
        float | None, typer.Option(help="Of a vote for no word. Default: 0.7.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Combine several systems' timed words by voting, as NIST's ROVER does."""
    from asr.evaluate.ctm import format_ctm, write_ctm
    from asr.results.rover import rover as vote

    options = given(method=method, alpha=alpha, null_confidence=null_confidence)
    words = vote(systems, weights, **options, encoding=encoding)
    if output:
        write_ctm(output, words)
    else:
        print(format_ctm(words), end="")
