"""`asr update`: giving a stored model another LM, lexicon or language."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from asr.cli.commands import command
from asr.cli.options import Encoding, ModelPath, Output, Words
from asr.cli.train import Language, store_model

log = logging.getLogger(__name__)


@command("Models", rank=20)
def update(
    model: ModelPath,
    output: Output,
    lm: Annotated[Path | None, typer.Option(help="An LM or a grammar in place of its own.")] = None,
    lexicon: Annotated[
        str | None, typer.Option(help="A file, `cmudict` or `graphemes`, in place of its own.")
    ] = None,
    words: Words = None,
    language: Language = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Change a model's LM, lexicon or words for good. Its acoustics stay as they are."""
    from asr.base.errors import InputError
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.model import check_destination, load_model
    from asr.train.corpora import transcript_language

    if not (lm or lexicon or words or language):
        raise InputError("give what to change: --lm, --lexicon, --words or --language")
    check_destination(output)
    changed = load_model(model)
    if lm or lexicon:
        new_lexicon = load_lexicon(lexicon, encoding) if lexicon else None
        changed = changed.with_language(load_lm(lm, encoding) if lm else None, new_lexicon)
    if words:
        changed = changed.with_words(load_lexicon(words, encoding).entries)
    if language:
        code = transcript_language(changed.lexicon(), language)
        changed = changed.in_each_band(lambda each: replace(each, language=code))
    store_model(changed, output)
    if lm and changed.calibration:
        log.info("weights and confidence were fitted with the old LM; `asr tune` fits them again")
