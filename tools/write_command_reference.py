"""Write docs/commands.md from the command line's help: python -m tools.write_command_reference"""

import inspect
from collections.abc import Iterator
from enum import EnumType
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from asr.base.files import write_text
from asr.cli import assembly
from asr.cli.commands import declared, names_by_task

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

`python -m tools.write_command_reference` writes this page from the commands' own `--help`.

Results go to stdout or to `-o`, and progress and messages to stderr. A `CORPUS` is in any
[layout](corpora.md), a `LEXICON` is [a file, `cmudict` or `graphemes`](lexicons.md), and an `LM` is
[an n-gram model, a grammar or a phrase list](language-models.md).
A `MODEL` is a model's folder or the word `bundled`.
[Outputs](outputs.md) says what a command may replace.

Every command takes `--jobs` and `-v`, and `asr --version` prints the version.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed, as on a full disk |
| 2 | Wrong usage or unusable input; the message names the cause |
| 3 | Done, but some input was skipped or faulty, and is listed |
| 130 | Interrupted |
"""
UNIVERSAL = "jobs", "verbose"
COMMON = *UNIVERSAL, "scheduler", "as_json", "encoding", "allow_commands"


def every_command() -> dict[str, Any]:
    """By the words that follow `asr`."""
    found, commands = {}, get_command(assembly.assemble()).commands
    for name in names_by_task():
        for inner, each in getattr(commands[name], "commands", {"": commands[name]}).items():
            found[f"{name} {inner}".strip()] = each
    return found


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if isinstance(annotation, EnumType):
        return [each.value for each in annotation.__members__.values()]
    return [choice for part in get_args(annotation) for choice in choices(part)]


def is_option(parameter: Any) -> bool:
    return parameter.param_type_name == "option"


def spelled(parameter: Any) -> str:
    if is_option(parameter):
        return ", ".join(f"`{flag}`" for flag in [*parameter.opts, *parameter.secondary_opts])
    return f"`{placeholder(parameter)}`"


def placeholder(parameter: Any) -> str:
    if is_option(parameter):
        return f"{min(parameter.opts, key=len)} {parameter.name.upper()}"
    return assembly.placeholder(parameter)


def row(command: Any, parameter: Any) -> str:
    annotation = inspect.signature(command.callback).parameters[parameter.name].annotation
    meaning = [(parameter.help or "").replace("<", "&lt;")]
    if listed := choices(annotation):
        meaning.append("One of " + ", ".join(f"`{each}`" for each in listed) + ".")
    if parameter.default is True:
        meaning.append("On by default.")
    elif parameter.default is not None and parameter.default is not False:
        meaning.append(f"Default: `{parameter.default}`.")
    return f"| {spelled(parameter)} | {' '.join(filter(None, meaning))} |"


def section(name: str, command: Any) -> Iterator[str]:
    needed = [each for each in command.params if each.required or not is_option(each)]
    needed.sort(key=is_option)
    yield f"\n## asr {name}\n\n{command.help}\n"
    yield "    " + " ".join(["asr", name, *map(placeholder, needed)])
    if own := [each for each in command.params if each.name not in COMMON]:
        yield "\n| Argument | Meaning |\n|---|---|"
        yield from (row(command, each) for each in own)
    if common := [
        spelled(each) for each in command.params if each.name in COMMON[len(UNIVERSAL) :]
    ]:
        yield f"\nAlso {', '.join(common)}."


def contents() -> Iterator[str]:
    yield "| Task | Commands |\n|---|---|"
    for task, names in groupby(every_command(), lambda name: declared[name.split()[0]].task):
        links = (f"[`{name}`](#asr-{name.replace(' ', '-')})" for name in names)
        yield f"| {task} | {', '.join(links)} |"


def reference() -> str:
    commands = every_command()
    lines = [INTRODUCTION, *contents(), "\n| Common option | Meaning |\n|---|---|"]
    fullest = commands["self-train"]
    lines += [row(fullest, each) for each in fullest.params if each.name in COMMON]
    lines += [line for each in commands.items() for line in section(*each)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    write_text(PAGE, reference())
