"""`asr self-train`: from a little transcribed audio and much raw audio to a model."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Json,
    Output,
    Scheduler,
    Work,
    exit_if_skipped,
    given,
    open_workers,
    show,
    show_table,
    work_folder,
)
from asr.cli.train import (
    Language,
    LexiconName,
    RecipeName,
    StartModel,
    TrainingLm,
    Until,
    chosen_recipe,
    starting_model,
    store_model,
)

log = logging.getLogger(__name__)

_HEADINGS = {
    "round": "round",
    "hours_kept": "hours kept",
    "states": "states",
    "gaussians": "Gaussians",
    "mean_confidence": "confidence",
    "dev_wer": "dev WER",
}


@command("Train and adapt", rank=20)
def self_train(
    seed: Annotated[
        list[Path], typer.Argument(metavar="SEED_CORPUS...", help="Audio with transcripts.")
    ],
    pool: Annotated[Path, typer.Argument(metavar="POOL", help="Audio of any length, without.")],
    output: Output,
    lexicon: LexiconName = None,
    lm: TrainingLm = None,
    dev: Annotated[Path | None, typer.Option(help="Default: a part of the seed.")] = None,
    model: StartModel = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="At most. Default: 6.")] = None,
    select: Annotated[
        Literal["none", "speech", "threshold", "soft", "phone", "captions"] | None,
        typer.Option(help="What to train on. Default: soft, or threshold if one is given."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="The least confidence. Default: 0.3.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="A folder. Default: MODEL.report")] = None,
    clips: Annotated[
        int, typer.Option(min=0, max=1000, help="How many to write for correction.")
    ] = 100,
    recipe: RecipeName = None,
    until: Until = None,
    language: Language = None,
    work: Work = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Train on a seed, then on the model's own labels of a pool. Run it again to resume."""
    from asr.base.errors import InputError
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.train.selftraining import rounds as training
    from asr.train.selftraining.captions import read_captions
    from asr.train.selftraining.report import fill_report, report_folder, round_rows
    from asr.train.selftraining.selection import Selection

    if threshold is not None:
        select = select or "threshold"
        if select not in ("threshold", "phone", "captions"):
            raise InputError(f"--select {select} has no use for --threshold")
    start, work = starting_model(model, lexicon, output), work_folder(output, work)
    report = report or work_folder(output, None).with_suffix(".report")
    raw = read_corpus(pool, encoding, allow_commands, texts=select == "captions")
    plan = training.Plan(
        selection=Selection(**given(method=select, threshold=threshold)),
        recipe=chosen_recipe(recipe, until, start),
        captions=read_captions(raw) if select == "captions" else {},
        **given(rounds=rounds),
    )
    with report_folder(report) as out, open_workers(jobs, scheduler, work) as workers:
        result = training.self_train(
            [read_corpus(each, encoding, allow_commands) for each in seed],
            raw,
            load_lexicon(lexicon, encoding) if lexicon else None,
            work,
            lm=load_lm(lm, encoding) if lm else None,
            dev=read_corpus(dev, encoding, allow_commands) if dev else None,
            start=start,
            plan=plan,
            language=language,
            workers=workers,
        )
        store_model(result.model, output)
        fill_report(result, out, clips)
    rows = round_rows(result.rounds)
    if as_json:
        show({"best": result.best, "rounds": rows}, as_json)
    else:
        show_table(list(_HEADINGS.values()), ([row[key] for key in _HEADINGS] for row in rows))
    log.info("kept the model of round %d; the plot and transcripts are in %s", result.best, report)
    exit_if_skipped(result.skipped)
