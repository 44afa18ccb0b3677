"""`asr lm`: language models."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.options import Encoding, Json, Output, show

app = typer.Typer(help="Build and measure language models.", no_args_is_help=True)
log = logging.getLogger(__name__)

Model = Annotated[Path, typer.Argument(metavar="LM", help="Binary, ARPA, JSGF or a phrase list.")]
Texts = Annotated[list[Path], typer.Argument(metavar="TEXT...", help="A sentence a line.")]


@app.command()
def train(
    texts: Texts,
    output: Output,
    order: Annotated[int, typer.Option(help="The longest n-gram.")] = 3,
    lexicon: Annotated[str | None, typer.Option(help="Other words become <unk>.")] = None,
    cutoffs: Annotated[str, typer.Option(help="Drop n-grams this rare, by order: 0,2,3.")] = "0",
    smoothing: Literal["kneser-ney", "absolute", "katz"] = "kneser-ney",
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Keep case and punctuation.")
    ] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Estimate an n-gram model. It is written as ARPA if the name ends in .arpa or .arpa.gz."""
    from asr.lm.estimate import estimate_lm
    from asr.lm.files import save_lm
    from asr.lm.tokens import read_tokens

    try:
        limits = [int(cutoff) for cutoff in cutoffs.split(",")]
    except ValueError:
        raise typer.BadParameter("expected numbers such as 0,2,3", param_hint="--cutoffs") from None
    vocabulary = None
    if lexicon not in (None, "graphemes"):
        from asr.lexicon.files import load_lexicon

        vocabulary = load_lexicon(lexicon).entries
    lm = estimate_lm(read_tokens(texts, vocabulary, encoding, verbatim), order, limits, smoothing)
    save_lm(lm, output)
    log.info("%s: %d words, %d n-grams", output, len(lm.words), len(lm.automaton.word))


@app.command()
def perplexity(
    model: Model, texts: Texts, as_json: Json = False, encoding: Encoding = "utf-8"
) -> None:
    """Measure how well a model predicts a text."""
    from asr.lm import scoring
    from asr.lm.files import load_lm
    from asr.lm.tokens import read_tokens

    lm = load_lm(model, encoding)
    show(scoring.perplexity(lm, read_tokens(texts, lm.index, encoding))._asdict(), as_json)
