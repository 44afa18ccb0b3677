"""`asr distances`, `asr vocabulary-size` and `asr confusable`: commands for isolated words."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Json,
    ModelPath,
    Output,
    Plot,
    exit_if_skipped,
    show,
    show_table,
)

ErrorMeasures = Literal["standard", "efficiency"]


@command("Explain errors", rank=50)
def distances(
    model: ModelPath,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="Recordings of one word each.")],
    output: Output,
    rivals: Annotated[Path | None, typer.Option(help="More words to score, one a line.")] = None,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Score recordings of isolated words against every word, into a CSV matrix."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.isolated import corpus_distances
    from asr.lm.lists import read_list
    from asr.recognize.model import load_model

    listed = read_corpus(corpus, encoding, allow_commands)
    others = read_list(rivals, encoding) if rivals else []
    matrix, skipped = corpus_distances(load_model(model), listed.utterances, others, Workers(jobs))
    matrix.write_csv(output)
    exit_if_skipped([*listed.skipped, *skipped])


@command("Explain errors", rank=70)
def confusable(
    model: ModelPath,
    commands: Annotated[Path, typer.Argument(help="A word or a short phrase on each line.")],
    pairs: Annotated[int, typer.Option(min=1, max=1000, help="How many to list.")] = 10,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """List the commands that sound most alike to a model, before any recording."""
    from asr.base.workers import Workers
    from asr.diagnose.isolated import WordList, closest_pairs
    from asr.lm.lists import read_list
    from asr.recognize.model import load_model

    loaded = load_model(model)
    words = WordList(loaded, read_list(commands, encoding))
    closest = closest_pairs(loaded, words, pairs, Workers(jobs))
    if as_json:
        show({"pairs": [pair._asdict() for pair in closest]}, as_json)
    else:
        show_table(["first", "second", "margin"], closest)


@command("Explain errors", rank=60)
def vocabulary_size(
    matrices: Annotated[
        list[Path], typer.Argument(help="CSV or .npy distances: a row a token, a column a word.")
    ],
    predict: Annotated[
        list[int] | None, typer.Option(min=2, max=10**9, help="A size to predict. Repeatable.")
    ] = None,
    measure: Annotated[ErrorMeasures, typer.Option(help="The error to fit.")] = "standard",
    top: Annotated[int, typer.Option(min=1, max=10**6, help="Right if among this many.")] = 1,
    within: Annotated[
        float | None, typer.Option(help="Count words within this distance, instead of ranks.")
    ] = None,
    fit_up_to: Annotated[int | None, typer.Option(min=2, help="Fit to smaller sizes only.")] = None,
    similarities: Annotated[
        bool, typer.Option("--similarities", help="Higher values are nearer.")
    ] = False,
    confusions: Annotated[int, typer.Option(min=0, help="Confusable pairs to list.")] = 10,
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Model how isolated-word error grows with the size of the vocabulary."""
    from asr.diagnose.distances import read_distances
    from asr.diagnose.vocabulary import model_sizes, plot_size_model

    distances = read_distances(matrices, similarities, encoding)
    if similarities and within is not None:
        within = -within
    model = model_sizes(distances, measure, top, within, fit_up_to)
    sizes = sorted({len(distances.words), *(predict or ())})
    if plot:
        plot_size_model(plot, model, sizes[-1])
    tables: dict[str, list[dict[str, Any]]] = {
        "measured": [
            dict(zip(("size", "rivals", "efficiency", "standard"), row, strict=True))
            for row in zip(*(column.tolist() for column in model.measured), strict=True)
        ],
        "fits": [{"fit": fit.name, "r": fit.r, "parameters": fit.parameters} for fit in model.fits],
        "predicted": [
            {"size": size} | {fit.name: float(e) for fit, e in zip(model.fits, errors, strict=True)}
            for size, *errors in zip(sizes, *model.predict(sizes), strict=True)
        ],
        "confusions": [each._asdict() for each in distances.most_confusable(confusions)],
    }
    if as_json:
        show(tables, as_json)
        return
    for fit in tables["fits"]:
        fit["r"] = fit["r"] and f"{fit['r']:.4f}"
        fit["parameters"] = ", ".join(
            " ".join([name, *(f"{value:.3g}" for value in values)])
            for name, values in fit["parameters"].items()
        )
    for title, rows in tables.items():
        if rows:
            print(title.capitalize())
            show_table(list(rows[0]), [list(row.values()) for row in rows])
            print()
