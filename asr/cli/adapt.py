"""`asr adapt` and `asr tune`: fitting a trained model to new data."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    Json,
    ModelPath,
    Output,
    Transcribed,
    exit_if_skipped,
    show,
)


def adapt(
    model: ModelPath,
    corpus: Transcribed,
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
    from asr.base.locks import exclusively
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.recognize.model import check_destination, load_model, save_model
    from asr.train.adapt import adapt_model, read_groups

    check_destination(output)
    listed = read_corpus(corpus, encoding, allow_commands)
    labels = read_groups(groups, encoding) if groups else None
    adapted, skipped = adapt_model(load_model(model), listed, labels, prior_frames, Workers(jobs))
    with exclusively(output):
        save_model(adapted, output)
    exit_if_skipped(skipped)


def tune(
    model: ModelPath,
    corpus: Annotated[Path, typer.Argument(metavar="DEV", help="Held-out, transcribed speech.")],
    output: Output,
    graphs: Annotated[
        Path | None, typer.Option(help="A decode folder of DEV. Without it, DEV is decoded.")
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Set a model's weights, decision rule and confidence from held-out speech."""
    from asr.base.locks import exclusively
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.evaluate.transcripts import read_transcripts
    from asr.lattice.folder import read_lattices
    from asr.recognize.model import check_destination, load_model, save_model
    from asr.train.tuning import tune_model, tune_on_graphs

    check_destination(output)
    tuned, figures = load_model(model), {}
    skipped: list = []
    if graphs:
        references = read_transcripts(corpus, encoding)
        tuned, tuning = tune_on_graphs(tuned, read_lattices(graphs, skipped), references)
        figures = {f"wer_{rule}": rate for rule, rate in tuning.error_rates.items()}
        figures["posterior_threshold"] = tuning.threshold
    else:
        dev = read_corpus(corpus, encoding, allow_commands)
        tuned, skipped = tune_model(tuned, dev.utterances, Workers(jobs))
        skipped += dev.skipped
    with exclusively(output):
        save_model(tuned, output)
    weights, rule, normalisation = tuned.decision
    show(
        {**weights._asdict(), "decision": rule, "normalisation": normalisation, **figures}, as_json
    )
    exit_if_skipped(skipped)
