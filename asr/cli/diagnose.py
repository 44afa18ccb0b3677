"""`asr diagnose`, and the commands that grow and use trees."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Json,
    ModelPath,
    OneThread,
    Output,
    Plot,
    exit_if_skipped,
    show,
    show_table,
)

if TYPE_CHECKING:
    from asr.confidence.tree import WordTree
    from asr.recognize.model import Model

log = logging.getLogger(__name__)

Decoded = Annotated[Path, typer.Argument(metavar="OUT", help="A folder from `asr decode`.")]
Reference = Annotated[Path, typer.Option(metavar="CORPUS", help="The audio and its transcripts.")]
DecodeLm = Annotated[Path | None, typer.Option(help="The LM that the decode was given, if any.")]
Add = Annotated[list[Path] | None, typer.Option(help="A CSV file of your own columns. Repeatable.")]
Exclude = Annotated[list[str] | None, typer.Option(help="A feature to leave out. Repeatable.")]
Category = Annotated[
    list[str] | None, typer.Option(help="A column whose numbers are names. Repeatable.")
]
Leaves = Annotated[int, typer.Option(min=2, max=256, help="Of the tree.")]
Csv = Annotated[Path | None, typer.Option(help="Write the table of words as it was used.")]


def diagnose(
    model: ModelPath,
    out: Decoded,
    ref: Reference,
    output: Output,
    lm: DecodeLm = None,
    adapt: Annotated[bool, typer.Option(help="Whether the decode adapted to speakers.")] = True,
    include: Annotated[
        list[str] | None, typer.Option(help="`speaker` or `neighbours`, as features. Repeatable.")
    ] = None,
    exclude: Exclude = None,
    add: Add = None,
    category: Category = None,
    max_leaves: Leaves = 16,
    csv: Csv = None,
    sample: Annotated[int, typer.Option(min=1, help="The most utterances to align.")] = 2000,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
    as_json: Json = False,
) -> None:
    """Explain a decode's errors on one HTML page."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.breakdowns import errors_by_cause
    from asr.diagnose.examination import examine
    from asr.diagnose.findings import findings
    from asr.diagnose.report import tree_table, write_report
    from asr.evaluate.scoring import score_files

    loaded, corpus = _model(model, lm, encoding), read_corpus(ref, encoding, allow_commands)
    score = score_files(ref, out, encoding=encoding)
    examination = examine(loaded, out, corpus, score, Workers(jobs), sample=sample, adapt=adapt)
    choices = include or (), exclude or (), add or (), category or ()
    table = tree_table(examination.table, *choices, encoding)
    found, tree = findings(examination), table.fit(max_leaves)
    write_report(output, str(out), corpus, examination, found, tree)
    if csv:
        table.write_csv(csv)
    if as_json:
        listed = [finding._asdict() for finding in found]
        facts = {"findings": listed, "causes": errors_by_cause(examination)}
        show(score.figures() | facts | _tree_facts(tree), as_json)
    else:
        for finding in found:
            log.info("%s. %s", finding.title, finding.evidence)
    exit_if_skipped([*corpus.skipped, *examination.skipped])


def error_tree(
    table: Annotated[
        Path, typer.Argument(help="A CSV file: a row a word, and a `correct` column.")
    ],
    add: Add = None,
    exclude: Exclude = None,
    category: Category = None,
    max_leaves: Leaves = 16,
    plot: Plot = None,
    csv: Csv = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the tree.")] = None,
    encoding: Encoding = "utf-8",
    jobs: OneThread = None,
    as_json: Json = False,
) -> None:
    """Find which features of words go with recognition errors."""
    from asr.diagnose.table import read_table

    words = read_table(table, category or (), encoding)
    for path in add or ():
        words = words.joined(path, category or (), encoding)
    words = words.without(exclude or ())
    tree = words.fit(max_leaves)
    if csv:
        words.write_csv(csv)
    if output:
        tree.save(output)
    _show_tree(tree, plot, as_json)


def confidence_tree(
    model: ModelPath,
    out: Decoded,
    ref: Reference,
    output: Output,
    lm: DecodeLm = None,
    exclude: Exclude = None,
    max_leaves: Leaves = 32,
    plot: Plot = None,
    csv: Csv = None,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
    as_json: Json = False,
) -> None:
    """Grow a confidence tree on a decode of held-out speech, and write the model with it."""
    from asr.base.locks import exclusively
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.decoded import hypothesis_table
    from asr.recognize.model import check_destination, save_model

    check_destination(output)
    loaded, corpus = _model(model, lm, encoding), read_corpus(ref, encoding, allow_commands)
    skipped = list(corpus.skipped)
    table = hypothesis_table(loaded, out, corpus.utterances, skipped, Workers(jobs))
    table = table.without(exclude or ())
    tree = table.fit(max_leaves, smallest=False)
    with exclusively(output):
        save_model(replace(loaded, tree=tree), output)
    if csv:
        table.write_csv(csv)
    _show_tree(tree, plot, as_json)
    exit_if_skipped(skipped)


def reorder(
    model: ModelPath,
    out: Decoded,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="The audio that was decoded.")],
    lm: DecodeLm = None,
    decoder_weight: Annotated[
        float | None, typer.Option(min=0, max=1000, help="Of a sentence's own cost; 0 ignores it.")
    ] = None,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Reorder each 100-best list by the model's confidence tree, and print the new best."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.decoded import Stored, map_stored
    from asr.recognize import trees

    loaded, listed = _model(model, lm, encoding), read_corpus(corpus, encoding, allow_commands)
    weight = trees.DECODER_WEIGHT if decoder_weight is None else decoder_weight

    def best(stored: Stored) -> str:
        rated = trees.rate_sentences(loaded, stored.graph, stored.snr)
        return " ".join([stored.utterance.id, *trees.reorder(*rated, weight)[0].words])

    skipped = list(listed.skipped)
    for line in map_stored(best, loaded, out, listed.utterances, skipped, Workers(jobs)):
        print(line)
    exit_if_skipped(skipped)


def _model(folder: Path, lm: Path | None, encoding: str) -> "Model":
    from asr.lm.files import load_lm
    from asr.recognize.model import load_model

    model = load_model(folder)
    return model.with_language(load_lm(lm, encoding)) if lm else model


def _tree_facts(tree: "WordTree") -> dict:
    from asr.diagnose.rules import importances, rules

    listed = [rule._asdict() | {"error_rate": rule.error_rate} for rule in rules(tree)]
    return {"rules": listed, "importances": importances(tree)}


def _show_tree(tree: "WordTree", plot: Path | None, as_json: bool) -> None:
    from asr.diagnose.rules import importances, plot_tree, rules

    if plot:
        plot_tree(plot, tree)
    if as_json:
        show(_tree_facts(tree), as_json)
        return
    print(*rules(tree), sep="\n")
    if explained := importances(tree):
        print()
        show_table(["feature", "uncertainty removed (%)"], explained.items())
