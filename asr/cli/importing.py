"""`asr import`: a model of Kaldi or MFA as one of ours."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from asr.cli.commands import command
from asr.cli.options import Encoding, Output

log = logging.getLogger(__name__)


@command("Models", name="import", rank=30)
def import_(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="An MFA zip, or a Kaldi folder with final.mdl.")
    ],
    lexicon: Annotated[str, typer.Option(help="A file, `cmudict` or `graphemes`.")],
    output: Output,
    lm: Annotated[
        Path | None, typer.Option(help="Needed for recognising. Default: a loop of all words.")
    ] = None,
    conf: Annotated[
        Path | None, typer.Option(help="Kaldi's mfcc.conf or plp.conf. Default: the recipe's.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="For numbers in transcripts.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Convert a GMM model of Kaldi or the Montreal Forced Aligner."""
    from asr.base.locks import exclusively
    from asr.foreign.importing import import_model
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.model import check_destination, save_model

    check_destination(output)
    words, ngrams = load_lexicon(lexicon, encoding), load_lm(lm, encoding) if lm else None
    model = import_model(source, words, ngrams, conf=conf, language=language)
    with exclusively(output):
        save_model(model, output)
    log.info("Imported %r from %s", model, model.training_data["imported_from"])
