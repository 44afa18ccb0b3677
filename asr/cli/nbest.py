"""`asr lattice nbest` and `rescore-nbest`: N-best lists out, and an outside LM's scores back."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from asr.cli.graphs import with_graphs
from asr.cli.lattice import app
from asr.cli.options import Encoding, Output, given

if TYPE_CHECKING:
    from asr.results.graphs import GraphSet

log = logging.getLogger(__name__)


@app.command()
@with_graphs
def nbest(
    graphs: "GraphSet",
    n: Annotated[int, typer.Option("-n", min=1, max=100_000, help="For each graph.")] = 10,
    form: Annotated[
        Literal["txt", "json"],
        typer.Option("--format", help="JSON is a list a line, with each kind of cost apart."),
    ] = "txt",
) -> None:
    """Print the best different sentences: id, rank, cost and words, parted by tabs."""
    from asr.lattice.nbest import n_best
    from asr.results.nbest import format_lists

    if form == "json":
        for lattice in graphs.accepted():
            print(*format_lists(lattice, n), sep="\n")
        return
    for utterance, graph, weights in graphs:
        for rank, sentence in enumerate(n_best(graph, weights, n), 1):
            print(utterance, rank, f"{sentence.cost:.3f}", " ".join(sentence.words), sep="\t")


@app.command("rescore-nbest")
@with_graphs
def rescore_nbest(
    graphs: "GraphSet",
    lists: Annotated[
        Path,
        typer.Argument(metavar="LISTS", help="Their JSON lists, with `log_probability` added."),
    ],
    output: Output,
    share: Annotated[
        float | None, typer.Option(help="The outside LM's part of the LM cost. Default: 0.5.")
    ] = None,
    ref: Annotated[
        Path | None, typer.Option("--ref", help="Tune the weights on these transcripts.")
    ] = None,
    tuned: Annotated[
        Path | None, typer.Option(help="Take the weights from this result of a run with --ref.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Choose among the best sentences with an outside LM's scores, into a decode folder."""
    from asr.results import rescoring
    from asr.results.interpolation import Interpolation, tune_interpolation
    from asr.results.nbest import ScoredLists

    chosen = given(share=share, lm_weight=graphs.lm_weight, word_penalty=graphs.word_penalty)
    if ref and (tuned or chosen):
        raise typer.BadParameter("--ref chooses the share, the LM weight and the word penalty")
    scores = ScoredLists(lists, encoding)  # which may be a pipe
    if ref:
        found = tune_interpolation(replace(graphs), scores, ref, encoding=encoding)
        log.info("Tuned: --share %g --lm-weight %g --word-penalty %g", *vars(found).values())
    else:
        found = replace(Interpolation.of_folder(tuned) if tuned else Interpolation(), **chosen)
    rescoring.rescore_nbest(graphs, scores, output, found)
