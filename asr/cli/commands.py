"""How a module of this package declares its commands and their place in `asr --help`."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar, get_args

import typer

Task = Literal[
    "Recognise and align",
    "Train and adapt",
    "Models",
    "Prepare data",
    "Evaluate",
    "Explain errors",
]
Target = TypeVar("Target", bound=Callable[..., None])


class Declared(NamedTuple):
    task: Task
    rank: int
    target: Callable[..., None]


declared: dict[str, Declared] = {}


def command(task: Task, name: str | None = None, rank: int = 50) -> Callable[[Target], Target]:
    """Make the decorated function a command, by default under its own name with dashes.

    `--help` lists it under `task`, lower ranks first.
    """

    def declare(target: Target) -> Target:
        key = name or target.__name__.replace("_", "-")
        declared[key] = Declared(task, rank, target)
        return target

    return declare


def command_group(task: Task, name: str, description: str, rank: int = 50) -> typer.Typer:
    """A command with sub-commands, such as `asr lm`. Add them with the result's `command`."""
    return command(task, name, rank)(typer.Typer(help=description, no_args_is_help=True))


def names_by_task() -> list[str]:
    """The declared commands, in the order of `--help`."""
    places = {name: (get_args(Task).index(each.task), each.rank) for name, each in declared.items()}
    return sorted(sorted(places), key=places.__getitem__)
