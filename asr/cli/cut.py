"""`asr cut`: from long recordings with their texts to a corpus of clips."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Json,
    OptionalModel,
    Output,
    exit_if_skipped,
    show,
)
from asr.cli.train import Corpora, Language


@command("Prepare data", rank=15)
def cut(
    corpora: Corpora,
    output: Output,
    model: OptionalModel = None,
    lexicon: Annotated[
        str | None,
        typer.Option(help="A file, `cmudict` or `graphemes`. Without --model, train a model."),
    ] = None,
    language: Language = None,
    longest: Annotated[
        float, typer.Option(min=2, max=60, metavar="SECONDS", help="The longest clip.")
    ] = 15.0,
    work: Annotated[Path | None, typer.Option(help="Keep alignments here, to resume.")] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Cut long recordings at pauses into clips that match their texts."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.files import load_lexicon
    from asr.recognize.model import load_model
    from asr.train.long.dataset import cut_corpus

    cuts = cut_corpus(
        [read_corpus(each, encoding, allow_commands) for each in corpora],
        output,
        load_model(model) if model else None,
        lexicon=load_lexicon(lexicon, encoding) if lexicon else None,
        language=language,
        longest=longest,
        work=work,
        workers=Workers(jobs),
    )
    show(cuts.figures(), as_json)
    exit_if_skipped(cuts.skipped)
