"""The `asr` command. Command modules import the library inside functions, to start quickly."""

import atexit
import gc
import importlib
import logging
import os
import pkgutil
import sys
from typing import get_args

import typer

import asr.cli
from asr.base.errors import InputError
from asr.cli.commands import Task, command, declared
from asr.cli.destinations import check_destinations

_UNDECLARED: dict[Task, str] = {
    "Recognise and align": "transcribe.transcribe align.align decode.decode demo.demo",
    "Train and adapt": "train.train selftrain.self_train adapt.adapt adapt.tune",
    "Models": "transcribe.bundled_model",
    "Prepare data": "corpus.validate corpus.export_kaldi lexicon.app lm.app text.app",
    "Evaluate": "score.score score.compare lattice.app",
    "Explain errors": "diagnose.diagnose diagnose.error_tree diagnose.confidence_tree"
    " diagnose.reorder isolated.distances isolated.vocabulary_size isolated.confusable",
}


def _build() -> typer.Typer:
    for module in pkgutil.iter_modules(asr.cli.__path__, "asr.cli."):
        importlib.import_module(module.name)
    for task, places in _UNDECLARED.items():
        for rank, place in enumerate(places.split(), 1):
            home, attribute = place.split(".")
            name = home if attribute == "app" else attribute.replace("_", "-")
            target = getattr(sys.modules.get(f"asr.cli.{home}"), attribute, None)
            if target and name not in declared:
                command(task, name, rank)(target)
    built = typer.Typer(
        help="Train and run HMM/GMM speech recognisers.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    tasks = get_args(Task)
    for each in sorted(declared.values(), key=lambda each: (tasks.index(each.task), each[1:3])):
        if isinstance(each.target, typer.Typer):
            built.add_typer(each.target, name=each.name)
        else:
            built.command(each.name)(each.target)
    check_destinations(built)
    return built


app = _build()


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
