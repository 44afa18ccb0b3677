"""`asr export`: frame alignments and features for other toolkits."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Channel,
    Encoding,
    Jobs,
    ModelPath,
    Output,
    exit_if_skipped,
)


@command("Models", rank=60)
def export(
    model: ModelPath,
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="Audio, with or without transcripts.")
    ],
    output: Output,
    kind: Annotated[
        Literal["kaldi", "numpy"],
        typer.Option("--format", help="Archives with script files, or ID.npz files."),
    ] = "kaldi",
    fmllr: Annotated[bool, typer.Option(help="Adapt the features to each speaker.")] = True,
    loglikes: Annotated[
        bool, typer.Option("--loglikes", help="Also write every tied state's log likelihood.")
    ] = False,
    channel: Channel = "auto",
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Write each frame's tied state, phone, features and weight."""
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.recognize.frames import align_frames
    from asr.writers.frames import write_frames

    listed = read_corpus(corpus, encoding, allow_commands, channel=channel)
    results = align_frames(model, listed, fmllr=fmllr, workers=Workers(jobs))
    exit_if_skipped(write_frames(results, output, kind, loglikes))
