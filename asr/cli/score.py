"""`asr score` and `asr compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.commands import command
from asr.cli.options import Encoding, Json, exit_if_skipped, show, show_table

if TYPE_CHECKING:
    from asr.evaluate.score import Score

Units = Literal["word", "character", "phone"]
Spellings = Literal["plain", "sclite", "exact"]
Samples = Literal["utterance", "speaker"]

Reference = Annotated[
    Path, typer.Argument(metavar="REF", help="A corpus, a table, or a text, trn or STM file.")
]
Hypothesis = Annotated[
    Path, typer.Argument(help="A decode folder, word graphs, a table, or a text, trn or CTM file.")
]
Unit = Annotated[Units, typer.Option(help="What to count.")]
Lexicon = Annotated[str, typer.Option(help="For --unit phone: a file, cmudict or graphemes.")]
Spelling = Annotated[
    Spellings | None,
    typer.Option(help="How words are compared. Default: sclite for trn and STM, else plain."),
]
OptionalWords = Annotated[
    bool, typer.Option("--optional-words", help="Forgive missing (words), as sclite -D does.")
]
Whole = Annotated[
    bool, typer.Option("--whole", help="Each side is one running text, such as subtitles.")
]
Ids = Annotated[bool, typer.Option("--ids", help="Lines start with ids that look like words.")]
Resample = Annotated[Samples, typer.Option(help="What the statistics take to be independent.")]
Plot = Annotated[
    Path | None, typer.Option(help="Draw DET and reliability to a .png, .svg or .pdf file.")
]


@command("Evaluate", rank=10)
def score(
    ref: Reference,
    hyp: Hypothesis,
    unit: Unit = "word",
    lexicon: Lexicon = "cmudict",
    spelling: Spelling = None,
    optional_words: OptionalWords = False,
    whole: Whole = False,
    ids: Ids = False,
    by_speaker: Annotated[
        bool, typer.Option("--by-speaker", help="Add a table by speaker.")
    ] = False,
    confusions: Annotated[int, typer.Option(min=0, help="List this many common errors.")] = 0,
    alignments: Annotated[bool, typer.Option("--alignments", help="Show each utterance.")] = False,
    resample: Resample = "utterance",
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Count a hypothesis's errors against a reference, as NIST's sclite does."""
    reading = {"spelling": spelling, "optional_words": optional_words, "whole": whole, "ids": ids}
    (result,) = _scores(ref, [hyp], unit, lexicon, encoding, plot, reading)
    figures = _figures(result, resample, as_json)
    tables: dict[str, list[dict[str, Any]]] = {}
    if by_speaker:
        tables["speakers"] = [_speaker_row(*each) for each in result.by_speaker().items()]
    if confusions:
        tables["confusions"] = [
            {"reference": said, "hypothesis": heard, "count": count}
            for said, heard, count in result.confusions()[:confusions]
        ]
    if as_json:
        if alignments:
            figures["alignments"] = {each.id: each.alignment.rows for each in result.utterances}
        show(figures | tables, as_json)
    else:
        for each in result.utterances if alignments else ():
            print(each.id, each.alignment.side_by_side(), sep="\n", end="\n\n")
        for rows in filter(None, tables.values()):
            show_table(list(rows[0]), [list(row.values()) for row in rows])
            print()
        show(figures, as_json)
    exit_if_skipped(result.skipped)


@command("Evaluate", rank=20)
def compare(
    ref: Reference,
    first: Hypothesis,
    second: Hypothesis,
    unit: Unit = "word",
    lexicon: Lexicon = "cmudict",
    spelling: Spelling = None,
    optional_words: OptionalWords = False,
    whole: Whole = False,
    ids: Ids = False,
    resample: Resample = "utterance",
    plot: Plot = None,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Test whether two systems' error rates differ by more than chance."""
    reading = {"spelling": spelling, "optional_words": optional_words, "whole": whole, "ids": ids}
    a, b = _scores(ref, [first, second], unit, lexicon, encoding, plot, reading)
    outcome = a.compare(b, resample)
    ours, theirs = _figures(a, resample, as_json), _figures(b, resample, as_json)
    if as_json:
        show({"first": ours, "second": theirs, **outcome._asdict()}, as_json)
    else:
        rows = [(key.replace("_", " "), ours.get(key), theirs.get(key)) for key in ours | theirs]
        show_table(["", str(first), str(second)], rows)
        verdict = "The difference is within chance"
        if outcome.p_value < 0.05:
            verdict = f"{second if outcome.difference < 0 else first} is better"
        print(
            f"\nSecond minus first: {outcome.difference:+.2f} points"
            f" (95% interval {_span(outcome.interval)})."
            f"\nThe second is better on {outcome.better} {resample}s and worse on {outcome.worse}."
            f"\n{verdict} (p = {outcome.p_value:.2g}, paired permutation test)."
        )
    exit_if_skipped(list(dict.fromkeys([*a.skipped, *b.skipped])))


def _scores(
    ref: Path,
    hypotheses: list[Path],
    unit: Units,
    lexicon: str,
    encoding: str,
    plot: Path | None,
    reading: dict[str, Any],
) -> list["Score"]:
    from asr.evaluate.plots import plot_confidences
    from asr.results.scoring import score_files

    options: dict[str, Any] = reading | {"unit": unit, "encoding": encoding}
    if unit == "phone":
        from asr.lexicon.files import load_lexicon

        options["lexicon"] = load_lexicon(lexicon, encoding)
    scores = [score_files(ref, hyp, **options) for hyp in hypotheses]
    if plot:
        measures = {
            str(hyp): each.confidences
            for hyp, each in zip(hypotheses, scores, strict=True)
            if len(each.confidences[0])
        }
        if not measures:
            raise InputError("--plot needs word confidences, from a CTM file or a decode folder")
        plot_confidences(plot, measures)
    return scores


def _figures(result: "Score", resample: Samples, as_json: bool) -> dict[str, Any]:
    figures, interval = result.figures(), result.interval(resample)
    rate = {result.rate_name: figures[result.rate_name]}
    lists = {"missing": result.missing, "unmatched": result.unmatched}
    origin = result.origin.summary() if result.origin else {}
    if as_json:
        return rate | {"interval": interval} | figures | lists | {"origin": origin or None}
    counts = {name: len(ids) for name, ids in lists.items() if ids}
    return rate | {"95% interval": _span(interval)} | figures | counts | origin


def _span(interval: tuple[float, float] | None) -> str:
    return "{:.2f} to {:.2f}".format(*interval) if interval else "unknown"


def _speaker_row(speaker: str, result: "Score") -> dict[str, Any]:
    figures = result.figures()
    columns = ["utterances", f"{result.unit}s", *result.counts._fields, result.rate_name, "ser"]
    return {"speaker": speaker} | {name: figures.get(name) for name in [*columns, "nce"]}
