"""An option has one meaning, whichever command it is given to."""

import inspect
from collections import defaultdict
from typing import Annotated, get_args, get_origin

import pytest

from asr.cli import options
from asr.cli.destinations import OUTPUTS
from tools.write_command_reference import choices, every_command, is_option

USES = defaultdict(dict)
for name, command in every_command().items():
    for parameter in filter(is_option, command.params):
        annotation = inspect.signature(command.callback).parameters[parameter.name].annotation
        USES[max(parameter.opts, key=len)][name] = parameter, annotation

SHARED = {
    "--words": options.Words,
    "--graphs": options.GraphFolder,
    "--from-graphs": options.FromGraphs,
    "--channel": options.Channel,
    "--speakers": options.Speakers,
    "--jobs": options.Jobs,
    "--verbose": options.Verbose,
    "--scheduler": options.Scheduler,
    "--json": options.Json,
    "--encoding": options.Encoding,
    "--allow-commands": options.AllowCommands,
}


def value_type(annotation):
    """Without what makes an option optional or repeatable."""
    if choices(annotation):
        return "choice"
    if get_origin(annotation) is Annotated:
        return value_type(get_args(annotation)[0])
    inner = [each for each in get_args(annotation) if each is not type(None)]
    return value_type(inner[0]) if inner else annotation


def test_an_option_takes_one_kind_of_value_everywhere():
    for flag, uses in USES.items():
        kinds = {name: value_type(annotation) for name, (_, annotation) in uses.items()}
        assert len(set(kinds.values())) == 1, (flag, kinds)


def test_an_options_choices_are_spelled_alike_everywhere():
    for flag, uses in USES.items():
        lists = [set(choices(annotation)) for _, annotation in uses.values()]
        if flag == "--format":
            assert "text" not in set().union(*lists), "it is txt, as the suffix is"
        else:
            assert all(each <= max(lists, key=len) for each in lists), flag


@pytest.mark.parametrize("flag", SHARED)
def test_shared_options_are_declared_once(flag):
    meaning = SHARED[flag].__metadata__[0].help
    assert [name for name, (each, _) in USES[flag].items() if each.help != meaning] == []


def test_every_command_takes_jobs_and_verbose():
    assert USES["--jobs"].keys() == USES["--verbose"].keys() == every_command().keys()


def test_the_guard_knows_every_output_by_its_parameters_name():
    for name in OUTPUTS:
        assert {each.name for each, _ in USES[f"--{name}"].values()} == {name}
