"""`asr align`: word and phone times for recordings with their texts."""

import logging
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.options import AllowCommands, Encoding, Jobs, Output, exit_if_skipped, show_table
from asr.cli.transcribe import OptionalModel

log = logging.getLogger(__name__)

_SHOWN = 10


def align(
    path: Annotated[Path, typer.Argument(metavar="CORPUS", help="A corpus, or one recording.")],
    output: Output,
    text: Annotated[
        Path | None, typer.Argument(metavar="[TEXT]", help="The recording's text or TextGrid.")
    ] = None,
    model: OptionalModel = None,
    words: Annotated[Path | None, typer.Option(help="A lexicon of words to add or change.")] = None,
    language: Annotated[str | None, typer.Option(help="For numbers in the text.")] = None,
    check: Annotated[
        Literal["all", "suspect", "none"],
        typer.Option(help="Where to look for faults in the text."),
    ] = "suspect",
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Write word and phone times as CTMs and TextGrids, and list the files that fit worst."""
    from asr.align.aligner import Aligner
    from asr.corpus.folders import read_audio_with_text
    from asr.corpus.layouts import read_corpus
    from asr.corpus.utterance import Corpus
    from asr.lexicon.files import load_lexicon
    from asr.writers.alignments import REPORT, align_to_folder

    if text:
        corpus = Corpus(tuple(read_audio_with_text(path, text, encoding)))
    else:
        corpus = read_corpus(path, encoding, allow_commands)
    added = load_lexicon(words, encoding).entries if words else None
    aligner = Aligner(model, words=added, language=language, check=check, jobs=jobs)
    done, skipped = align_to_folder(aligner, corpus, output)
    faults = "wrong", "unspoken", "untranscribed"
    rows = [
        [each.utterance.id, each.goodness, *(counts[fault] for fault in faults)]
        for each in done[:_SHOWN]
        for counts in [Counter[str](item.status for item in each.items)]
    ]
    show_table(["utterance", "goodness", *faults], rows)
    if len(done) > _SHOWN:
        log.info("These are the worst of %d; all are in %s", len(done), output / REPORT)
    exit_if_skipped(skipped)
