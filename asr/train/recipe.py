"""Recipes, and their TOML form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

from asr.base.errors import InputError
from asr.base.files import data_path, read_toml
from asr.base.types import StrPath
from asr.frontend.mfcc import PRESETS, MfccSettings
from asr.train.settings import changed, check_fields, differences
from asr.train.stages import HmmSettings, Size, Stage, StepName

Tables = Mapping[str, Any]

_TABLES = "analysis", "hmms", "stage", "added_stage", "all_stages"
_PATHS = {
    "phone_classes": Path.is_file,
    "network_noises": Path.exists,
    "network_rooms": Path.exists,
}
_MOST_REPEATS = 1000
_BLANK = Stage("", ())


@dataclass(frozen=True, repr=False)
class Recipe:
    """All the choices of a training run. `load_recipe` reads one."""

    mfcc: MfccSettings
    hmms: HmmSettings
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.stages:
            raise InputError("a recipe needs a stage")

    def __repr__(self) -> str:
        return f"<Recipe: {self.mfcc.rate} Hz, stages {' '.join(self.names)}>"

    @property
    def names(self) -> list[str]:
        return [stage.name for stage in self.stages]

    def until(self, name: str | None) -> "Recipe":
        """The recipe up to and including a stage; all of it for None."""
        if name is None:
            return self
        return replace(self, stages=self.stages[: self.number_of(name) + 1])

    def tables(self) -> dict[str, Any]:
        """The TOML tables that `read_recipe` reads back, without the values that are defaults."""
        stages = [_stage_table(each) for each in self.stages]
        analysis, hmms = (
            differences(self.mfcc, MfccSettings()),
            differences(self.hmms, HmmSettings()),
        )
        return {"analysis": analysis, "hmms": hmms, "stage": stages}

    def number_of(self, name: str) -> int:
        if name not in self.names:
            raise InputError(f"the recipe has no stage {name!r}; it has: {', '.join(self.names)}")
        return self.names.index(name)


def check_flat_start(recipe: Recipe) -> None:
    """Refuse a recipe that cannot train without a model to start from."""
    if recipe.stages[0].steps[:1] != ("flat",):
        raise InputError("the first stage must begin with the step `flat`")
    if recipe.stages[0].skip_above_hours:
        raise InputError("the first stage cannot be skipped")


def bundled_recipes() -> dict[str, Path]:
    """The recipes that come with the package, by name."""
    return {path.stem: path for path in sorted(data_path("recipes").rglob("*.toml"))}


def load_recipe(path: StrPath | None = None, base: Recipe | None = None) -> Recipe:
    """Read a TOML file, or a bundled recipe by its name.

    What the file leaves out comes from `base`, which is the default recipe unless given.
    """
    blank = Recipe(MfccSettings(), HmmSettings(), (_BLANK,))
    is_flat_start = base is None
    base = base or read_recipe(read_toml(data_path("recipes/default.toml")), blank)
    if path is None:
        return base
    if not Path(path).exists() or Path(path).is_dir():
        bundled = bundled_recipes()
        if str(path) not in bundled:
            raise InputError(
                f"is no file, and no bundled recipe: {', '.join(sorted(bundled))}", path
            )
        path = bundled[str(path)]
    tables = read_toml(path)
    try:
        recipe = read_recipe(tables, base, Path(path).parent)
        if is_flat_start:
            check_flat_start(recipe)
    except InputError as error:
        raise InputError(str(error), path) from None
    return recipe


def read_recipe(tables: Tables, base: Recipe, folder: Path = Path()) -> Recipe:
    """`base` with the changes in `tables`. Files that they name are sought in `folder`."""
    if unknown := tables.keys() - set(_TABLES):
        raise InputError(f"unknown table {min(unknown)!r}; tables are: {', '.join(_TABLES)}")
    mfcc, hmms, shared = base.mfcc, base.hmms, _table(tables, "all_stages")
    if "analysis" in tables:
        analysis = _table(tables, "analysis")
        if (preset := str(analysis.pop("preset", "kaldi"))) not in PRESETS:
            raise InputError(f"the preset is one of: {', '.join(PRESETS)}")
        mfcc = changed(PRESETS[preset], analysis)
    if "hmms" in tables:
        hmms = changed(HmmSettings(), _table(tables, "hmms"))
    if isinstance(listed := tables.get("stage"), list):
        stages = _new_stages(listed, shared, folder)
    else:
        stages, named = (
            [_stage(each, shared, folder) for each in base.stages],
            _table(tables, "stage"),
        )
        for name in named:
            number = base.number_of(name)
            stages[number] = _stage(stages[number], _table(named, name), folder)
    added = tables.get("added_stage", [])
    new = _new_stages(added if isinstance(added, list) else [added], shared, folder)
    stages = [each for each in stages if each.name not in {n.name for n in new}] + new
    return Recipe(mfcc, hmms, tuple(stage for stage in stages if stage.steps))


def _new_stages(listed: list[Any], shared: Tables, folder: Path) -> list[Stage]:
    if not all(isinstance(each, dict) and {"name", "steps"} <= each.keys() for each in listed):
        raise InputError("each stage needs `name` and `steps`")
    return [_stage(_BLANK, each | shared, folder) for each in listed]


def _table(tables: Tables, name: str) -> dict[str, Any]:
    if not isinstance(table := tables.get(name, {}), dict):
        raise InputError(f"{name} must be a table")
    return dict(table)


def _stage(old: Stage, table: Tables, folder: Path) -> Stage:
    values = dict(table)
    try:
        for key, value in table.items():
            if key == "steps":
                values[key] = _steps(value)
            elif key in _PATHS and isinstance(value, str) and _PATHS[key](folder / value):
                values[key] = str(folder / value)
            elif isinstance(size := getattr(old, key, None), Size):
                values[key] = _size(size, key, value)
        return changed(old, values)
    except InputError as error:
        raise InputError(f"stage {table.get('name', old.name)}: {error}") from None


def _size(old: Size, key: str, value: Any) -> Size:
    """A number is a fixed size. A table without `at_one_hour` changes the old size."""
    table = value if isinstance(value, dict) else {"at_one_hour": value}
    try:
        return changed(Size(1) if "at_one_hour" in table else old, table)
    except InputError as error:
        raise InputError(f"{key}: {error}".replace(": at_one_hour", "")) from None


def _steps(lines: Any) -> tuple[str, ...]:
    """Each line is steps with spaces between, after an optional count such as `3 *`."""
    steps: list[str] = []
    for line in lines if isinstance(lines, list) else [lines]:
        count, star, names = str(line).rpartition("*")
        if star and not (count.strip().isdecimal() and int(count.strip()[:9]) <= _MOST_REPEATS):
            raise InputError(f"{line!r} needs a count of at most {_MOST_REPEATS} before the *")
        steps += names.split() * int(count or 1)
    if unknown := [step for step in steps if step not in get_args(StepName)]:
        raise InputError(f"unknown step {unknown[0]!r}; steps are: {', '.join(get_args(StepName))}")
    return tuple(steps)


def _stage_table(stage: Stage) -> dict[str, Any]:
    table = differences(stage, _BLANK) | {"steps": _lines(stage)}
    sizes = ((key, size) for key in table if isinstance(size := getattr(stage, key), Size))
    return table | {key: size(1) for key, size in sizes if not size.power}


def _lines(stage: Stage) -> list[str]:
    """The steps in the short form that `_steps` reads, with runs of one or two steps counted."""
    steps, lines = stage.steps, []
    while steps:
        runs = [(_repeats(steps, size), steps[:size]) for size in (1, 2)]
        count, unit = max(runs, key=lambda run: run[0])
        lines.append(f"{count} * " * (count > 1) + " ".join(unit))
        steps = steps[count * len(unit) :]
    groups = groupby(lines, lambda line: "*" in line)
    return [line for counted, run in groups for line in (run if counted else [" ".join(run)])]


def _repeats(steps: tuple[str, ...], size: int) -> int:
    count = 1
    while count < _MOST_REPEATS and steps[count * size : (count + 1) * size] == steps[:size]:
        count += 1
    return count
