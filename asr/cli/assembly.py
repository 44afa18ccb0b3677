"""Putting the declared commands together, with the options and the guard that all of them share."""

import copy
import functools
import importlib
import inspect
import logging
import pkgutil
import time
from collections.abc import Callable, Container
from contextlib import ExitStack
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import asr.cli
from asr.cli.commands import declared, names_by_task
from asr.cli.messages import version, work_log
from asr.cli.options import Jobs, Verbose, work_folder

log = logging.getLogger(__name__)

_SHARED = {"jobs": (Jobs, None), "verbose": (Verbose, False)}


class _Commands(TyperGroup):
    """Lists each command with its whole first sentence, under its task if it has one."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        sections: dict[str, list[tuple[str, str]]] = {}
        for name in self.commands if ctx.parent else names_by_task():
            heading: str = "Commands" if ctx.parent else declared[name].task
            summary = " ".join((self.commands[name].help or "").split()).split(". ")[0]
            sections.setdefault(heading, []).append((name.ljust(width), summary.rstrip(".") + "."))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


class _Command(TyperCommand):
    """Spells the usage line as the manual does."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if each.param_type_name == "argument")
        return ["[OPTIONS]", *map(placeholder, arguments)]


def placeholder(argument: Any) -> str:
    """How a usage line shows a positional argument."""
    name = argument.metavar or argument.name.upper() + "..." * (argument.nargs < 0)
    return name if argument.required or name.startswith("[") else f"[{name}]"


def assemble(needed: Container[str] | None = None) -> typer.Typer:
    """The `asr` command. To start sooner, commands that are not `needed` are only listed."""
    for module in pkgutil.iter_modules(asr.cli.__path__, "asr.cli."):
        importlib.import_module(module.name)
    app = typer.Typer(
        cls=_Commands,
        callback=_before_any_command,
        help="Train and run HMM/GMM speech recognisers. `asr COMMAND --help` explains a command.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names_by_task():
        target = declared[name].target
        if needed is not None and name not in needed:
            summary = target.info.help if isinstance(target, typer.Typer) else target.__doc__
            app.command(name, help=summary)(lambda: None)
        elif isinstance(target, typer.Typer):
            group = copy.copy(target)
            group.registered_commands = [_sub_command(name, x) for x in target.registered_commands]
            app.add_typer(group, name=name, cls=_Commands, callback=_before_a_sub_command)
        else:
            app.command(name, cls=_Command)(_complete(name, target))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"asr {version()}")
        raise typer.Exit


def _before_any_command(
    verbose: Verbose = False,
    _: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def _before_a_sub_command(verbose: Verbose = False) -> None:
    pass


def _sub_command(group: str, info: Any) -> Any:
    info = copy.copy(info)
    info.callback = _complete(f"{group} {info.name or info.callback.__name__}", info.callback)
    info.cls = _Command
    return info


def _complete(name: str, function: Callable[..., None]) -> Callable[..., None]:
    """The command with the shared options that it lacks, its guard, and its log file."""
    own = inspect.signature(function).parameters
    added = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for key, (kind, default) in _SHARED.items()
        if key not in own
    ]

    @functools.wraps(function)
    def run(**given: Any) -> None:
        from asr.cli.destinations import guarding

        with guarding(name, given), ExitStack() as stack:
            if "work" in given:
                stack.enter_context(work_log(work_folder(given["output"], given["work"])))
            function(**{key: given[key] for key in own})
        log.debug("%s took %.1f s of CPU", name, time.process_time())

    parameters = [*own.values(), *added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
