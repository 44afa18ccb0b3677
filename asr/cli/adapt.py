"""`asr adapt` and `asr tune`: fitting a trained model to new data."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Encoding,
    FromGraphs,
    Jobs,
    Json,
    ModelPath,
    Output,
    exit_if_skipped,
    show,
)
from asr.cli.train import Corpora, store_model


@command("Train and adapt", rank=30)
def adapt(
    model: ModelPath,
    corpora: Corpora,
    output: Output,
    groups: Annotated[
        Path | None, typer.Option(help="Lines of `speaker label`: make a set for each label.")
    ] = None,
    prior_frames: Annotated[
        float, typer.Option(min=0.1, max=1e6, help="What each old Gaussian counts as.")
    ] = 30.0,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Adapt a model to a transcribed speaker, domain or channel, by MAP."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.recognize.model import check_destination, load_model
    from asr.train.adapt import adapt_model, read_groups

    check_destination(output)
    listed = [read_corpus(each, encoding, allow_commands) for each in corpora]
    labels = read_groups(groups, encoding) if groups else None
    adapted, skipped = adapt_model(load_model(model), listed, labels, prior_frames, Workers(jobs))
    store_model(adapted, output)
    exit_if_skipped(skipped)


@command("Train and adapt", rank=40)
def tune(
    model: ModelPath,
    corpus: Annotated[Path, typer.Argument(metavar="DEV", help="Held-out, transcribed speech.")],
    output: Output,
    from_graphs: FromGraphs = None,
    lm: Annotated[
        Path | None, typer.Option(help="Tune with this LM, which the new model then holds.")
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Set a model's weights, decision rule and confidence from held-out speech."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.recognize.model import check_destination, load_model
    from asr.recognize.origin import LanguageFiles
    from asr.train.bands import is_for_narrowband, variant
    from asr.train.stored_graphs import tune_on_decode
    from asr.train.tuning import tune_model

    check_destination(output)
    loaded, figures = load_model(model), {}
    if from_graphs:
        given = from_graphs, corpus, lm, encoding, allow_commands
        tuned, decision, tuning, skipped = tune_on_decode(loaded, *given)
        figures = {f"wer_{rule}": rate for rule, rate in tuning.error_rates.items()}
        figures["posterior_threshold"] = tuning.threshold
    else:
        dev, files = (
            read_corpus(corpus, encoding, allow_commands),
            LanguageFiles(lm, encoding=encoding),
        )
        tuned, skipped = tune_model(files.apply(loaded), dev, Workers(jobs))
        decision = variant(tuned, is_for_narrowband(tuned, dev.utterances)).decision
        skipped += dev.skipped
    store_model(tuned, output)
    weights, rule, normalisation = decision
    show(
        {**weights._asdict(), "decision": rule, "normalisation": normalisation, **figures}, as_json
    )
    exit_if_skipped(skipped)
