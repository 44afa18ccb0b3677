"""`asr self-train`: from a little transcribed audio and much raw audio to a model."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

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

log = logging.getLogger(__name__)

_HEADINGS = {
    "round": "round",
    "hours_kept": "hours kept",
    "states": "states",
    "gaussians": "Gaussians",
    "mean_confidence": "confidence",
    "dev_wer": "dev WER",
}
_STUDY_HEADINGS = {"pool_wer": "pool WER", "pool_per": "pool PER"}


def self_train(
    seed: Annotated[Path, typer.Argument(metavar="SEED_CORPUS", help="Audio with transcripts.")],
    pool: Annotated[Path, typer.Argument(metavar="POOL", help="Audio of any length, without.")],
    output: Output,
    lexicon: Annotated[
        str | None, typer.Option(help="A file, `cmudict` or `graphemes`. Default: that of --model.")
    ] = None,
    lm: Annotated[Path | None, typer.Option(help="Default: that of --model, or the seed.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Default: a part of the seed.")] = None,
    model: Annotated[Path | None, typer.Option(help="Start from this model.")] = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="At most. Default: 6.")] = None,
    select: Annotated[
        Literal["none", "speech", "threshold", "soft", "phone", "captions", "oracle"] | None,
        typer.Option(help="What to train on. Default: soft, or threshold if one is given."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="The least confidence. Default: 0.3.")
    ] = None,
    reference: Annotated[
        Path | None, typer.Option(help="The pool's true transcripts, for a study.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="A folder. Default: MODEL.report")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of stages.")] = None,
    until: Annotated[str | None, typer.Option(help="The last stage to run.")] = None,
    language: Annotated[str | None, typer.Option(help="For numbers in transcripts.")] = None,
    work: Work = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Train on a seed, then on what the model hears in a pool. Run it again to resume."""
    from asr.base.errors import InputError
    from asr.base.locks import exclusively
    from asr.corpus.layouts import read_corpus
    from asr.evaluate.transcripts import read_transcripts
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.model import check_destination, load_model, save_model
    from asr.train.recipe import load_recipe
    from asr.train.selftraining import rounds as training
    from asr.train.selftraining.captions import read_captions
    from asr.train.selftraining.report import check_report_folder, round_rows, write_report
    from asr.train.selftraining.selection import Selection

    if not (lexicon or model):
        raise InputError("give a lexicon with --lexicon, or a model to start from with --model")
    if threshold is not None:
        select = select or "threshold"
        if select not in ("threshold", "phone", "captions"):
            raise InputError(f"--select {select} has no use for --threshold")
    work = work_folder(output, work)
    report = report or work_folder(output, None).with_suffix(".report")
    check_destination(output)
    check_report_folder(report)
    start, raw = load_model(model) if model else None, read_corpus(pool, encoding, allow_commands)
    plan = training.Plan(
        selection=Selection(**given(method=select, threshold=threshold)),
        recipe=load_recipe(recipe).until(until),
        captions=read_captions(raw, encoding) if select == "captions" else {},
        references=read_transcripts(reference, encoding) if reference else {},
        **given(rounds=rounds),
    )
    with open_workers(jobs, scheduler, work) as workers:
        result = training.self_train(
            read_corpus(seed, encoding, allow_commands),
            raw,
            start.lexicon() if start and not lexicon else load_lexicon(str(lexicon), encoding),
            work,
            lm=load_lm(lm, encoding) if lm else None,
            dev=read_corpus(dev, encoding, allow_commands) if dev else None,
            start=start,
            plan=plan,
            language=language,
            workers=workers,
        )
    with exclusively(output):
        save_model(result.model, output)
    write_report(result, report)
    rows, headings = round_rows(result.rounds), _HEADINGS | (_STUDY_HEADINGS if reference else {})
    if as_json:
        show({"best": result.best, "rounds": rows}, as_json)
    else:
        show_table(list(headings.values()), ([row[key] for key in headings] for row in rows))
    log.info("kept the model of round %d; the plot and transcripts are in %s", result.best, report)
    exit_if_skipped(result.skipped)
