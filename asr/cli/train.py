"""`asr train`: from transcribed audio to a model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.base.errors import InputError
from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Output,
    Scheduler,
    Work,
    exit_if_skipped,
    open_workers,
    work_folder,
)

if TYPE_CHECKING:
    from asr.recognize.model import Model
    from asr.train.recipe import Recipe

Corpora = Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Audio with transcripts.")]
LexiconName = Annotated[
    str | None, typer.Option(help="A file, `cmudict` or `graphemes`. Default: that of --model.")
]
TrainingLm = Annotated[
    Path | None, typer.Option(help="Default: that of --model, or one from the transcripts.")
]
StartModel = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Go on from this model, or from `bundled`.")
]
RecipeName = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="A bundled recipe, or a TOML file.")
]
Until = Annotated[str | None, typer.Option(help="The last stage to run.")]
Language = Annotated[str | None, typer.Option(help="For numbers in transcripts.")]


@command("Train and adapt", rank=10)
def train(
    corpora: Corpora,
    output: Output,
    lexicon: LexiconName = None,
    lm: TrainingLm = None,
    dev: Annotated[Path | None, typer.Option(help="A corpus to tune and calibrate on.")] = None,
    model: StartModel = None,
    recipe: RecipeName = None,
    until: Until = None,
    language: Language = None,
    work: Work = None,
    report: Annotated[Path | None, typer.Option(help="Default: WORK/report.html")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Train a recogniser from a flat start or from a model. Run it again to resume."""
    from asr.corpus.layouts import read_corpus
    from asr.diagnose.training import write_training_report
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.train.pipeline import train_model

    start, work = starting_model(model, lexicon, output), work_folder(output, work)
    page = report or work / "report.html"
    if not report and page.exists() and not (work / ".lock").exists():  # never a work folder
        raise InputError("was not written by asr; name another page with --report", page)
    with open_workers(jobs, scheduler, work) as workers:
        training = train_model(
            [read_corpus(each, encoding, allow_commands) for each in corpora],
            load_lexicon(lexicon, encoding) if lexicon else None,
            work,
            recipe=chosen_recipe(recipe, until, start),
            lm=load_lm(lm, encoding) if lm else None,
            dev=read_corpus(dev, encoding, allow_commands) if dev else None,
            start=start,
            language=language,
            workers=workers,
        )
    store_model(training.model, output)
    write_training_report(page, str(output), training.run, training.skipped)
    exit_if_skipped(training.skipped)


def starting_model(model: Path | None, lexicon: str | None, output: Path) -> "Model | None":
    """Load --model, after the checks that should come before any work."""
    from asr.recognize.model import check_destination, load_model

    if not (lexicon or model):
        raise InputError("give a lexicon with --lexicon, or a model to start from with --model")
    check_destination(output)
    return load_model(model) if model else None


def chosen_recipe(name: str | None, until: str | None, start: "Model | None") -> "Recipe | None":
    """What --recipe and --until make of the model's recipe, or of the default one."""
    from asr.train.continuation import completed, recipe_of
    from asr.train.recipe import load_recipe
    from asr.train.steps.network import trainable

    if name is None and until is None:
        return None
    base = recipe_of(start) if start else None
    base = base and replace(base, stages=trainable(base.stages))
    if base and until and until not in base.names:
        base = completed(base)
    return load_recipe(name, base).until(until)


def store_model(model: "Model", output: Path) -> None:
    from asr.base.locks import exclusively
    from asr.recognize.model import save_model

    with exclusively(output):
        save_model(model, output)
