"""`asr validate` and `asr export-kaldi`."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from asr.cli.commands import command
from asr.cli.options import (
    SOME_SKIPPED,
    AllowCommands,
    Channel,
    Encoding,
    Jobs,
    Json,
    Output,
    exit_if_skipped,
    show,
)

log = logging.getLogger(__name__)

CorpusPath = Annotated[Path, typer.Argument(metavar="CORPUS", help="In any layout.")]


@command("Prepare data", rank=10)
def validate(
    path: CorpusPath,
    lexicon: Annotated[str | None, typer.Option(help="Also list the words it lacks.")] = None,
    as_json: Json = False,
    channel: Channel = "auto",
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Report all of a corpus's problems at once. Exits with 3 if it has any."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.corpus.validate import validate_corpus
    from asr.lexicon.check import coverage
    from asr.lexicon.files import load_lexicon

    corpus = read_corpus(path, encoding, allow_commands, channel=channel)
    covered = coverage(load_lexicon(lexicon, encoding), corpus.tokens()) if lexicon else None
    report = validate_corpus(corpus, Workers(jobs))
    figures: dict[str, Any] = report._asdict()
    figures["problems"] = [problem._asdict() for problem in report.problems]
    if covered:
        figures |= {"missing_rate": covered.missing_rate, "missing_words": covered.missing}
    if not as_json:
        for problem in report.problems:
            print(f"{problem.id}: {problem.reason}")
        figures["problems"] = len(report.problems)
        figures["rates"] = ", ".join(f"{rate} Hz ({n})" for rate, n in report.rates.items())
        if covered:
            figures["missing_words"] = " ".join(covered.missing) or None
    show(figures, as_json)
    if report.problems:
        raise typer.Exit(SOME_SKIPPED)


@command("Prepare data", rank=80)
def export_kaldi(
    path: CorpusPath,
    output: Output,
    features: Annotated[bool, typer.Option("--features", help="Also write MFCCs.")] = False,
    rate: Annotated[int, typer.Option(help="In Hz, that the MFCCs are made at.")] = 16000,
    channel: Channel = "auto",
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Write a corpus as a Kaldi data directory."""
    from asr.base.workers import Workers
    from asr.corpus import export
    from asr.corpus.layouts import read_corpus
    from asr.frontend.export import export_features
    from asr.frontend.mfcc import MfccSettings

    mfcc = MfccSettings(rate=rate)
    corpus = read_corpus(path, encoding, allow_commands, channel=channel)
    workers = Workers(jobs)
    add = partial(export_features, mfcc=mfcc, workers=workers) if features else None
    skipped = export.export_kaldi(corpus, output, workers, add)
    log.info("Wrote %s", output)
    exit_if_skipped(skipped)
