"""`asr error-tree` and `asr vocabulary-size`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from asr.cli.options import Encoding, Jobs, Json, show, show_table

Measures = Literal["standard", "efficiency"]
Plot = Annotated[Path | None, typer.Option(help="Draw to a .png, .svg or .pdf file.")]


def error_tree(
    table: Annotated[
        Path, typer.Argument(help="A CSV file: a row a word, and a `correct` column.")
    ],
    add: Annotated[
        list[Path] | None, typer.Option(help="A CSV file of your own columns. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A feature to leave out. Repeatable.")
    ] = None,
    category: Annotated[
        list[str] | None, typer.Option(help="A column whose numbers are names. Repeatable.")
    ] = None,
    max_leaves: Annotated[int, typer.Option(min=2, max=256, help="At most.")] = 16,
    plot: Plot = None,
    csv: Annotated[Path | None, typer.Option(help="Write the table as it was used.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the tree.")] = None,
    encoding: Encoding = "utf-8",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Find which features of words go with recognition errors."""
    from asr.diagnose.rules import importances, plot_tree, rules
    from asr.diagnose.table import read_table

    words = read_table(table, category or (), encoding)
    for path in add or ():
        words = words.joined(path, category or (), encoding)
    words = words.without(exclude or ())
    tree = words.fit(max_leaves)
    if plot:
        plot_tree(plot, tree)
    if csv:
        words.write_csv(csv)
    if output:
        tree.save(output)
    if as_json:
        listed = [rule._asdict() | {"error_rate": rule.error_rate} for rule in rules(tree)]
        show({"rules": listed, "importances": importances(tree)}, as_json)
        return
    print(*rules(tree), sep="\n")
    if explained := importances(tree):
        print()
        show_table(["feature", "uncertainty removed (%)"], explained.items())


def vocabulary_size(
    matrices: Annotated[
        list[Path], typer.Argument(help="CSV or .npy distances: a row a token, a column a word.")
    ],
    predict: Annotated[
        list[int] | None, typer.Option(min=2, max=10**9, help="A size to predict. Repeatable.")
    ] = None,
    measure: Annotated[Measures, typer.Option(help="The error to fit.")] = "standard",
    top: Annotated[int, typer.Option(min=1, max=10**6, help="Right if among this many.")] = 1,
    threshold: Annotated[
        float | None, typer.Option(help="Count words within this distance, instead of ranks.")
    ] = None,
    fit_up_to: Annotated[int | None, typer.Option(min=2, help="Fit to smaller sizes only.")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Higher values are nearer.")] = False,
    confusions: Annotated[int, typer.Option(min=0, help="Confusable pairs to list.")] = 10,
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Model how isolated-word error grows with the size of the vocabulary."""
    from asr.diagnose.distances import read_distances
    from asr.diagnose.vocabulary import model_sizes, plot_size_model

    distances = read_distances(matrices, scores, encoding)
    if scores and threshold is not None:
        threshold = -threshold
    model = model_sizes(distances, measure, top, threshold, fit_up_to)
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
