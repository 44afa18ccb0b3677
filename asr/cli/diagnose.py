"""`asr diagnose`, and the commands that grow and use trees."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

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

if TYPE_CHECKING:
    from asr.confidence.tree import WordTree
    from asr.recognize.model import Model

log = logging.getLogger(__name__)

DecodeFolder = Annotated[Path, typer.Argument(metavar="OUT", help="A folder from `asr decode`.")]
Reference = Annotated[Path, typer.Option(metavar="CORPUS", help="The audio and its transcripts.")]
DecodeLm = Annotated[
    Path | None, typer.Option(help="The decode's LM, if it has moved or OUT does not record it.")
]
Add = Annotated[list[Path] | None, typer.Option(help="A CSV file of your own columns. Repeatable.")]
Exclude = Annotated[list[str] | None, typer.Option(help="A feature to leave out. Repeatable.")]
Category = Annotated[
    list[str] | None, typer.Option(help="A column whose numbers are names. Repeatable.")
]
Leaves = Annotated[int, typer.Option(min=2, max=256, help="The most leaves of the tree.")]
Csv = Annotated[Path | None, typer.Option(help="Write the table of words as it was used.")]


@command("Explain errors", rank=10)
def diagnose(
    model: ModelPath,
    out: DecodeFolder,
    ref: Reference,
    output: Output,
    lm: DecodeLm = None,
    adapt: Annotated[
        Literal["none", "fmllr", "mllr", "both"] | None,
        typer.Option(help="How the decode adapted, if OUT does not record it."),
    ] = None,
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
    from asr.results.scoring import score_files

    loaded, corpus = _model(model, out, lm, encoding), read_corpus(ref, encoding, allow_commands)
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


@command("Explain errors", rank=20)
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


@command("Explain errors", rank=30)
def confidence_tree(
    model: ModelPath,
    out: DecodeFolder,
    ref: Reference,
    output: Output,
    lm: Annotated[
        Path | None, typer.Option(help="The decode's LM, to store in the new model as its own.")
    ] = None,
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
    from asr.diagnose.hypotheses import hypothesis_table
    from asr.evaluate.origin import read_record
    from asr.recognize.model import check_destination, load_model, save_model

    check_destination(output)
    loaded, corpus = _model(model, out, lm, encoding), read_corpus(ref, encoding, allow_commands)
    skipped = list(corpus.skipped)
    table = hypothesis_table(loaded, out, corpus.utterances, skipped, Workers(jobs))
    table = table.without(exclude or ())
    tree = table.fit(max_leaves, smallest=False)
    kept = load_model(model)
    if lm:
        kept = loaded
    elif (record := read_record(out)) and (used := record.rescoring_lm or record.lm):
        hint = "decode with that LM, or give it here with --lm to store it"
        log.warning("the tree suits %s, but %s keeps its own LM; %s", used.path, output, hint)
    with exclusively(output):
        save_model(kept.in_each_band(lambda band: replace(band, tree=tree)), output)
    if csv:
        table.write_csv(csv)
    _show_tree(tree, plot, as_json)
    exit_if_skipped(skipped)


@command("Explain errors", rank=40)
def reorder(
    model: ModelPath,
    out: DecodeFolder,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="The audio that was decoded.")],
    lm: DecodeLm = None,
    decoder_weight: Annotated[
        float | None, typer.Option(min=0, max=1000, help="The weight of a sentence's own cost.")
    ] = None,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Reorder each 100-best list by the model's confidence tree, and print the new best."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.decoded import DecodedUtterance, map_decoded
    from asr.diagnose.hypotheses import reordered_words
    from asr.recognize.trees import DECODER_WEIGHT, tree_of

    loaded, listed = _model(model, out, lm, encoding), read_corpus(corpus, encoding, allow_commands)
    tree_of(loaded)
    weight = DECODER_WEIGHT if decoder_weight is None else decoder_weight

    def best(decoded: DecodedUtterance) -> str:
        return " ".join([decoded.utterance.id, *reordered_words(decoded, weight)])

    skipped = list(listed.skipped)
    for line in map_decoded(best, loaded, out, listed.utterances, skipped, Workers(jobs)):
        print(line)
    exit_if_skipped(skipped)


def _model(model: Path, decoded: Path, lm: Path | None, encoding: str) -> "Model":
    from asr.recognize.model import load_model
    from asr.recognize.origin import decoded_with

    return decoded_with(load_model(model), decoded, lm, encoding)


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
