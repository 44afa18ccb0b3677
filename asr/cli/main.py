"""The `asr` command. Command modules import the library inside functions, to start quickly."""

import atexit
import gc
import logging
import os
import sys

import typer

from asr.base.errors import InputError
from asr.cli import (
    adapt,
    align,
    corpus,
    decode,
    demo,
    diagnose,
    isolated,
    lattice,
    lexicon,
    lm,
    score,
    selftrain,
    text,
    train,
    transcribe,
)
from asr.cli.destinations import check_destinations

app = typer.Typer(
    help="Train and run HMM/GMM speech recognisers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


app.command()(transcribe.transcribe)
app.command()(align.align)
app.command()(transcribe.bundled_model)
app.command()(train.train)
app.command()(selftrain.self_train)
app.command()(decode.decode)
app.command()(adapt.adapt)
app.command()(adapt.tune)
app.command()(demo.demo)
app.command()(corpus.validate)
app.command()(corpus.export_kaldi)
app.add_typer(lexicon.app, name="lexicon")
app.add_typer(lm.app, name="lm")
app.add_typer(text.app, name="text")
app.add_typer(lattice.app, name="lattice")
app.command()(score.score)
app.command()(score.compare)
app.command()(diagnose.diagnose)
app.command()(diagnose.error_tree)
app.command()(diagnose.confidence_tree)
app.command()(diagnose.reorder)
app.command()(isolated.distances)
app.command()(isolated.vocabulary_size)
app.command()(isolated.confusable)
check_destinations(app)


def main() -> None:
    # Our threads are the parallelism; idle BLAS threads would only burn CPU.
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage, and collecting at exit frees nothing that matters.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("asr").setLevel(logging.INFO)
    try:
        app(prog_name="asr")
    except (InputError, PermissionError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: out of memory; fewer --jobs or smaller inputs need less")
