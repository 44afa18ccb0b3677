"""`asr train`: from transcribed audio to a model."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Output,
    Scheduler,
    Transcribed,
    Work,
    exit_if_skipped,
    open_workers,
    work_folder,
)

LexiconName = Annotated[str, typer.Option(help="A file, `cmudict` or `graphemes`.")]


def train(
    corpus: Transcribed,
    lexicon: LexiconName,
    output: Output,
    lm: Annotated[Path | None, typer.Option(help="Default: one from the transcripts.")] = None,
    dev: Annotated[Path | None, typer.Option(help="A corpus to tune and calibrate on.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of stages.")] = None,
    until: Annotated[str | None, typer.Option(help="The last stage to run.")] = None,
    language: Annotated[str | None, typer.Option(help="For numbers in transcripts.")] = None,
    work: Work = None,
    report: Annotated[Path | None, typer.Option(help="Default: WORK/report.html")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Train a recogniser from a flat start. Run it again to resume."""
    from asr.base.locks import exclusively
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.training import write_training_report
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.model import check_destination, save_model
    from asr.train import pipeline
    from asr.train.recipe import load_recipe

    check_destination(output)
    work = work_folder(output, work)
    with open_workers(jobs, scheduler, work) as workers:
        training = pipeline.train(
            read_corpus(corpus, encoding, allow_commands),
            load_lexicon(lexicon, encoding),
            work,
            recipe=load_recipe(recipe).until(until),
            lm=load_lm(lm, encoding) if lm else None,
            dev=read_corpus(dev, encoding, allow_commands) if dev else None,
            language=language,
            workers=workers,
        )
    with exclusively(output):
        save_model(training.model, output)
    page = report or work / "report.html"
    write_training_report(page, str(output), training.run, training.skipped)
    exit_if_skipped(training.skipped)
