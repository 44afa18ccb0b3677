"""Options and output that commands share."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.messages import be_verbose, report

SOME_SKIPPED = 3


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, UnicodeError):
        raise typer.BadParameter(f"no encoding is called {name}") from None
    return name


def _channel(value: str | int) -> str | int:
    return value - 1 if isinstance(value, int) else value


def _word_or_number(*words: str) -> Callable[[Any], str | int]:
    def parse(value: Any) -> str | int:
        if value in words:
            return value
        if not (str(value).isdecimal() and 1 <= int(str(value)[:9]) <= 1000):
            raise typer.BadParameter(f"must be {', '.join(words)} or a number from 1 to 1000")
        return int(value)

    return parse


# The library's own lists would import numpy, which `--help` has no time for.
Rule = Literal["map", "posterior", "tfer", "consensus"]
Measure = Literal["maximum", "middle", "mean", "edge", "overlap", "nbest", "stability", "density"]

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model's folder, or `bundled`.")]
OptionalModel = Annotated[
    Path | None,
    typer.Option("--model", metavar="MODEL", help="A model's folder. Default: `bundled`."),
]
Words = Annotated[Path | None, typer.Option("--words", help="A lexicon of words to add or change.")]
GraphFolder = Annotated[
    Path | None, typer.Option("--graphs", help="A folder to store word graphs in.")
]
FromGraphs = Annotated[
    Path | None,
    typer.Option("--from-graphs", help="Use this decode folder's word graphs, and do not search."),
]
Channel = Annotated[
    Any,  # "auto", "mix", "split", or an index from 0; typer has no unions
    typer.Option(
        "--channel",
        metavar="auto|mix|split|N",
        help="Mix a recording's channels, take each apart, or take only channel N, from 1.",
        parser=_word_or_number("auto", "mix", "split"),
        callback=_channel,
    ),
]
Speakers = Annotated[
    Any,  # "auto", a count, or None
    typer.Option(
        "--speakers",
        metavar="auto|N",
        help="How many people speak in a recording.",
        parser=_word_or_number("auto"),
    ),
]
Transcribed = Annotated[Path, typer.Argument(metavar="CORPUS", help="Audio with transcripts.")]
Work = Annotated[Path | None, typer.Option(help="For cached stages. Default: MODEL.work")]
Plot = Annotated[Path | None, typer.Option(help="Draw to a .png, .svg or .pdf file.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
LeastMatch = Annotated[
    float, typer.Option(min=0, max=1, help="Under a grammar, reject less likely matches.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The most threads. Default: every core.")
]
Verbose = Annotated[
    bool,
    typer.Option("--verbose", "-v", help="Report each step and its time.", callback=be_verbose),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Encoding = Annotated[str, typer.Option(help="Of text files.", callback=_known_encoding)]
AllowCommands = Annotated[
    bool, typer.Option("--allow-commands", help="Run the shell commands that a corpus lists.")
]


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.replace(",", " ").split()]
    except ValueError:
        raise typer.BadParameter("must be numbers with commas between, such as 2,1") from None


InputWeights = Annotated[
    Any,  # a list of numbers, or None
    typer.Option(metavar="W,W...", parser=_numbers, help="One for each input, such as 3,1."),
]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def work_folder(model: Path, work: Path | None) -> Path:
    return work or model.resolve().with_name(f"{model.resolve().name}.work")


def open_workers(jobs: int | None, scheduler: str | None, folder: Path) -> AbstractContextManager:
    """Threads, or a cluster whose workers all see `folder`."""
    from asr.base.workers import Workers

    if scheduler is None:
        return nullcontext(Workers(jobs))
    try:
        from asr.base.cluster import connect
    except ModuleNotFoundError as error:
        message = f"--scheduler needs {error.name}: install asr with its `cluster` extra"
        raise InputError(message) from None
    return connect(scheduler, folder)


def show(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print named figures, for a program or for a person."""
    if as_json:
        print(json.dumps(figures))
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        print(f"{name.replace('_', ' '):{width}}  {_cell(value)}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 1 else f"{value:.3f}"
    return "-" if value is None else str(value)


def exit_if_skipped(skipped: Sequence[tuple[str, str]]) -> None:
    for name, reason in skipped:
        report(f"skipped {name}: {reason}")
    if skipped:
        raise typer.Exit(SOME_SKIPPED)
